"""Bytes to requests. Strict, and linear in the input however it is split."""

from atticd.protocol.inline import ProtocolError, split_inline

_STAR, _DOLLAR, _MINUS, _ZERO, _NINE, _CR, _LF = b"*$-09\r\n"
_LENGTH_DIGITS_MAX = 18
_ARGUMENT_OVERHEAD_BYTES = 48  # an object header and a list slot
_REFILL_BYTES = 256 * 1024
_NAME_BYTES_MAX = 7
_OUTLINED_KEY_BYTES_MAX = 1024
_LOWER_CASE_BIT = 0x20


def name_number(name: str) -> int:
    """What `Outline.name` is for a short name of letters, in any case."""
    return int.from_bytes(name.lower().encode())


class Outline:
    """A whole request that is still only a place in the bytes that arrived. The parser uses it again."""

    def __init__(self) -> None:
        self.count = 0  # of its words, with the name
        self.name = 0  # see `name_number`
        self.key = b""  # the word after the name
        self.last_start = 0  # of its last word
        self.end = 0


class RequestParser:
    """`feed` it bytes, then call `next` until that gives None. A ProtocolError is final.

    A caller that wants no list for a request can `look_ahead`, and then `skip` each `outline` that it has dealt with.
    """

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
        self._outlines: list[Outline] = []
        self._next_outline = self._outline_count = 0

    def feed(self, data: bytes) -> None:
        if self._position == len(self._data) and not self._backlog:
            self._data, self._position = data, 0
        else:
            self._backlog += data

    def held_bytes(self) -> int:
        overhead = len(self._arguments) * _ARGUMENT_OVERHEAD_BYTES
        return len(self._data) - self._position + len(self._backlog) + self._request_bytes + overhead

    def look_ahead(self, count: int) -> list[bytes]:
        """Outlines up to `count` of the next requests, if there is no `outline` now, and gives their keys.

        It stops at whatever is not a whole and valid array, which `next` meets in its turn.
        """
        keys: list[bytes] = []
        position = self._position
        if position == len(self._data) or self._missing or self._wanted > 1 or self.outline() is not None:
            return keys
        self._next_outline = self._outline_count = 0
        try:
            while len(keys) < count and position < len(self._data):
                if len(keys) == len(self._outlines):
                    self._outlines.append(Outline())
                outline = self._outlines[len(keys)]
                if not self._fill(outline, position):
                    break
                keys.append(outline.key)
                position = outline.end
        except ProtocolError:
            pass
        self._outline_count, self._wanted = len(keys), 1
        return keys

    def outline(self) -> Outline | None:
        """That of the next request."""
        return self._outlines[self._next_outline] if self._next_outline < self._outline_count else None

    def last_word(self) -> bytes:
        """That of the next request, which must have an outline."""
        outline, data = (
            self._current_outline(),
            self._data,
        )  # compiled, `data` is a pointer, which slices faster
        return data[outline.last_start : outline.end - 2]

    def skip(self) -> None:
        """Passes over the next request, which must have an outline."""
        self._position = self._current_outline().end
        self._next_outline += 1

    def next(self) -> list[bytes] | None:
        if self._next_outline < self._outline_count:
            self._next_outline += 1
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

    def _current_outline(self) -> Outline:
        if self._next_outline >= self._outline_count:
            raise ValueError("the next request has no outline")
        return self._outlines[self._next_outline]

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
            count = self._count(data, size, position)
            if not self._line_end:
                return None
            position = self._position = self._line_end
            if count <= 0:
                return None
            self._missing = count
        arguments = self._arguments
        while position < size:
            end = self._word(data, size, position, self._request_bytes)
            if not end:
                return None
            arguments.append(data[self._line_end : end])
            position = self._position = end + 2
            self._request_bytes += end - self._line_end
            self._missing -= 1
            if not self._missing:
                self._arguments, self._request_bytes = [], 0
                return arguments
        return None

    def _fill(self, outline: Outline, position: int) -> bool:
        """False if there is no whole request to outline at this place."""
        data, size, request_bytes = self._data, len(self._data), 0
        if data[position] != _STAR:
            return False
        outline.count = self._count(data, size, position)
        if outline.count <= 0:
            return False
        position, outline.name, outline.key = self._line_end, 0, b""
        for index in range(outline.count):
            end = self._word(data, size, position, request_bytes) if position < size else 0
            if not end:
                return False
            start, position = self._line_end, end + 2
            request_bytes += end - start
            if index == 0 and end - start <= _NAME_BYTES_MAX:
                for at in range(start, end):
                    outline.name = outline.name << 8 | data[at] | _LOWER_CASE_BIT
            elif index == 1:
                if end - start > _OUTLINED_KEY_BYTES_MAX:
                    return False
                outline.key = data[start:end]
        outline.last_start, outline.end = self._line_end, position
        return True

    def _count(self, data: bytes, size: int, position: int) -> int:
        """Reads the line that starts an array, as `_length` does."""
        count = self._length(data, size, position + 1, "multibulk")
        if count > self.arguments_max:
            raise ProtocolError("invalid multibulk length")
        return count

    def _word(self, data: bytes, size: int, position: int, request_bytes: int) -> int:
        """Gives the end of a bulk string's text, which starts at `_line_end`, or 0 if it is not all here."""
        if data[position] != _DOLLAR:
            raise ProtocolError(f"expected '$', got {chr(data[position])!a}")
        length = self._length(data, size, position + 1, "bulk")
        if not self._line_end:
            return 0
        if length < 0 or length > self.value_bytes_max:
            raise ProtocolError("invalid bulk length")
        if request_bytes + length > self.request_bytes_max:
            raise ProtocolError(f"the request is longer than {self.request_bytes_max} bytes")
        end = self._line_end + length
        if end + 2 > size:
            self._wanted = end + 2 - position
            return 0
        if data[end] != _CR or data[end + 1] != _LF:
            raise ProtocolError("a bulk string is longer than it says")
        return end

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
