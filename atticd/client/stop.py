"""Stopping a store's server."""

import os
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path

from atticd.client import limits
from atticd.client.errors import Unavailable
from atticd.client.wire import pack
from atticd.engine.base import home, locks
from atticd.engine.base import limits as base_limits

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # macOS's, which the socket module does not name


def stop(folder: Path, *, force: bool = False, seconds: float = limits.CLIENT_SILENCE_SECONDS_MAX) -> bool:
    """Returns once the server has let go of the store, or False if none was running.

    With `force`, one that is still there after a short wait is killed.
    """
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(seconds)
        try:
            with home.socket_address(folder) as address:
                connection.connect(address)
            process = _peer_process(connection)
            connection.sendall(pack([("SHUTDOWN",)]))
        except (FileNotFoundError, ConnectionError):
            return False
        if _has_ended(folder, process, limits.CLIENT_FORCE_AFTER_SECONDS if force else seconds):
            return True
    if force and process:
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)
        if _has_ended(folder, process, seconds):
            return True
    advice = "" if force else "; `atticd stop --force` kills it"
    raise Unavailable(f"the server of {folder} has not stopped{locks.held_by(folder)}{advice}")


def _peer_process(connection: socket.socket) -> int:
    """The server's process id, which the kernel knows even of a frozen one. It is 0 in another container."""
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        return int(struct.unpack("3i", credentials)[0])
    else:
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)


def _has_ended(folder: Path, process: int, seconds: float) -> bool:
    """Waits for the server's lock or its process to go.

    Either sign will do: a zombie still has its id, and a successor may already have the lock.
    """
    deadline = time.monotonic() + seconds
    while _is_locked(folder) and _exists(process):
        if time.monotonic() > deadline:
            return False
        time.sleep(base_limits.POLL_SECONDS)
    if _is_locked(folder):
        locks.end_leftovers(folder)
    return True


def _is_locked(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return not locks.try_take(descriptor, shared=True)
    finally:
        os.close(descriptor)


def _exists(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True
