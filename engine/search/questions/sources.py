"""The plain searches that an answer is put together from, and ways to join their hits."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from msgspec.structs import replace

from atticd.engine.memory.entries import Timelines
from atticd.engine.search.query import Filter, searched_text
from atticd.engine.search.ranking import Hit
from atticd.engine.search.words.word_search import WordSearch

_PLACE_SHARE = 0.97  # of the score before, for hits that are listed and not matched


class Search(Protocol):
    def hits(self) -> Iterator[Hit]: ...

    def shown(self, hit: Hit) -> dict[str, Any]: ...


class Sources:
    """Runs variants of one query, and remembers which of them found each hit."""

    def __init__(
        self, words: WordSearch, wanted: Filter, deadline: float, start: Callable[[Filter], Search]
    ) -> None:
        self.words, self.live, self.deadline = words, words.live, deadline
        self.wanted, self.query = wanted, wanted.query
        self.start = start
        self._first: Search | None = None
        self._found_by: dict[int, Search] = {}
        self._texts: dict[int, str] = {}

    def narrowed(self, **changes: Any) -> Filter:
        return Filter(replace(self.query, **changes), self.wanted.space_ids) if changes else self.wanted

    def change(self, **changes: Any) -> None:
        """Changes the query for all that follows."""
        self.wanted = self.narrowed(**changes)
        self.query = self.wanted.query

    def hits(self, **changes: Any) -> Iterator[Hit]:
        """Those of the query with these changes, best first. Nothing runs until the first is asked for."""
        search = self.start(self.narrowed(**changes))
        self._first = self._first or search
        for hit in search.hits():
            self._found_by.setdefault(hit.entry.lsn, search)
            yield hit

    def shown(self, hit: Hit) -> dict[str, Any]:
        self._first = self._first or self.start(self.narrowed(text="", order="newest"))
        return self._found_by.get(hit.entry.lsn, self._first).shown(hit)

    def text(self, hit: Hit) -> str:
        """All that the record is found by."""
        if (lsn := hit.entry.lsn) not in self._texts:
            self._texts[lsn] = searched_text(self.live.memory.revision_at(lsn))
        return self._texts[lsn]

    def space_ids(self) -> Iterable[str]:
        return self.wanted.space_ids or self.live.memory.catalog.spaces

    def timelines(self) -> list[Timelines]:
        return [*filter(None, map(self.live.memory.catalog.timelines.get, self.space_ids()))]


def by_score(*streams: Iterable[Hit]) -> Iterator[Hit]:
    """Each stream must be best first. A record may come more than once."""
    return heapq.merge(*streams, key=lambda hit: -hit.score)


def scaled(hits: Iterable[Hit], factor: float) -> Iterator[Hit]:
    for hit in hits:
        hit.move_to(hit.score * factor)
        yield hit


def listed(hits: Iterable[Hit], score: float = 1.0) -> Iterator[Hit]:
    """Gives falling scores to hits that are in the right order already."""
    for hit in hits:
        hit.move_to(score)
        yield hit
        score *= _PLACE_SHARE
