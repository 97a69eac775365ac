"""Finds ids by their first digits."""

from collections import defaultdict
from collections.abc import Callable, Iterable

_GROUP_DIGITS = 3  # ids are random, so 200,000 of them make groups of about 50


class IdStarts:
    """It is built when first asked, and holds no more than a reference to each id."""

    def __init__(self, all_ids: Callable[[], Iterable[str]]) -> None:
        self._all_ids = all_ids
        self._groups: defaultdict[str, list[str]] | None = None

    def starting_with(self, start: str) -> list[str]:
        if self._groups is None:
            self._groups = groups = defaultdict[str, list[str]](list)
            for each in self._all_ids():
                groups[each[:_GROUP_DIGITS]].append(each)
        return sorted(
            {each for each in self._groups.get(start[:_GROUP_DIGITS], ()) if each.startswith(start)}
        )

    def add(self, id: str) -> None:
        if self._groups is not None:
            self._groups[id[:_GROUP_DIGITS]].append(id)

    def remove(self, id: str) -> None:
        if self._groups is not None:
            self._groups[id[:_GROUP_DIGITS]].remove(id)
