"""Accepts TLS connections. The loop's own listener would let unfinished handshakes take every descriptor."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress

from atticd.engine.base import limits as base_limits
from atticd.server import limits


class TlsListener:
    def __init__(
        self,
        listener: socket.socket,
        context: ssl.SSLContext,
        protocol: Callable[[], asyncio.Protocol],
        handshakes_max: int,
    ) -> None:
        self._context = context
        self._protocol = protocol
        self._handshakes_max = handshakes_max
        self._loop = asyncio.get_running_loop()
        self._handshakes: dict[socket.socket, asyncio.Task[None]] = {}  # oldest first
        listener.setblocking(False)
        listener.listen(socket.SOMAXCONN)
        self._accepting = self._loop.create_task(self._accept(listener))

    def close(self) -> None:
        for task in (self._accepting, *self._handshakes.values()):
            task.cancel()

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                accepted, _ = await self._loop.sock_accept(listener)
            except OSError:  # the peer gave up, or descriptors ran out
                await asyncio.sleep(base_limits.POLL_SECONDS)
                continue
            if len(self._handshakes) >= self._handshakes_max:
                oldest, task = next(iter(self._handshakes.items()))
                with suppress(OSError):
                    oldest.shutdown(socket.SHUT_RDWR)
                await asyncio.wait([task])
            self._handshakes[accepted] = self._loop.create_task(self._shake_hands(accepted))

    async def _shake_hands(self, accepted: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(
                self._protocol,
                accepted,
                ssl=self._context,
                ssl_handshake_timeout=limits.UNAUTHENTICATED_SECONDS_MAX,
            )
        except OSError:
            accepted.close()
        finally:
            del self._handshakes[accepted]
