"""The log of failures in work that an app does not wait for. `atticd doctor` reports them."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from atticd.apps import limits
from atticd.engine.base import home
from atticd.engine.base.errors import Refused
from atticd.engine.base.files import private

LOG = home.HOOK_LOG


class Overdue(BaseException):
    """A hook's time is up. It is not an `Exception`, so that nothing on the way up retries."""


@contextmanager
def logging_failure(folder: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (Exception, Overdue) as error:
        log_failure(folder, what, error)


def log_failure(folder: Path, what: str, error: BaseException) -> None:
    reason = str(error)
    if not isinstance(error, Refused | OSError):
        import traceback

        reason = "".join(traceback.format_exception(error)).rstrip()
    with suppress(OSError):
        print(f"atticd: hook {what}: {error}", file=sys.stderr)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_private(folder / LOG) as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {what}: {reason}\n")
            if log.tell() > limits.HOOK_LOG_BYTES_MAX:
                os.replace(folder / LOG, folder / f"{LOG}.1")


def open_private(path: Path) -> TextIO:
    return open(path, "a+", errors="replace", opener=private)
