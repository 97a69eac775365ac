"""Logs are not meant to hold stored text, but an error message can quote some. So an erasure empties them."""

import logging
import os
from contextlib import closing, suppress
from pathlib import Path

from msgspec import DecodeError, json

from atticd.engine.base import home
from atticd.engine.base.files import TEMPORARY_SUFFIX
from atticd.engine.disk import Disk, File

logger = logging.getLogger("atticd")


def empty_logs(folder: Path) -> None:
    """Empties the logs in place, since their writers keep them open."""
    for name in home.LOGS:
        try:
            descriptor = os.open(folder / name, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            continue  # there is none, or it is a link to a log that is kept elsewhere
        with closing(File(descriptor)) as file:
            if file.size():
                file.allocate(0)
                file.sync()
    _drop_sync_errors(Disk(folder))
    logger.info("erased what was forgotten, and emptied the logs in %s", folder)


def _drop_sync_errors(disk: Disk) -> None:
    """The next round of team sync writes its file again, with any error that still holds."""
    names = [name for name in disk.names() if name.removesuffix(TEMPORARY_SUFFIX) == home.TEAM_HEALTH]
    disk.remove_all([name for name in names if _may_quote(disk, name)])


def _may_quote(disk: Disk, name: str) -> bool:
    with suppress(OSError, DecodeError):
        fields = json.decode(disk.read_file(name), type=dict)
        return any(value and not isinstance(value, int) for value in fields.values())
    return True
