"""Starting a server in the background: one, however many clients want it at once."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from atticd.client import environment, limits
from atticd.client.errors import Unavailable
from atticd.client.stop import stop
from atticd.client.wire import Wire
from atticd.engine.base import home, locks
from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Locked, Refused
from atticd.engine.base.files import private

START_LOCK = "start.lock"  # held by the client that is starting a server
BACKGROUND_LOCK = "background.lock"  # held by a server that a client started


def launch(folder: Path, seconds: float, replacing: str | None = None) -> Wire:
    """Connects to the folder's server, starting it if need be.

    A server of the version `replacing` is stopped first, unless a person started it: they chose its options.
    """
    deadline = time.monotonic() + seconds
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(folder / START_LOCK, "ab", opener=private) as turn:
            while not locks.try_take(turn):
                if not replacing and (wire := _try_connect(folder, deadline)):
                    return wire
                _pause(deadline)
            if wire := _try_connect(folder, deadline):
                if wire.server_version != replacing or not _is_background(folder):
                    return wire
                wire.close()
                stop(folder, seconds=_seconds_left(deadline))
            return _start(folder, deadline)
    except Unavailable:
        raise
    except TimeoutError:
        lock = next((path for path in (folder / START_LOCK, folder) if locks.holders(path)), None)
        cause = f"{lock} is locked{locks.held_by(lock)}" if lock else f"see {folder / home.SERVER_LOG}"
        raise Unavailable(f"the server did not start within {seconds:g} s; {cause}") from None
    except OSError as error:
        raise Unavailable(f"cannot start a server on {folder}: {error.strerror or error}") from error


@contextmanager
def in_background(folder: Path, report_descriptor: int) -> Iterator[None]:
    """The server's side: leaves the starter's process tree, and tells the starter of a refusal."""
    if os.fork():
        os._exit(0)
    os.set_inheritable(report_descriptor, False)
    with open(folder / BACKGROUND_LOCK, "ab", opener=private) as mark:
        locks.try_take(mark, limits.CLIENT_START_SECONDS_MAX, shared=True)
        try:
            yield
        except (Refused, OSError) as error:
            with suppress(BrokenPipeError):
                os.write(report_descriptor, os.fsencode(f"{type(error).__name__} {error}"))
            raise


def _start(folder: Path, deadline: float) -> Wire:
    locked_out = ""
    with suppress(TimeoutError):
        while True:
            with _spawn(folder) as report:
                while not select.select([report], [], [], 0)[0]:
                    if wire := _try_connect(folder, deadline):
                        return wire
                    _pause(deadline)
                kind, _, reason = os.fsdecode(report.read(select.PIPE_BUF)).partition(" ")
            if kind != Locked.__name__:
                reason = reason or f"it ended without a reason; see {folder / home.SERVER_LOG}"
                raise Unavailable(f"the server could not start: {reason}")
            # The folder's writer is a server on its way up or down, or a program that embeds the store.
            locked_out = reason
            retry_at = time.monotonic() + limits.CLIENT_RESPAWN_SECONDS
            while time.monotonic() < retry_at:
                if wire := _try_connect(folder, deadline):
                    return wire
                _pause(deadline)
    raise Unavailable(f"the server could not start: {locked_out}") if locked_out else TimeoutError


def _spawn(folder: Path) -> BinaryIO:
    """Returns a pipe that becomes readable when the new server fails or ends."""
    log_path = folder / home.SERVER_LOG
    with suppress(FileNotFoundError):
        if log_path.stat().st_size > limits.SERVER_LOG_BYTES_MAX:
            log_path.replace(f"{log_path}.1")
    reading, writing = os.pipe()
    with open(writing, "wb"), open(log_path, "ab", opener=private) as log:
        subprocess.run(
            [sys.executable, "-P", "-m", "atticd", "serve", "--dir", folder, "--report-to", str(writing)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=environment.for_server(folder),
            pass_fds=[writing],
            start_new_session=True,
        )
    return open(reading, "rb", buffering=0)


def _is_background(folder: Path) -> bool:
    with open(folder / BACKGROUND_LOCK, "ab", opener=private) as mark:
        return not locks.try_take(mark)


def _try_connect(folder: Path, deadline: float) -> Wire | None:
    try:
        return Wire(folder, _seconds_left(deadline))
    except (FileNotFoundError, ConnectionError):
        return None


def _pause(deadline: float) -> None:
    time.sleep(min(base_limits.POLL_SECONDS, _seconds_left(deadline)))


def _seconds_left(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError
    return seconds
