"""What git knows of where files went. It runs none of the programs that a repository's config can name."""

import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from atticd.agent import limits

_OPTIONS = ("--no-pager", "--literal-pathspecs", "--no-optional-locks", "-c", "core.fsmonitor=false")
_DIFF = ("-z", "-M", "--name-status", "--no-ext-diff", "--no-textconv")
_LOG = ("log", "--format=", "--no-show-signature", "--no-follow", "--root", *_DIFF)
# A partial clone would fetch the contents that it lacks.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}


class Change(NamedTuple):
    old: str | None  # None for a file that was added
    new: str | None  # None for one that was deleted


class Git:
    """Each answer is empty if git is missing, fails or has used up its time."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._seconds_left: float = limits.RENAMES_GIT_SECONDS_MAX

    @property
    def ran_out(self) -> bool:
        return self._seconds_left <= 0

    def head(self) -> str:
        return self._ask("rev-parse", "--verify", "--quiet", "HEAD").strip()

    def staged(self) -> list[Change]:
        return [*_changes(self._ask("diff-index", "--cached", *_DIFF, "HEAD", "--"))]

    def committed(self, paths: Iterable[str], revisions: Iterable[str]) -> list[Change]:
        """All that the commits which touched these paths did, newest first."""
        options = ("--full-diff", "--topo-order", "--diff-filter=ADR", "--ignore-missing", "HEAD", *revisions)
        return [*_changes(self._ask(*_LOG, *options, "--", *paths))]

    def latest(self) -> list[Change]:
        return [*_changes(self._ask(*_LOG, f"--max-count={limits.RENAMES_COMMITS_MAX}", "--"))]

    def untracked(self) -> list[str]:
        return self._ask("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]

    def blobs(self, paths: Iterable[str]) -> dict[str, str]:
        """The id of the content that the index has for each file at or below these paths."""
        lines = self._ask("ls-files", "-z", "--stage", "--", *paths).split("\0")[:-1]
        return {line.partition("\t")[2]: line.split()[1] for line in lines}

    def _ask(self, *arguments: str) -> str:
        # A git hook passes on variables that would point git at another repository or index.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG_", "GIT_EXEC_PATH"))
        }
        started = time.monotonic()
        try:
            done = subprocess.run(
                ["git", *_OPTIONS, "-C", self._root, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=environment | _OFFLINE,
                timeout=max(self._seconds_left, 0),
            )
            printed = done.stdout
        except subprocess.TimeoutExpired as late:
            printed = late.stdout or b""  # the newest commits come first, and matter most
        except OSError:
            printed = b""
        self._seconds_left -= time.monotonic() - started
        return os.fsdecode(printed)


def _changes(printed: str) -> Iterator[Change]:
    fields = iter(printed.split("\0")[:-1])
    for status, path in zip(fields, fields, strict=False):
        match status.lstrip()[:1]:
            case "A":
                yield Change(None, path)
            case "D":
                yield Change(path, None)
            case "R" if new := next(fields, None):
                yield Change(path, new)
