"""The command that apps are told to run."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from atticd.engine.base import home


class Launcher(NamedTuple):
    program: tuple[str, ...]
    store: Path

    def command(self, *verb: str, app: str) -> list[str]:
        # The store is named outright, since apps pass different environments to hooks and to servers.
        elsewhere = () if self.store == default_store() else ("--dir", str(self.store))
        return [*self.program, *verb, "--app", app, *elsewhere]


def default_store() -> Path:
    """The store of a command that has neither `--dir` nor our environment."""
    return home.store_folder(home.DEFAULT_FOLDER)


def find_launcher(store: Path) -> Launcher:
    """Names this program by its full path, for apps with a bare PATH.

    Links are not resolved, since an upgrade may move their ends.
    """
    script = (
        sys.argv[0] if Path(sys.argv[0]).name == "atticd" else str(Path(sys.executable).with_name("atticd"))
    )
    if not os.access(script, os.X_OK):
        return Launcher((sys.executable, "-P", "-m", "atticd"), store)
    on_path = shutil.which("atticd")
    return Launcher(
        (os.path.abspath(on_path if on_path and os.path.samefile(on_path, script) else script),), store
    )


def is_temporary() -> bool:
    """Whether this installation lies in a cache, as with `uvx` and `pipx run`, and so may vanish."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents[:2])
