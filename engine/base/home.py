"""Where a store lives, and the files through which clients find its server."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOCKET = "atticd.sock"
PASSWORD = "password"
SERVER_LOG = "server.log"
HOOK_LOG = "hook.log"
RECALLED = "recalled"  # a folder: which records each chat was told
TEAM_HUB = "team-hub.json"  # it exists once a hub is joined
TEAM_HEALTH = "team-health.json"
LOGS = (SERVER_LOG, f"{SERVER_LOG}.1", HOOK_LOG, f"{HOOK_LOG}.1")
ERROR_FILES = (*LOGS, TEAM_HEALTH)  # where an error message may quote stored text
DEFAULT_FOLDER = "~/.atticd"
DEFAULT_PORT = 7379

_SOCKET_PATH_BYTES_MAX = 103  # sun_path holds 104 bytes on macOS and 108 on Linux


def store_folder(given: str | os.PathLike[str] | None = None) -> Path:
    """The folder that was asked for, else `ATTICD_HOME`, else `~/.atticd`."""
    return Path(given or os.environ.get("ATTICD_HOME") or DEFAULT_FOLDER).expanduser().absolute()


@contextmanager
def socket_address(folder: Path) -> Iterator[str]:
    """An address to bind or connect to, which on Linux works however deep the folder is."""
    path = folder / SOCKET
    if len(os.fsencode(path)) <= _SOCKET_PATH_BYTES_MAX or sys.platform != "linux":
        yield str(path)
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET}"
    finally:
        os.close(descriptor)
