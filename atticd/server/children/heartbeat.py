"""How the server tells a child that is slow from one that is frozen: a busy child keeps sending empty frames."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from atticd.server import limits

SIZE_BYTES = 8  # a frame is its body's size, and then the body
BEAT = bytes(SIZE_BYTES)
_WAITS = 4


class Silent(Exception):
    """The child has sent nothing for too long."""


class Heartbeat:
    """The child's side. It beats inside a `with` block, where all other frames must go through `send`."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._busy = threading.Event()
        self._turn = threading.Lock()
        threading.Thread(target=self._beat, daemon=True).start()

    def __enter__(self) -> None:
        self._busy.set()

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._busy.clear()

    def send(self, frame: bytes) -> None:
        with self._turn:
            self._write(frame)

    def _beat(self) -> None:
        while self._busy.wait():
            time.sleep(limits.BEAT_SECONDS)
            with self._turn:
                if self._busy.is_set():
                    self._write(BEAT)


async def next_message(reader: asyncio.StreamReader, silence_seconds: float) -> bytes:
    """The server's side: the body of the next frame that is not a beat."""
    while not (size := int.from_bytes(await _read(reader, SIZE_BYTES, silence_seconds))):
        pass
    return await _read(reader, size, silence_seconds)


async def _read(reader: asyncio.StreamReader, size: int, silence_seconds: float) -> bytes:
    # In several waits, so that a pause of the whole machine, the server included, counts only once.
    for _ in range(_WAITS):
        with suppress(TimeoutError):
            async with asyncio.timeout(silence_seconds / _WAITS):
                return await reader.readexactly(size)
    raise Silent(f"gave no sign of life for {silence_seconds:g} s, so it was ended")
