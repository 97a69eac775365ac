"""What keeping the word index and keeping the vectors have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from atticd.engine.search.indexing.cache_folder import CacheFolder, Listing
from atticd.engine.search.live import LiveRecords

Lsns = NDArray[np.int64]
NO_LSNS: Lsns = np.empty(0, np.int64)


class Updater(ABC):
    """Work is the difference between the LSNs that are live and those held, so no change can be missed."""

    def __init__(self, live: LiveRecords, cache: CacheFolder) -> None:
        self._live = live
        self._cache = cache
        self._listing: Listing | None = None
        self._held = NO_LSNS
        self._listed = (-1, NO_LSNS)

    def open(self) -> None:
        """Takes up what is on disk, or clears it if it is damaged or of another log."""
        listing = self._cache.read()
        if listing is None or not self._cache.intact(listing):
            self.clear()
        elif listing != self._listing:
            self._cache.sweep(listing)
            self._listing = listing
            if not (self._live.continues(listing.anchor) and self._load(listing)):
                self.clear()

    def clear(self) -> None:
        self._listing, self._held = None, NO_LSNS
        self._cache.sweep(None)

    def erase(self) -> None:
        if self._listing and self._listing.erased_lsn != self._tombstone_lsn:
            self._purge(self._listing)

    def missing(self) -> Lsns:
        return np.setdiff1d(self._live_lsns(), self._held, assume_unique=True)

    @property
    def _tombstone_lsn(self) -> int:
        return self._live.memory.catalog.tombstone_lsn

    def _live_lsns(self) -> Lsns:
        if self._listed[0] != self._live.lsn:
            self._listed = self._live.lsn, np.fromiter(self._live.entries, np.int64)
        return self._listed[1]

    def _erased_lsn(self) -> int:
        """Gives the next listing's `erased_lsn`. A cache that is new holds nothing forgotten."""
        return self._listing.erased_lsn if self._listing else self._tombstone_lsn

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        try:
            yield self._cache.draft(self._listing)
        finally:
            self._cache.sweep(self._listing)

    @abstractmethod
    def _load(self, listing: Listing) -> bool:
        """Sets `_held`. False if the cache is of no use."""

    @abstractmethod
    def _purge(self, listing: Listing) -> None:
        """Rewrites every file that holds something of a record that is no longer live."""
