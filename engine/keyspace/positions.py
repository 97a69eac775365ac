"""Gives a dict's keys the positions that scanning and random picks need."""

import random
from collections.abc import Iterable
from itertools import filterfalse

_GONE_BYTES_EACH = 64  # or a few long names that are gone could hold memory that nothing counts


class Positions:
    """A name only ever moves towards the start, and a scan walks that way, so it misses none that stays."""

    __slots__ = ("_gone", "_gone_bytes", "_names")

    def __init__(self, names: Iterable[bytes]) -> None:
        self._names = list(names)
        self._gone: set[bytes] = set()  # still in `_names`, of which they are never more than half
        self._gone_bytes = 0

    def add(self, name: bytes) -> None:
        if name in self._gone:
            self._gone.remove(name)
            self._gone_bytes -= len(name)
        else:
            self._names.append(name)

    def remove(self, name: bytes) -> None:
        self._gone.add(name)
        self._gone_bytes += len(name)
        if 2 * len(self._gone) > len(self._names) or self._gone_bytes > _GONE_BYTES_EACH * len(self._names):
            self._names = self._present(self._names)
            self._gone, self._gone_bytes = set(), 0

    def scan(self, cursor: int, count: int) -> tuple[int, list[bytes]]:
        """The next cursor, and the names among `count` positions. A scan starts and ends with cursor 0."""
        stop = min(cursor or len(self._names), len(self._names))
        start = max(stop - count, 0)
        return start, self._present(self._names[start:stop])

    def pick(self) -> bytes:
        while (name := self._names[int(random.random() * len(self._names))]) in self._gone:
            pass
        return name

    def sample(self, count: int) -> list[bytes]:
        """Distinct names: `count` of them, or all that there are."""
        present = len(self._names) - len(self._gone)
        if 3 * count > present:
            return random.sample(self._present(self._names), min(count, present))
        picked: dict[bytes, None] = {}
        while len(picked) < count:
            picked[self.pick()] = None
        return list(picked)

    def _present(self, names: list[bytes]) -> list[bytes]:
        return list(filterfalse(self._gone.__contains__, names))
