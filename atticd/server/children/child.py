"""The child's side of every child process: `child.py -m MODULE ...` calls that module's `main(channel, ...)`.

What `main` returns is the child's last message. A child ends when its stdin does, and so with the server.
"""

import importlib
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import msgpack

from atticd.engine.base import locks
from atticd.server import limits

SIZE_BYTES = 8  # a frame is its body's size, and then the body
_BEAT = bytes(SIZE_BYTES)


def frame(message: object) -> bytes:
    body = msgpack.encode(message)
    return len(body).to_bytes(SIZE_BYTES) + body


class Channel:
    """The socket to the server. A busy child keeps sending empty frames, to show that it is not frozen."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._busy = threading.Event()
        self._turn = threading.Lock()
        threading.Thread(target=self._beat, daemon=True).start()

    def requests(self) -> Iterator[bytes]:
        """Gives the server's requests until it is gone. The child is busy until it asks for the next."""
        with self._socket.makefile("rb") as stream, suppress(ConnectionError):
            while (size := int.from_bytes(stream.read(SIZE_BYTES))) and len(
                body := stream.read(size)
            ) == size:
                self._busy.set()
                yield body
                self._busy.clear()

    def send(self, message: object) -> None:
        self._write(frame(message))

    def _write(self, data: bytes) -> None:
        with self._turn, suppress(ConnectionError):  # the server is gone, which ends us quietly
            self._socket.sendall(data)

    def _beat(self) -> None:
        while self._busy.wait():
            time.sleep(limits.BEAT_SECONDS)
            if self._busy.is_set():
                self._write(_BEAT)


def _end_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_server, daemon=True).start()
    module, descriptor, *arguments = (word for word in sys.argv[2:] if word != locks.DISPENSABLE)
    channel = Channel(int(descriptor))
    channel.send(importlib.import_module(module).main(channel, *arguments))
