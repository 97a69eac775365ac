"""What the memory verbs share: the store and place they run in, and how they read and show records."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from atticd.cli.common.output import warn
from atticd.client import Client
from atticd.engine.base import limits, working_trees
from atticd.engine.base.errors import Refused
from atticd.engine.base.sizes import MIB

if TYPE_CHECKING:
    from atticd.agent.place import Place


@contextmanager
def opened(
    folder: Path | None, space: str | None = None, *, reading: bool = False
) -> Iterator[tuple[Client, "Place"]]:
    """The store, and the place of the current folder in it. `reading` makes no space for a folder with no git."""
    from atticd.agent.place import locate

    current = current_folder()
    with Client(folder) as client:
        place = locate(client, current, space, dry_run=reading and not working_trees.top(current))
        if place.notice:
            warn(place.notice.replace("the person can run", "run"))
        yield client, place


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise Refused("the current folder no longer exists") from None


def text_or_stdin(text: str) -> str:
    if text != "-":
        return text
    given = sys.stdin.buffer.read(limits.TEXT_BYTES_MAX + 1)
    if len(given) > limits.TEXT_BYTES_MAX:
        raise Refused(f"the input is longer than {limits.TEXT_BYTES_MAX // MIB} MiB")
    try:
        return given.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeDecodeError as error:
        raise Refused(f"the input is not UTF-8 (at byte {error.start})") from None
