"""Bytes to requests. Strict, and linear in the input however it is split."""

from atticd.protocol.inline import ProtocolError, split_inline

_STAR, _DOLLAR, _MINUS, _ZERO, _NINE, _CR, _LF = b"*$-09\r\n"
_LENGTH_DIGITS_MAX = 18
_ARGUMENT_OVERHEAD_BYTES = 48  # an object header and a list slot
_REFILL_BYTES = 256 * 1024


class RequestParser:
    """`feed` it bytes, then call `next` until that gives None. A ProtocolError is final."""

    def __init__(
        self, arguments_max: int, value_bytes_max: int, request_bytes_max: int, inline_bytes_max: int
    ):
        self.arguments_max = arguments_max
        self.value_bytes_max = value_bytes_max
        self.request_bytes_max = request_bytes_max
        self.inline_bytes_max = inline_bytes_max
        self._data = b""
        self._position = 0
        self._backlog = bytearray()  # came after `_data`, and waits until the parser can use it
        self._wanted = 1  # bytes from `_position` without which there is no use in looking again
        # The request in progress
        self._arguments: list[bytes] = []
        self._missing = 0
        self._request_bytes = 0
        self._line_end = 0  # set by `_length`
        self._ahead: list[list[bytes]] = []  # parsed early, the last first
        self._ahead_bytes = 0

    def feed(self, data: bytes) -> None:
        if self._position == len(self._data) and not self._backlog:
            self._data, self._position = data, 0
        else:
            self._backlog += data

    def held_bytes(self) -> int:
        overhead = len(self._arguments) * _ARGUMENT_OVERHEAD_BYTES
        early = self._ahead_bytes if self._ahead else 0
        return len(self._data) - self._position + len(self._backlog) + self._request_bytes + early + overhead

    def can_look_ahead(self) -> bool:
        return self._position < len(self._data) and not self._ahead and not self._missing

    def look_ahead(self, count: int) -> list[list[bytes]]:
        """If `can_look_ahead`, up to `count` of the requests that `next` will give."""
        found: list[list[bytes]] = []
        self._ahead_bytes = 0
        while len(found) < count and self._position < len(self._data) and self._data[self._position] == _STAR:
            start = self._position
            try:
                request = self._parse()
            except ProtocolError:
                break  # `next` meets it again, in its turn
            if request is None:
                break
            found.append(request)
            self._ahead_bytes += self._position - start + len(request) * _ARGUMENT_OVERHEAD_BYTES
        self._ahead = found[::-1]
        return found

    def next(self) -> list[bytes] | None:
        if self._ahead:
            return self._ahead.pop()
        while True:
            left = len(self._data) - self._position
            if left < self._wanted:
                if left + len(self._backlog) < self._wanted:
                    if self._position:  # let go of what is parsed
                        self._data, self._position = self._data[self._position :], 0
                    return None
                self._refill(max(self._wanted - left, _REFILL_BYTES))
            self._wanted = 1
            request = self._parse()
            if request:
                return request

    def _refill(self, size: int) -> None:
        self._data = self._data[self._position :] + memoryview(self._backlog)[:size]
        self._position = 0
        del self._backlog[:size]

    def _parse(self) -> list[bytes] | None:
        """None after an empty request, and when more bytes are wanted."""
        data, position, size = self._data, self._position, len(self._data)
        if not self._missing:
            if data[position] != _STAR:
                return self._parse_inline()
            count = self._length(data, size, position + 1, "multibulk")
            if not self._line_end:
                return None
            if count > self.arguments_max:
                raise ProtocolError("invalid multibulk length")
            position = self._position = self._line_end
            if count <= 0:
                return None
            self._missing = count
        arguments = self._arguments
        while position < size:
            if data[position] != _DOLLAR:
                raise ProtocolError(f"expected '$', got {chr(data[position])!a}")
            length = self._length(data, size, position + 1, "bulk")
            start = self._line_end
            if not start:
                return None
            if length < 0 or length > self.value_bytes_max:
                raise ProtocolError("invalid bulk length")
            if self._request_bytes + length > self.request_bytes_max:
                raise ProtocolError(f"the request is longer than {self.request_bytes_max} bytes")
            end = start + length
            if end + 2 > size:
                self._wanted = end + 2 - position
                return None
            if data[end] != _CR or data[end + 1] != _LF:
                raise ProtocolError("a bulk string is longer than it says")
            arguments.append(data[start:end])
            position = self._position = end + 2
            self._request_bytes += length
            self._missing -= 1
            if not self._missing:
                self._arguments, self._request_bytes = [], 0
                return arguments
        return None

    def _length(self, data: bytes, size: int, start: int, what: str) -> int:
        """Reads a number and its CRLF. `_line_end` is then the place after them, or 0 if they are not all here."""
        position, value = start, 0
        if position < size and data[position] == _MINUS:
            position += 1
        first = position
        while position < size and _ZERO <= data[position] <= _NINE and position - first < _LENGTH_DIGITS_MAX:
            value = value * 10 + data[position] - _ZERO
            position += 1
        if position < size and (position == first or data[position] != _CR):
            raise ProtocolError(f"invalid {what} length")
        if position + 1 >= size:
            self._line_end, self._wanted = 0, size - self._position + 1
            return 0
        if data[position + 1] != _LF or (data[first] == _ZERO and position - start > 1):
            raise ProtocolError(f"invalid {what} length")
        self._line_end = position + 2
        return value if first == start else -value

    def _parse_inline(self) -> list[bytes] | None:
        data, position = self._data, self._position
        end = data.find(b"\n", position, position + self.inline_bytes_max + 1)
        if end < 0:
            if len(data) - position > self.inline_bytes_max:
                raise ProtocolError("too big inline request")
            self._wanted = len(data) - position + 1
            return None
        self._position = end + 1
        return split_inline(data[position:end])
