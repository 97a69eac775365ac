"""Has a child process take what was forgotten out of the Markdown exports that `--refresh` keeps."""

import asyncio
import socket
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from atticd.engine.base import locks
from atticd.engine.base.spaces import EXPORT_SETTING
from atticd.server import limits

if TYPE_CHECKING:
    from atticd.server.server import Server


_WORKER = "atticd.transfer.markdown.pruning"  # named, not imported: it is a client


async def prune(server: "Server") -> str:
    """Returns the first place where forgotten text may remain, with why, or else an empty text."""
    settings = (
        each for space in server.store.memory.catalog.spaces.values() for each in space.settings.items()
    )
    if not any(name.startswith(EXPORT_SETTING) and value for name, (_, value) in settings):
        return ""
    try:
        return await _in_child(server)
    except OSError as error:
        return f"the process that rewrites it could not start: {error.strerror}"


async def _in_child(server: "Server") -> str:
    ours, theirs = socket.socketpair()
    with theirs:
        await server.accept(ours)
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", _WORKER, server.store.disk.folder, locks.DISPENSABLE),
            stdin=theirs.fileno(),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,  # a traceback could quote stored text
        )
    try:
        left, _ = await asyncio.wait_for(child.communicate(), limits.PRUNING_SECONDS_MAX)
    except TimeoutError:
        return f"process {child.pid}, which rewrites it, did not finish within {limits.PRUNING_SECONDS_MAX} s"
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    return "the process that rewrites it failed" if child.returncode else left.decode().partition("\n")[0]
