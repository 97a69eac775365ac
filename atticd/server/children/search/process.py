"""One search process, as the event loop sees it. It starts on the first request, and again if it died."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec import msgpack

from atticd.engine.base import locks
from atticd.engine.base.errors import Refused
from atticd.engine.base.sizes import MIB
from atticd.server import limits
from atticd.server.children import heartbeat
from atticd.server.children.search import worker
from atticd.server.children.search.messages import Reply, Request, frame

T = TypeVar("T")


# Thread pools would only compete with the server for cores.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

logger = logging.getLogger("atticd")


class Ended(Refused):
    def __init__(self, pid: int, how: str = "ended before it answered") -> None:
        super().__init__(f"the search process {pid} {how}; try again")


class _Running(NamedTuple):
    process: subprocess.Popen[bytes]
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


class SearchProcess:
    def __init__(self, folder: Path, niceness: int = 0) -> None:
        self._folder = folder
        self._niceness = niceness
        self._running: _Running | None = None
        self._turn = asyncio.Lock()

    @property
    def pid(self) -> int:
        """0 while there is no process."""
        return self._running.process.pid if self._running else 0

    async def ask(self, request: Request, shape: type[T], seconds: float | None = None) -> T:
        """One request at a time. If the caller is cancelled, the reply is still taken off the socket."""
        await self._turn.acquire()
        exchange = asyncio.get_running_loop().create_task(self._exchange(request, seconds))
        exchange.add_done_callback(self._end_turn)
        reply: Reply[T] = msgpack.decode(await asyncio.shield(exchange), type=Reply[shape])  # type: ignore[valid-type]
        if reply.refusal:
            refusal = Refused(reply.refusal[1])
            refusal.code = reply.refusal[0]
            raise refusal
        if reply.value is None:
            logger.error("Traceback of the search process:\n%s", reply.fault)
            await self.stop()
            raise Refused("internal error in search; the server's log has the details")
        return reply.value

    async def stop(self) -> None:
        """It holds nothing that a kill could lose."""
        running, self._running = self._running, None
        if running:
            running.process.kill()
            running.writer.transport.abort()
            assert running.process.stdin
            running.process.stdin.close()
            with suppress(subprocess.TimeoutExpired):  # on a busy machine even dying waits for a core
                await asyncio.to_thread(running.process.wait, limits.SEARCH_STOP_SECONDS_MAX)

    def _end_turn(self, exchange: asyncio.Task[Any]) -> None:
        self._turn.release()
        if not exchange.cancelled():
            exchange.exception()  # nobody may be left to look at it

    async def _exchange(self, request: Request, seconds: float | None) -> bytes:
        try:
            running = self._running = self._running or await self._start()
        except OSError as error:
            raise Refused(f"the search process could not start: {error.strerror}") from None
        is_idle = self._niceness == worker.LOWEST_PRIORITY
        silence_seconds = limits.INDEXER_SILENCE_SECONDS_MAX if is_idle else limits.CHILD_SILENCE_SECONDS_MAX
        try:
            async with asyncio.timeout(seconds):
                running.writer.write(frame(request))
                return await heartbeat.next_message(running.reader, silence_seconds)
        # RuntimeError is uvloop's for a closed transport.
        except (OSError, EOFError, RuntimeError, heartbeat.Silent) as error:
            if self._running is running:
                await self.stop()
            if isinstance(error, TimeoutError):
                raise Refused(f"the search took more than {seconds} seconds") from None
            if isinstance(error, heartbeat.Silent):
                logger.warning("the search process %d %s", running.process.pid, error)
                raise Ended(running.process.pid, str(error)) from None
            raise Ended(running.process.pid) from None

    async def _start(self) -> _Running:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=MIB)
            arguments = (self._folder, theirs.fileno(), self._niceness, locks.DISPENSABLE)
            try:
                # Popen uses vfork, where the loop's own way would copy the server's page tables.
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", worker.__name__, *map(str, arguments)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,  # a library's panic could quote stored text
                    pass_fds=[theirs.fileno()],
                    env=os.environ | _ONE_THREAD,
                )
            except OSError:
                writer.close()
                raise
        return _Running(process, reader, writer)
