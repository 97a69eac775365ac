"""Sorted sets."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, Self

from sortedcontainers import SortedList

from atticd.engine.keyspace import codes
from atticd.engine.keyspace.members import Members
from atticd.engine.keyspace.value import in_pieces

_ORDER_BYTES = 400
_MEMBER_BYTES = 180  # a dict slot, a pair, a float and an object header


class SortedSet(Members):
    __slots__ = ("order",)
    type_name = "zset"

    def __init__(self) -> None:
        super().__init__()
        self.order = SortedList()  # of (score, member)
        self.size += _ORDER_BYTES

    def copy(self) -> Self:
        copied = super().copy()
        copied.order = self.order.copy()
        return copied

    def between(self, start: int, stop: int, reverse: bool) -> list[tuple[bytes, float]]:
        """Each member from rank `start` up to `stop`, with its score."""
        if stop - start == 1:  # at either end, this needs no index of positions
            score, member = self.order[start if stop < len(self.members) else -1]
            return [(member, score)]
        entries = self.order.islice(start, stop, reverse) if start < stop else ()
        return [(member, score) for score, member in entries]

    def count_named_before(self, name: bytes) -> int:
        """Counts the members before this name. As in Redis, that has meaning only if names are in order."""
        order = self.order
        if order[0][0] == order[-1][0]:
            return int(order.bisect_left((order[0][0], name)))
        return bisect_left(order, name, key=itemgetter(1))

    def add(self, items: Sequence[Any]) -> None:
        scores = self.members
        for index in range(0, len(items), 2):
            member, score = items[index], items[index + 1] + 0.0  # -0 becomes 0
            old = scores.get(member)
            if old is not None:
                self.order.remove((old, member))
            else:
                self.size += len(member) + _MEMBER_BYTES
                if self.cached_positions is not None:
                    self.cached_positions.add(member)
            scores[member] = score
            self.order.add((score, member))

    def remove(self, items: Sequence[bytes]) -> None:
        for member in items:
            self.order.remove((self._forget(member), member))

    def cut(self, items: Sequence[int]) -> None:
        start, stop = items
        for _ in range(stop - start):
            self._forget(self.order.pop(start)[1])

    def dump(self) -> Iterator[tuple[int, list[Any]]]:
        for piece in in_pieces((len(member), (member, score)) for score, member in self.order):
            yield codes.SORTED_ADD, piece

    def _forget(self, member: bytes) -> float:
        score: float = self.members.pop(member)
        self.size -= len(member) + _MEMBER_BYTES
        if self.cached_positions is not None:
            self.cached_positions.remove(member)
        return score
