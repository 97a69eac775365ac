"""Finds ids by their first digits."""

from collections import defaultdict
from collections.abc import Callable

from atticd.engine import limits, steps

_GROUP_DIGITS = 3  # ids are random, so 200,000 of them make groups of about 50


class IdStarts:
    """It is built when first asked, and holds no more than a reference to each id."""

    def __init__(self, all_ids: Callable[[], list[str]]) -> None:
        self._all_ids = all_ids
        self._groups: defaultdict[str, list[str]] | None = None
        # Only while it is being built
        self._to_add: list[str] = []
        self._to_remove: list[str] = []

    def starting_with(self, start: str) -> list[str]:
        if self._groups is None or self._to_add or self._to_remove:
            steps.result(self, self.build())
        assert self._groups is not None
        return sorted(
            {each for each in self._groups.get(start[:_GROUP_DIGITS], ()) if each.startswith(start)}
        )

    def build(self) -> steps.Steps[None]:
        """Several commands may be taking turns at this."""
        if self._groups is None:
            self._groups, self._to_add = defaultdict(list), self._all_ids()
        groups = self._groups
        while ids := self._to_add or self._to_remove:
            change = list.append if ids is self._to_add else list.remove
            for each in ids[-limits.STEP_ENTRIES :]:
                change(groups[each[:_GROUP_DIGITS]], each)
            del ids[-limits.STEP_ENTRIES :]
            yield None

    def add(self, id: str) -> None:
        if self._groups is not None:
            self._groups[id[:_GROUP_DIGITS]].append(id)

    def remove(self, id: str) -> None:
        if self._to_add:
            self._to_remove.append(id)
        elif self._groups is not None:
            self._groups[id[:_GROUP_DIGITS]].remove(id)
