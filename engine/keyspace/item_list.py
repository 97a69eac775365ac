"""Lists."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Self

from atticd.engine.keyspace import codes
from atticd.engine.keyspace.value import Value, in_pieces

_EMPTY_BYTES = 120
_ITEM_BYTES = 50  # a pointer and an object header
_SHORT_ITEMS = 64  # an empty deque is larger than a list of so many


class List(Value):
    __slots__ = ("items",)
    type_name = "list"

    def __init__(self) -> None:
        self.items: list[bytes] | deque[bytes] = []
        self.size = _EMPTY_BYTES

    def __len__(self) -> int:
        return len(self.items)

    def copy(self) -> Self:
        copied = type(self)()
        copied.items, copied.size = self.items.copy(), self.size
        return copied

    def between(self, start: int, stop: int) -> list[bytes]:
        """Walks from the nearer end."""
        count = len(self.items)
        if start <= count - stop:
            return list(islice(self.items, start, stop))
        return list(islice(reversed(self.items), count - stop, count - start))[::-1]

    def push_left(self, items: Sequence[bytes]) -> None:
        self._grow(items)
        if isinstance(self.items, deque):
            self.items.extendleft(items)
        else:
            self.items[:0] = items[::-1]

    def push_right(self, items: Sequence[bytes]) -> None:
        self._grow(items)
        self.items.extend(items)

    def trim(self, items: Sequence[int]) -> None:
        left, right = items
        held = self.items
        for _ in range(left):
            self.size -= len(held[0]) + _ITEM_BYTES
            del held[0]
        for _ in range(right):
            self.size -= len(held.pop()) + _ITEM_BYTES

    def replace(self, items: Sequence[Any]) -> None:
        index, item = items
        self.size += len(item) - len(self.items[index])
        self.items[index] = item

    def insert(self, items: Sequence[Any]) -> None:
        index, item = items
        self._grow((item,))
        self.items.insert(index, item)

    def remove(self, items: Sequence[Any]) -> None:
        """Walks no further than the last item that goes."""
        unwanted, count = items
        held, end, passed = self.items, 0 if count > 0 else -1, []
        left = abs(count)
        while left:
            item = held[end]
            del held[end]
            if item == unwanted:
                left -= 1
            else:
                passed.append(item)
        for item in reversed(passed):
            held.insert(0 if count > 0 else len(held), item)
        self.size -= abs(count) * (len(unwanted) + _ITEM_BYTES)

    def dump(self) -> Iterator[tuple[int, list[Any]]]:
        for piece in in_pieces((len(item), (item,)) for item in self.items):
            yield codes.LIST_PUSH_RIGHT, piece

    def _grow(self, items: Sequence[bytes]) -> None:
        for item in items:
            self.size += len(item) + _ITEM_BYTES
        if type(self.items) is list and len(self.items) + len(items) > _SHORT_ITEMS:
            self.items = deque(self.items)
