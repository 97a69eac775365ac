"""What a key can hold: a sealed string, as plain bytes, or a `Value`."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self, TypeVar

from atticd.engine import limits

T = TypeVar("T")
Effect = tuple[Any, ...]


class Value:
    """A method that takes `items` applies an effect, and `items` is what follows the effect's key."""

    __slots__ = ("size",)
    type_name: ClassVar[str]
    size: int  # an estimate of its bytes in RAM

    def __len__(self) -> int:
        raise NotImplementedError

    def copy(self) -> Self:
        raise NotImplementedError

    def dump(self) -> Iterator[tuple[int, list[Any]]]:
        """The code and items of each effect that rebuilds it. None is much larger than a piece."""
        raise NotImplementedError


def size_of(value: Any) -> int:
    size: int = len(value) if type(value) is bytes else value.size
    return size


def type_name(value: Any) -> str:
    return "none" if value is None else "string" if type(value) is bytes else str(value.type_name)


def in_pieces(entries: Iterable[tuple[int, Iterable[T]]]) -> Iterator[list[T]]:
    """Gathers the items of entries, each given with its size, without splitting an entry."""
    piece: list[T] = []
    size = 0
    for entry_size, items in entries:
        piece += items
        size += entry_size + 8
        if size >= limits.VALUE_PIECE_BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece
