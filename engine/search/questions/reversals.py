"""A later note that reverses a hit comes before it, even if nobody marked the hit as superseded."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from atticd.engine import limits
from atticd.engine.memory.entries import NoteEntry, place
from atticd.engine.search.likeness.claims import CLAIMLESS_KINDS, Claim, may_change_something
from atticd.engine.search.live import LiveRecords
from atticd.engine.search.query import Filter, Mode, Query
from atticd.engine.search.questions.sources import Sources
from atticd.engine.search.ranking import Hit

_PLACES = 3  # of the hits that are looked into
_CHANGES_TRIED = 3  # for each, the likeliest
_EARLIER_NOTES_COMPARED = 10


class Changes:
    """The newest notes of each space that tell of a change, kept from one query to the next."""

    def __init__(self, live: LiveRecords) -> None:
        self._live = live
        self.forget()

    def forget(self) -> None:
        self._lsn = 0
        self._claims: dict[str, dict[int, Claim | None]] = {}  # by space, then LSN
        self._by_term: dict[str, dict[str, list[NoteEntry]]] = {}  # by space
        self.targets: dict[tuple[NoteEntry, Mode], NoteEntry | None] = {}  # what each was found to change

    def by_term(self, space_id: str) -> dict[str, list[NoteEntry]]:
        if self._lsn != self._live.lsn:
            self._lsn, self._by_term, self.targets = self._live.lsn, {}, {}
        if space_id not in self._by_term:
            self._by_term[space_id] = self._read(space_id)
        return self._by_term[space_id]

    def claim(self, entry: NoteEntry) -> Claim:
        known = self._claims.get(entry.space, {}).get(entry.lsn)
        return known or Claim.of(self._live.memory.note_at(entry.lsn).text)

    def _read(self, space_id: str) -> dict[str, list[NoteEntry]]:
        memory, known = self._live.memory, self._claims.get(space_id, {})
        claims = self._claims[space_id] = {}
        by_term = defaultdict(list)
        for kind, notes in memory.catalog.timelines[space_id].by_kind.items():
            if kind in CLAIMLESS_KINDS:
                continue
            count = limits.CHANGES_DECISIONS_READ_MAX if kind == "decision" else limits.CHANGES_NOTES_READ_MAX
            for entry in (entry for entry in notes[-count:] if entry.state == "open"):
                if entry.lsn in known:
                    claim = known[entry.lsn]
                else:
                    text = memory.note_at(entry.lsn).text
                    claim = Claim.of(text) if may_change_something(text) else None
                claims[entry.lsn] = claim
                for term in claim.terms if claim and not claim.is_report else ():
                    by_term[term].append(entry)
        return dict(by_term)


def first(sources: Sources, changes: Changes, hits: Iterator[Hit]) -> Iterator[Hit]:
    for hit in islice(hits, _PLACES):
        if hit.cosine is not None:
            yield from _Finder(sources, changes, "hybrid").around(hit, _PLACES)
        elif hit.bm25:  # the model is off, or was not waited for
            yield from _Finder(sources, changes, "words").around(hit, _PLACES)
        else:  # a list keeps its order
            yield hit
    yield from hits


class _Finder(NamedTuple):
    sources: Sources
    changes: Changes
    mode: Mode

    def around(self, hit: Hit, depth: int) -> list[Hit]:
        """The hit and its changes. One that may be to something else on the subject comes just after it."""
        if not (depth and (new := self._change_to(hit.entry))):
            return [hit]
        later = self.around(Hit(new, moved=hit.score, score=hit.score), depth - 1)
        is_reversed = self.changes.claim(new).evidence_against(self.changes.claim(hit.entry))
        if is_reversed:
            return [*later, hit]
        return [hit] if self.sources.query.clear else [hit, *later]

    def _change_to(self, old: NoteEntry) -> NoteEntry | None:
        changes, live = self.changes, self.sources.live
        if old.kind in CLAIMLESS_KINDS or old.state != "open" or not (by_term := changes.by_term(old.space)):
            return None
        claim, said = changes.claim(old), live.said_at(old)
        on_topic = {*chain.from_iterable(by_term.get(term, ()) for term in claim.terms)}
        later = [
            new for new in on_topic if place(new) > place(old) and changes.claim(new).may_reverse(claim, 1.0)
        ]
        later.sort(key=lambda new: (changes.claim(new).evidence_against(claim), place(new)), reverse=True)
        wanted = (new for new in later if live.said_at(new) > said and live.passes(new, self.sources.wanted))
        return next((new for new in islice(wanted, _CHANGES_TRIED) if self._changed_by(new) is old), None)

    def _changed_by(self, new: NoteEntry) -> NoteEntry | None:
        """Of the earlier notes on its topic, a change is to the likeliest only, though that be superseded by now."""
        changes, memory = self.changes, self.sources.live.memory
        if (new, self.mode) not in changes.targets:
            kinds = memory.catalog.timelines[new.space].by_kind.keys() - CLAIMLESS_KINDS
            text, claim = memory.note_at(new.lsn).text, changes.claim(new)
            query = Query(text, mode=self.mode, kinds=(*kinds,), until=new.at, superseded=True, turns=False)
            signs = {}
            for hit in islice(
                self.sources.start(Filter(query, frozenset([new.space]))).hits(), _EARLIER_NOTES_COMPARED
            ):
                if place(hit.entry) < place(new) and claim.may_reverse(
                    old := changes.claim(hit.entry), hit.cosine
                ):
                    signs[hit.entry] = claim.evidence_against(old), hit.cosine or 0, hit.score
            changes.targets[new, self.mode] = max(signs, key=signs.__getitem__, default=None)
        return changes.targets[new, self.mode]
