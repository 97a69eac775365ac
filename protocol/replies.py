"""Replies to bytes, in RESP2 or RESP3."""

from decimal import Decimal
from typing import Any

from atticd.protocol.values import Encoded, Pairs, SetOf

# Formatting a number costs more than all the rest of a short reply.
_SMALL = 1024
_BULK_HEADERS = tuple(b"$%d\r\n" % size for size in range(_SMALL))
_INTEGERS = tuple(b":%d\r\n" % number for number in range(_SMALL))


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
    """Gathers replies, to be sent as one piece."""

    def __init__(self, bytes_max: int) -> None:
        self.resp3 = False
        self.bytes_max = bytes_max
        self._parts: list[bytes] = []
        self._size = 0

    def size(self) -> int:
        return self._size

    def take(self) -> bytes:
        parts, self._parts, self._size = self._parts, [], 0
        return parts[0] if len(parts) == 1 else b"".join(parts)

    def write(self, reply: Any) -> None:
        """Raises ReplyTooLarge, having written none of it, if the whole would pass `bytes_max`."""
        count, size = len(self._parts), self._size
        try:
            self._write(reply)
        except BaseException:
            del self._parts[count:]
            self._size = size
            raise

    def _write(self, reply: Any) -> None:
        kind = type(reply)
        if kind is bytes:
            self._bulk(reply)
        elif kind is Encoded:
            encoded = reply
            self._raw(encoded.resp3 if self.resp3 else encoded.resp2)
        elif kind is int or kind is bool:
            self._raw(_INTEGERS[reply] if 0 <= reply < _SMALL else b":%d\r\n" % reply)
        elif reply is None:
            self._raw(b"_\r\n" if self.resp3 else b"$-1\r\n")
        elif kind is list or kind is tuple:
            self._all(b"*", len(reply), reply)
        elif kind is str:
            self._bulk(reply.encode())
        elif kind is float:
            if self.resp3:
                self._raw(b",%b\r\n" % format_double(reply))
            else:
                self._bulk(format_double(reply))
        elif kind is dict:
            self._flat(b"%" if self.resp3 else b"*", len(reply) * (1 if self.resp3 else 2), reply.items())
        elif kind is SetOf:
            self._all(b"~" if self.resp3 else b"*", len(reply.members), reply.members)
        elif kind is Pairs:
            if self.resp3:
                self._all(b"*", len(reply.pairs), reply.pairs)
            else:
                self._flat(b"*", 2 * len(reply.pairs), reply.pairs)
        else:
            raise TypeError(f"{kind.__name__} is not a reply")

    def _all(self, marker: bytes, count: int, items: Any) -> None:
        self._raw(b"%b%d\r\n" % (marker, count))
        for item in items:
            self._write(item)

    def _flat(self, marker: bytes, count: int, pairs: Any) -> None:
        self._raw(b"%b%d\r\n" % (marker, count))
        for first, second in pairs:
            self._write(first)
            self._write(second)

    def _bulk(self, data: bytes) -> None:
        size = len(data)
        self._raw(_BULK_HEADERS[size] if size < _SMALL else b"$%d\r\n" % size)
        self._raw(data)
        self._raw(b"\r\n")

    def _raw(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > self.bytes_max:
            raise ReplyTooLarge
        self._parts.append(data)
