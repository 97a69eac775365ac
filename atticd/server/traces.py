"""Logs are not meant to hold stored text, but an error message can quote some. So an erasure empties them."""

import logging
import os
from contextlib import closing
from pathlib import Path

from atticd import home
from atticd.engine.disk import File

logger = logging.getLogger("atticd")


def empty_logs(folder: Path) -> None:
    """In place, since their writers keep them open."""
    for path in (
        folder / f"{name}{older}" for name in (home.SERVER_LOG, home.HOOK_LOG) for older in ("", ".1")
    ):
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            continue  # there is none, or it is a link to a log that is kept elsewhere
        with closing(File(descriptor)) as file:
            if file.size():
                file.allocate(0)
                file.sync()
    logger.info("erased what was forgotten, and emptied the logs in %s", folder)
