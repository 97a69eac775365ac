"""Search by words: the index as far as it has come, and a scan of the records that it has not reached."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from atticd.engine import limits
from atticd.engine.base.errors import Refused
from atticd.engine.memory.entries import NoteEntry
from atticd.engine.search.indexing.cache_folder import CacheFolder, Listing
from atticd.engine.search.live import LiveRecords
from atticd.engine.search.query import Filter, searched_text
from atticd.engine.search.words import analyser, word_index
from atticd.engine.search.words.word_index import BrokenIndex, WordIndex

_K1, _B = 1.2, 0.75  # fixed in tantivy
_OWN_RARITY_RECORDS_MAX = 20_000  # larger spaces use the whole store's word counts, which cost nothing
_BROAD_SHARE = 0.4
_TIES_MAX = 10_000

Scores = dict[int, float]  # by LSN


class IndexBehind(Refused):
    code = "LOADING"


class _Scanned(NamedTuple):
    entry: NoteEntry
    length: int
    counts: dict[str, int]  # of the query's terms


class WordSearch:
    def __init__(self, live: LiveRecords, cache: CacheFolder) -> None:
        self.live = live
        self.index: WordIndex | None = None
        self.lsn = 0  # the index holds every live record up to here
        self.mean_length = 0.0
        self._cache = cache
        self._listing: Listing | None = None  # the last one tried
        self._terms: dict[int, tuple[str, int]] = {}  # of scanned records, with their number
        self._terms_bytes = 0

    def refresh(self) -> None:
        """Catches up with the log, then takes the index that was published before that."""
        while True:
            listing = self._cache.read()
            self.live.refresh()
            if self._open(listing) or self._cache.read() == listing:  # else the indexer swept it meanwhile
                return

    def discard_index(self) -> None:
        self.index, self.lsn, self.mean_length = None, 0, 0.0

    def match(self, needed: Sequence[analyser.Word], wanted: Filter, deadline: float) -> "WordMatch":
        terms = list(dict.fromkeys(term for word in needed for term in word.terms))
        return WordMatch(self, needed, terms, wanted.space_ids, self._scan(terms, wanted, deadline))

    def _open(self, listing: Listing | None) -> bool:
        usable = listing is not None and listing.maker == word_index.MAKER and self._cache.intact(listing)
        if not usable or listing is not self._listing:
            self.discard_index()
        if usable and listing and listing is not self._listing and self.live.continues(listing.anchor):
            try:
                self.index = WordIndex(self._cache.folder(listing))
            except BrokenIndex:
                return False
            self.lsn, self.mean_length = listing.lsn, listing.mean_length
            self._terms = {lsn: known for lsn, known in self._terms.items() if lsn > listing.lsn}
            self._terms_bytes = sum(len(terms) for terms, _ in self._terms.values())
        self._listing = listing if usable else None
        return usable

    def _scan(self, terms: list[str], wanted: Filter, deadline: float) -> list[_Scanned]:
        spaces = wanted.space_ids
        entries = [entry for entry in self.live.after(self.lsn) if spaces is None or entry.space in spaces]
        entries.reverse()  # in the order of the disk
        needles = [(term, f" {term} ") for term in terms]
        scanned = []
        started = time.monotonic()
        for done, entry in enumerate(entries):
            held, length = self._terms.get(entry.lsn) or self._analyse(entry.lsn)
            counts = {term: held.count(needle) for term, needle in needles if needle in held}
            scanned.append(_Scanned(entry, length, counts))
            if done % 64 == 63 and (spent := time.monotonic() - started) > 1:
                self._check_pace(started + spent * len(entries) / (done + 1), deadline)
        return scanned

    def _check_pace(self, finish: float, deadline: float) -> None:
        if finish > deadline:
            total = len(self.live.entries)
            indexed = total - sum(1 for _ in self.live.after(self.lsn))
            raise IndexBehind(
                f"the search index is being built and holds {indexed:,} of {total:,} records "
                f"({100 * indexed // total}%); try again shortly, or search a smaller space"
            )

    def _analyse(self, lsn: int) -> tuple[str, int]:
        terms = analyser.terms(searched_text(self.live.memory.revision_at(lsn)))
        known = terms, analyser.length(terms)
        if self._terms_bytes < limits.SCANNED_TERMS_BYTES_MAX:
            self._terms[lsn] = known
            self._terms_bytes += len(terms)
        return known


class WordMatch:
    """One query's words, weighed once for the index and the scan so that their scores compare."""

    def __init__(
        self,
        search: WordSearch,
        needed: Sequence[analyser.Word],
        terms: list[str],
        space_ids: frozenset[str] | None,
        scanned: list[_Scanned],
    ) -> None:
        self._live, self._index, self._indexed_lsn = search.live, search.index, search.lsn
        self._needed = needed
        self._scanned = scanned
        self._mean_length = search.mean_length or max(
            1, sum(one.length for one in scanned) / (len(scanned) or 1)
        )
        self._size, turns = self._live.sizes(space_ids)
        self._notes = self._size - turns
        # A word that is all over one project says little there, however rare it is in the others.
        own = space_ids if self._size <= min(_OWN_RARITY_RECORDS_MAX, len(self._live.entries) - 1) else None
        total = self._size if own or not self._index else self._index.size + len(scanned)
        holders = {term: self._index.holders(term, own) if self._index else 0 for term in terms}
        for one in scanned:
            for term in one.counts:
                holders[term] += 1
        self.weights = {term: word_index.rarity(count, total) for term, count in holders.items()}
        self.full_score = sum(self.weights[part] for part in {part for word in needed for part in word.parts})
        self.unique_word_score = word_index.rarity(1, max(total, 1))

    def best(self, wanted: Filter, count: int) -> Scores:
        """The `count` best by BM25 of those with any word."""
        found = [
            (self._score(one), one.entry.lsn)
            for one in self._scanned
            if one.counts and self._live.passes(one.entry, wanted)
        ]
        if (index := self._index) and self.weights:
            query = wanted.query
            share = (self._size if query.turns else self._notes) / max(len(self._live.entries), 1)
            indexed = None
            # tantivy skips most of the postings only if there is no filter. Where most pass, sift afterwards.
            if share >= _BROAD_SHARE and not (wanted.record_labels or query.kinds or query.states):
                limit = int(count / share) + 4
                indexed = self._sift(index.best(self.weights, None, limit), wanted, count, limit)
            if indexed is None:
                indexed = self._widening(lambda limit: index.best(self.weights, wanted, limit), wanted, count)
            found += indexed
        return {lsn: score for score, lsn in sorted(found, reverse=True)[:count]}

    def newest(self, wanted: Filter, count: int) -> list[int]:
        """The LSNs of the `count` newest with every word."""
        found: list[tuple[float, int]] = [
            (one.entry.at, one.entry.lsn)
            for one in self._scanned
            if all(word.is_in(one.counts) for word in self._needed) and self._live.passes(one.entry, wanted)
        ]
        if index := self._index:
            found += self._widening(
                lambda limit: index.newest(self._needed, wanted, limit), wanted, count, count
            )
        return [lsn for _, lsn in sorted(found, reverse=True)[:count]]

    def coverage(self, lsns: Sequence[int]) -> Scores:
        """The share of the query's words that each record has, where a rare word counts for more."""
        chosen = set(lsns)
        sums = [
            (sum(self.weights[term] for term in one.counts), one.entry.lsn)
            for one in self._scanned
            if one.entry.lsn in chosen
        ]
        if self._index and lsns:
            sums += self._index.sums(self.weights, lsns)
        return {lsn: min(held / self.full_score, 1.0) for held, lsn in sums}

    def _widening(
        self, fetch: Callable[[int], list[tuple[float, int]]], wanted: Filter, count: int, exact: int = 10
    ) -> list[tuple[float, int]]:
        limit = count + 16
        while (found := self._sift(fetch(limit), wanted, count, limit, exact)) is None:
            limit *= 4
        return found

    def _sift(
        self, hits: list[tuple[float, int]], wanted: Filter, count: int, limit: int, exact: int = 10
    ) -> list[tuple[float, int]] | None:
        """The hits that are live and wanted, or None if more must be fetched.

        Of equals tantivy returns any, so the cut must not fall among those tied for the first `exact` places.
        """
        entries = self._live.entries
        found = [
            hit
            for hit in hits
            if hit[1] <= self._indexed_lsn and (entry := entries.get(hit[1])) and wanted.admits(entry)
        ]
        if len(hits) < limit:
            return found
        if len(found) < count:
            return None
        tied = found[min(exact, count) - 1][0] == hits[-1][0]
        return None if tied and len(found) < count + _TIES_MAX else found

    def _score(self, one: _Scanned) -> float:
        damping = _K1 * (1 - _B + _B * _stored_length(one.length) / self._mean_length)
        return sum(self.weights[term] * n * (_K1 + 1) / (n + damping) for term, n in one.counts.items())


def _stored_length(length: int) -> int:
    """tantivy keeps a length in one byte: past 24, only the four highest bits of the rest."""
    dropped = max((length - 24).bit_length() - 4, 0)
    return length if length <= 24 else 24 + ((length - 24) >> dropped << dropped)
