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

    def __init__(self, live: LiveRecords, shelf: CacheFolder) -> None:
        self._live = live
        self._shelf = shelf
        self._seal: Listing | None = None
        self._held = NO_LSNS
        self._listed = (-1, NO_LSNS)

    def open(self) -> None:
        """Takes up what is on disk, or clears it if it is damaged or of another log."""
        seal = self._shelf.read()
        if seal is None or not self._shelf.intact(seal):
            self.clear()
        elif seal != self._seal:
            self._shelf.sweep(seal)
            self._seal = seal
            if not (self._live.continues(seal.anchor) and self._load(seal)):
                self.clear()

    def clear(self) -> None:
        self._seal, self._held = None, NO_LSNS
        self._shelf.sweep(None)

    def erase(self) -> None:
        if self._seal and self._seal.erased_lsn != self._tombstone_lsn:
            self._purge(self._seal)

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
        """For the next seal. A cache that is new holds nothing forgotten."""
        return self._seal.erased_lsn if self._seal else self._tombstone_lsn

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        try:
            yield self._shelf.draft(self._seal)
        finally:
            self._shelf.sweep(self._seal)

    @abstractmethod
    def _load(self, seal: Listing) -> bool:
        """Sets `_held`. False if the cache is of no use."""

    @abstractmethod
    def _purge(self, seal: Listing) -> None:
        """Rewrites every file that holds something of a record that is no longer live."""
