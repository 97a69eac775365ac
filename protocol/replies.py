"""Replies to bytes, in RESP2 or RESP3."""

from decimal import Decimal
from typing import Any

from atticd.engine.base import raw
from atticd.protocol.values import Encoded, Pairs, SetOf

_BUFFER_BYTES_MAX = 16 * 1024
_BULK, _INTEGER, _ARRAY, _MAP, _SET, _ZERO, _CR, _LF = b"$:*%~0\r\n"
_PLAIN_INTEGERS = 10**18


class ReplyTooLarge(Exception):
    pass


def format_double(value: float) -> bytes:
    """The shortest digits that read back as `value`, laid out as Redis lays them out."""
    text = repr(value)
    if "e" not in text and (text.endswith(".0") or len(text) - text.find(".") <= 7):
        return text.removesuffix(".0").encode()
    if value.is_integer() and abs(value) <= 2**62:
        return b"%d" % value
    number = Decimal(text)
    last_place = number.adjusted() + 1 - len(number.as_tuple().digits)
    plain = -7 < last_place < 8 or (last_place < 0 and abs(number.adjusted()) < 4)
    return format(number, "f" if plain else "e").encode()


class ReplyWriter:
    """Gathers replies, to be sent as one piece. Short ones are built in a buffer that it keeps."""

    def __init__(self, bytes_max: int) -> None:
        self.resp3 = False
        self.bytes_max = bytes_max
        self._parts: list[bytes] = []  # what came before the buffer's bytes
        self._parts_bytes = 0
        self._buffer = bytearray()
        self._used = 0

    def size(self) -> int:
        return self._parts_bytes + self._used

    def take(self) -> bytes:
        data = raw.take(self._buffer, 0, self._used)
        self._used = 0
        if self._parts:
            data = b"".join([*self._parts, data] if data else self._parts)
            self._parts, self._parts_bytes = [], 0
        return data

    def write(self, reply: Any) -> None:
        """Raises ReplyTooLarge, having written none of it, if the whole would pass `bytes_max`."""
        size = self.size()
        try:
            self._write(reply)
            if self.size() > self.bytes_max:
                raise ReplyTooLarge
        except BaseException:
            self._cut_to(size)
            raise

    def _write(self, reply: Any) -> None:
        kind = type(reply)
        if kind is bytes:
            self._bulk(reply)
        elif kind is Encoded:
            encoded = reply
            self._raw(encoded.resp3 if self.resp3 else encoded.resp2)
        elif kind is int or kind is bool:
            if 0 <= reply < _PLAIN_INTEGERS:
                self._header(_INTEGER, reply)
            else:
                self._raw(b":%d\r\n" % reply)
        elif reply is None:
            self._raw(b"_\r\n" if self.resp3 else b"$-1\r\n")
        elif kind is list or kind is tuple:
            self._all(_ARRAY, len(reply), reply)
        elif kind is str:
            self._bulk(reply.encode())
        elif kind is float:
            if self.resp3:
                self._raw(b",%b\r\n" % format_double(reply))
            else:
                self._bulk(format_double(reply))
        elif kind is dict:
            self._flat(_MAP if self.resp3 else _ARRAY, len(reply) * (1 if self.resp3 else 2), reply.items())
        elif kind is SetOf:
            self._all(_SET if self.resp3 else _ARRAY, len(reply.members), reply.members)
        elif kind is Pairs:
            if self.resp3:
                self._all(_ARRAY, len(reply.pairs), reply.pairs)
            else:
                self._flat(_ARRAY, 2 * len(reply.pairs), reply.pairs)
        else:
            raise TypeError(f"{kind.__name__} is not a reply")

    def _all(self, marker: int, count: int, items: Any) -> None:
        self._header(marker, count)
        for item in items:
            self._write(item)

    def _flat(self, marker: int, count: int, pairs: Any) -> None:
        self._header(marker, count)
        for first, second in pairs:
            self._write(first)
            self._write(second)

    def _bulk(self, data: bytes) -> None:
        self._header(_BULK, len(data))
        self._raw(data)
        self._end_line(self._claim(2))

    def _header(self, marker: int, number: int) -> None:
        digits, rest = 1, number
        while rest >= 10:
            digits, rest = digits + 1, rest // 10
        at = self._claim(digits + 3)
        self._buffer[at] = marker
        self._end_line(at + digits + 1)
        while digits:
            self._buffer[at + digits] = _ZERO + number % 10
            digits, number = digits - 1, number // 10

    def _end_line(self, at: int) -> None:
        self._buffer[at] = _CR
        self._buffer[at + 1] = _LF

    def _raw(self, data: bytes) -> None:
        if len(data) > _BUFFER_BYTES_MAX:
            self._set_aside(data)
        else:
            at = self._claim(len(data))
            raw.put(self._buffer, at, data)

    def _claim(self, size: int) -> int:
        """Gives the offset of so many more bytes of the buffer."""
        if self._used + size > len(self._buffer):
            self._make_room(size)
        self._used += size
        return self._used - size

    def _make_room(self, size: int) -> None:
        if self._used + size > _BUFFER_BYTES_MAX:
            self._set_aside(b"")
        raw.extend(self._buffer, max(self._used + size - len(self._buffer), 0))

    def _set_aside(self, data: bytes) -> None:
        """Empties the buffer into the parts, and adds `data` to them without a copy."""
        if self.size() + len(data) > self.bytes_max:
            raise ReplyTooLarge
        self._parts += filter(None, (raw.take(self._buffer, 0, self._used), data))
        self._parts_bytes += self._used + len(data)
        self._used = 0

    def _cut_to(self, size: int) -> None:
        while self._parts_bytes > size:
            part = self._parts.pop()
            self._parts_bytes -= len(part)
            if self._parts_bytes < size:  # it was the buffer, when the reply began
                raw.put(self._buffer, 0, part)
        self._used = size - self._parts_bytes
