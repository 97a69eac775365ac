"""Finds the keys that are due without looking at the rest."""

from heapq import heapify, heappop, heappush, heapreplace

_STALE_ENTRIES = 1024


class Deadlines:
    """Each key with an expiry has a heap entry that is no later, so putting an expiry off costs nothing."""

    def __init__(self, expiries: dict[bytes, int]) -> None:
        self._expiries = expiries
        self._heap: list[tuple[int, bytes]] = []

    def earliest(self) -> int | None:
        """No key expires before this."""
        return self._heap[0][0] if self._expiries else None

    def set(self, key: bytes, expiry: int | None) -> bool:
        """True if `earliest` may have moved forward."""
        expiries = self._expiries
        if expiry is None:
            if expiries.pop(key, None) is not None and len(self._heap) > 2 * len(expiries) + _STALE_ENTRIES:
                self._rebuild()
            return False
        old = expiries.get(key)
        expiries[key] = expiry
        if old is not None and old <= expiry:
            return False
        heappush(self._heap, (expiry, key))
        if len(self._heap) > 2 * len(expiries) + _STALE_ENTRIES:
            self._rebuild()
        return self._heap[0][0] == expiry or len(expiries) == 1

    def take_due(self, now: int, steps: int | None) -> list[bytes]:
        """The caller must delete these keys."""
        heap, due = self._heap, {}
        for _ in range(steps or len(heap)):
            if not heap or heap[0][0] >= now:
                break
            key = heap[0][1]
            expiry = self._expiries.get(key)
            if expiry is not None and expiry >= now:
                heapreplace(heap, (expiry, key))
                continue
            heappop(heap)
            if expiry is not None:
                due[key] = expiry
        return list(due)

    def _rebuild(self) -> None:
        self._heap = list(zip(self._expiries.values(), self._expiries, strict=True))
        heapify(self._heap)
