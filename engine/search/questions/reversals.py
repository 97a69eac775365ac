"""A later note that reverses a hit comes before it, even if nobody marked the hit as superseded."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from atticd.engine import limits
from atticd.engine.memory.entries import NoteEntry, place
from atticd.engine.search.likeness.claims import CLAIMLESS_KINDS, Claim, may_change_something
from atticd.engine.search.live import LiveRecords
from atticd.engine.search.query import Filter, Query
from atticd.engine.search.questions.sources import Sources
from atticd.engine.search.ranking import Hit

_PLACES = 3  # of the hits that are looked into
_CHANGES_TRIED = 3  # for each, the newest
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

    def by_term(self, space_id: str) -> dict[str, list[NoteEntry]]:
        if self._lsn != self._live.lsn:
            self._lsn, self._by_term = self._live.lsn, {}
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
        yield from _with_changes(sources, changes, hit, _PLACES)
    yield from hits


def _with_changes(sources: Sources, changes: Changes, hit: Hit, depth: int) -> list[Hit]:
    """A change that may be to something else about the subject comes just after the hit."""
    if not (depth and (newer := _reversal(sources, changes, hit.entry))):
        return [hit]
    later = _with_changes(sources, changes, Hit(newer, moved=hit.score, score=hit.score), depth - 1)
    return [*later, hit] if changes.claim(newer).evidence_against(changes.claim(hit.entry)) else [hit, *later]


def _reversal(sources: Sources, changes: Changes, old: NoteEntry) -> NoteEntry | None:
    if old.kind in CLAIMLESS_KINDS or old.state != "open" or not (by_term := changes.by_term(old.space)):
        return None
    claim, said = changes.claim(old), sources.live.said_at(old)
    on_topic = {*chain.from_iterable(by_term.get(term, ()) for term in claim.terms)}
    later = (
        new
        for new in sorted(on_topic, key=place, reverse=True)
        if place(new) > place(old)
        and changes.claim(new).may_reverse(claim, 1.0)
        and sources.live.said_at(new) > said
        and sources.live.passes(new, sources.wanted)
    )
    surest_first = sorted(later, key=lambda new: -changes.claim(new).evidence_against(claim))
    return next(
        (new for new in surest_first[:_CHANGES_TRIED] if _reversed_by(sources, changes, new) is old), None
    )


def _reversed_by(sources: Sources, changes: Changes, new: NoteEntry) -> NoteEntry | None:
    """Of the earlier notes on its topic, a change reverses only the likeliest, though that be superseded by now."""
    asked, claim = sources.query, changes.claim(new)
    note = sources.live.memory.note_at(new.lsn)
    kinds = sources.live.memory.catalog.timelines[new.space].by_kind.keys() - CLAIMLESS_KINDS
    query = Query(
        note.text,
        mode=asked.mode,
        kinds=(*kinds,),
        until=new.at,
        superseded=True,
        turns=False,
        patient=asked.patient and not asked.clear,
    )
    earlier = islice(sources.start(Filter(query, frozenset([new.space]))).hits(), _EARLIER_NOTES_COMPARED)
    signs = {}
    for hit in earlier:
        if place(hit.entry) < place(new) and claim.may_reverse(old := changes.claim(hit.entry), hit.cosine):
            signs[hit.entry] = claim.evidence_against(old), hit.cosine or 0, hit.score
    return max(signs, key=signs.__getitem__, default=None)
