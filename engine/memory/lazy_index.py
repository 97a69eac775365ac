"""An index of a sorted list that is built when first needed, in steps between which the list may change."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from atticd.engine import limits, steps

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")


class LazyIndex(ABC, Generic[T, K, V]):
    """Its owner tells it of every item that comes or goes. It heeds those in the part that it has reached."""

    def __init__(self, items: list[T], place: Callable[[T], Any]) -> None:
        self._table: dict[K, V] = {}
        self._items = items
        self._place = place
        self._reached: Any = None  # the place of the last item that building took in
        self._complete = False

    def whole(self) -> dict[K, V]:
        if not self._complete:
            steps.result(self, self.build())
        return self._table

    def build(self) -> steps.Steps[None]:
        """Several commands may be taking turns at this."""
        while not self._complete:
            start = 0 if self._reached is None else bisect_right(self._items, self._reached, key=self._place)
            part = self._items[start : start + limits.STEP_ENTRIES]
            self._extend(part)
            if len(part) < limits.STEP_ENTRIES:
                self._complete = True
            else:
                self._reached = self._place(part[-1])
                yield None

    def add(self, item: T) -> None:
        if self._complete or self._has_reached(item):
            self._insert(item)

    def remove(self, items: list[T]) -> None:
        """They are in the list's order."""
        if reached := items if self._complete else [*filter(self._has_reached, items)]:
            self._remove(reached)

    def _has_reached(self, item: T) -> bool:
        return self._reached is not None and self._place(item) <= self._reached

    def _extend(self, items: list[T]) -> None:
        """They come after all that it holds."""
        for item in items:
            self._insert(item)

    @abstractmethod
    def _insert(self, item: T) -> None: ...

    @abstractmethod
    def _remove(self, items: list[T]) -> None: ...
