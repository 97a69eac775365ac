"""A long string that is read or written in parts, held in sealed pieces so that a part costs only its size."""

from collections.abc import Iterator
from typing import Any, Self

from atticd.engine import limits
from atticd.engine.checksum import seal, unseal
from atticd.engine.keyspace import codes
from atticd.engine.keyspace.value import Value

_PIECE_BYTES = limits.VALUE_PIECE_BYTES
_ZEROS = seal(bytes(_PIECE_BYTES))


def overwritten(text: bytes, offset: int, data: bytes) -> bytes:
    return text[:offset].ljust(offset, b"\0") + data + text[offset + len(data) :]


class LongString(Value):
    """Its `size` is its length."""

    __slots__ = ("pieces",)
    type_name = "string"

    def __init__(self, text: bytes = b"") -> None:
        self.pieces: list[bytes] = []  # all but the last are full
        self.size = 0
        self.write(0, text)

    def __len__(self) -> int:
        return self.size

    def copy(self) -> Self:
        copied = type(self)()
        copied.pieces, copied.size = self.pieces.copy(), self.size
        return copied

    def read(self, start: int, stop: int) -> bytes:
        first, skipped = divmod(start, _PIECE_BYTES)
        pieces = self.pieces[first : (stop - 1) // _PIECE_BYTES + 1]
        return b"".join(map(unseal, pieces))[skipped : skipped + stop - start]

    def write(self, offset: int, data: bytes) -> None:
        pieces = self.pieces
        first, inside = divmod(offset, _PIECE_BYTES)
        if first >= len(pieces):
            if self.size % _PIECE_BYTES:
                pieces[-1] = seal(unseal(pieces[-1]).ljust(_PIECE_BYTES, b"\0"))
            pieces += [_ZEROS] * (first - len(pieces))
        stop = (offset + len(data) - 1) // _PIECE_BYTES + 1
        text = overwritten(b"".join(map(unseal, pieces[first:stop])), inside, data)
        pieces[first:stop] = [seal(text[at : at + _PIECE_BYTES]) for at in range(0, len(text), _PIECE_BYTES)]
        self.size = max(self.size, offset + len(data))

    def dump(self) -> Iterator[tuple[int, list[Any]]]:
        for index, piece in enumerate(self.pieces):
            yield codes.STRING_WRITE, [index * _PIECE_BYTES, unseal(piece)]
