"""Keeps the word index."""

from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice
from operator import attrgetter
from pathlib import Path

import numpy as np

from atticd.engine import limits
from atticd.engine.search.indexing.cache_folder import Listing
from atticd.engine.search.indexing.updater import Lsns, Updater
from atticd.engine.search.words import word_index
from atticd.engine.search.words.word_index import WordIndex


class WordUpdater(Updater):
    def pending(self) -> int:
        return len(self.missing()) + len(self._dead())

    def add_batch(self) -> None:
        """Oldest first, so that a searcher has only the end of the log left to scan."""
        missing, dead = self.missing()[: limits.INDEX_BATCH_RECORDS], self._dead()
        with self._draft() as draft:
            lengths = word_index.change(
                draft, dead.tolist(), self._records(missing.tolist(), limits.INDEX_BATCH_BYTES)
            )
            if small := word_index.due_for_merging(draft):
                self._merge(draft, dict(zip(small, map(WordIndex(draft).lsns_in, small), strict=True)))
            kept = np.setdiff1d(self._held, dead, assume_unique=True)
            total = len(kept) * (self._listing.mean_length if self._listing else 0) + sum(lengths)
            held = np.concatenate([kept, missing[: len(lengths)]])
            self._publish(draft, held, self._erased_lsn(), total / max(len(held), 1))

    def _load(self, listing: Listing) -> bool:
        if listing.maker != word_index.MAKER:
            return False
        self._held = np.array(WordIndex(self._cache.folder(listing)).lsns(), np.int64)
        return True

    def _purge(self, listing: Listing) -> None:
        """A deleted record's terms stay in its segment, so each that has a forgotten one is written again."""
        dead, live, replaced = self._dead(), self._live.entries, self._replaced_lsns()
        with self._draft() as draft:
            word_index.change(draft, dead.tolist(), ())
            index = WordIndex(draft)
            for segment_id in index.segments_with_deleted():
                if not replaced.issuperset(filterfalse(live.__contains__, lsns := index.lsns_in(segment_id))):
                    self._merge(draft, {segment_id: lsns})
            kept = np.setdiff1d(self._held, dead, assume_unique=True)
            self._publish(draft, kept, self._tombstone_lsn, listing.mean_length)

    def _merge(self, draft: Path, segments: dict[str, list[int]]) -> None:
        """Takes the LSNs that each segment holds, by its id."""
        live = (filter(self._live.entries.__contains__, lsns) for lsns in segments.values())
        moved = [lsn for lsns in live for lsn in islice(lsns, word_index.MOVED_FOR_A_MERGE)]
        word_index.merge(draft, [*segments], moved, self._records(moved))

    def _replaced_lsns(self) -> set[int]:
        """Gives those of the earlier revisions that the store still keeps as history."""
        catalog = self._live.memory.catalog
        of_notes = filter(None, map(attrgetter("older"), catalog.notes.values()))
        of_facts = (fact.lsns for space in catalog.spaces.values() for fact in space.facts.values())
        return set(chain(*of_notes, *of_facts))

    def _publish(self, draft: Path, held: Lsns, erased_lsn: int, mean_length: float) -> None:
        missing = np.setdiff1d(self._live_lsns(), held, assume_unique=True)
        anchor = self._live.anchor()
        lsn = int(missing[0]) - 1 if len(missing) else anchor.lsn
        listing = Listing(word_index.MAKER, anchor, lsn, erased_lsn, mean_length)
        self._listing, self._held = self._cache.publish(draft, self._listing, listing), held

    def _dead(self) -> Lsns:
        return np.setdiff1d(self._held, self._live_lsns(), assume_unique=True)

    def _records(self, lsns: Iterable[int], size: float = float("inf")) -> Iterator[word_index.Indexed]:
        for lsn in lsns:
            record = self._live.memory.revision_at(lsn)
            yield self._live.entries[lsn], record
            if (size := size - len(record.text or "")) <= 0:
                return
