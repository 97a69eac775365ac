"""A match on a superseded note gives the note that replaced it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from atticd.engine import limits
from atticd.engine.memory.entries import NoteEntry
from atticd.engine.search.questions.sources import Sources
from atticd.engine.search.ranking import Hit
from atticd.engine.search.words import passages


class Successors:
    def __init__(self, sources: Sources) -> None:
        """Lets the searches that follow match superseded notes too."""
        self._sources, self._wanted = sources, sources.wanted
        self._replaced: dict[int, Hit] = {}  # the best match that led to each successor
        states = sources.query.states
        sources.change(superseded=True, states=(*states, "superseded") if states else ())

    def follow(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        for hit in hits:
            if hit.entry.state != "superseded":
                yield hit
            elif (entry := self._last(hit.entry)) and self._sources.live.passes(entry, self._wanted):
                if entry.text_hash != hit.entry.text_hash:  # else tidying folded a copy
                    self._replaced.setdefault(entry.lsn, hit)
                yield replace(hit, entry=entry)

    def told(self, hit: Hit) -> dict[str, Any]:
        """The field that says what the hit replaced, if that matched."""
        if (old := self._replaced.get(hit.entry.lsn)) is None:
            return {}
        shown = self._sources.shown(old)
        text = shown.get("passage", shown["text"][: passages.LONG_CHARACTERS])
        return {"instead_of": {"id": shown["id"], "at": shown["at"], "text": text}}

    def _last(self, entry: NoteEntry) -> NoteEntry | None:
        """None if the chain ends in nothing. Teammates who worked offline can also close it into a circle."""
        memory = self._sources.live.memory
        for _ in range(limits.SUCCESSORS_FOLLOWED_MAX):
            successor = memory.catalog.notes.get(memory.note_at(entry.lsn).superseded_by or "")
            if successor is None or successor.state != "superseded":
                return successor
            entry = successor
        return None
