"""Search by meaning: the stored vectors, and those of the newest records, made on the spot."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import numpy as np

from atticd.engine.base import limits, search_settings
from atticd.engine.base.search_settings import MODEL_OFF, NoModel, SearchSettings, missing_runtime
from atticd.engine.memory.entries import NoteEntry
from atticd.engine.memory.records import Fact
from atticd.engine.search.indexing.cache_folder import CacheFolder, Listing
from atticd.engine.search.live import LiveRecords
from atticd.engine.search.query import Filter, Query, labels_of
from atticd.engine.search.vectors.meaning_match import MeaningMatch
from atticd.engine.search.vectors.model import Model, Vectors
from atticd.engine.search.vectors.vector_files import Part

_FRESH_RECORDS_MAX = 256
_FRESH_CHARACTERS_MAX = 16_000
_FRESH_CHARACTERS_IN_A_HURRY_MAX = 2_400  # for a search that a save, a prompt or a chat's start waits for
_FRESH_SECONDS = 1.0
_FRESH_SECONDS_IN_BACKLOG = 0.01  # a query cannot catch up with an import, so it does not try


def embed_records(embedder: Model, live: LiveRecords, entries: Sequence[NoteEntry]) -> list[Part]:
    """One part for each record, with the vectors of every passage of it."""
    texts: list[str] = []
    layouts = []
    for entry in entries:
        record = live.memory.revision_at(entry.lsn)
        text = record.text or ""
        title = f"{record.name.replace('/', ' ')}: " if isinstance(record, Fact) and record.name else ""
        spans = embedder.passages(text)
        layouts.append((entry, labels_of(entry, record), spans, len(texts)))
        texts += [title + text[start:end] for start, end in spans]
    embeddings = embedder.embed(texts)
    return [
        Part.of_record(entry, labels, spans, embeddings[first : first + len(spans)])
        for entry, labels, spans, first in layouts
    ]


class MeaningSearch:
    def __init__(self, live: LiveRecords, cache: CacheFolder, settings: SearchSettings) -> None:
        self._live = live
        self._cache = cache
        self._settings = settings
        self._model: Model | None = None
        self._loading: Future[Model] | None = None
        self.release()

    def release(self, keep_model: bool = False) -> None:
        """The next query loads again what it needs."""
        if not keep_model:
            self._model = self._loading = None
        self.stale = False  # the model or the stored vectors were missing, or of no use
        self._listing: Listing | None = None
        self._parts: list[Part] = []
        self._fresh: dict[int, Part] = {}

    def model(self, seconds: float | None = None) -> Model:
        """Loads it from disk. If that takes longer than `seconds`, it goes on for a later query."""
        if self._model is None:
            if self._loading is None:
                loader = ThreadPoolExecutor(1, "atticd-model")
                self._loading = loader.submit(lambda: Model(search_settings.locate(self._settings)))
                loader.shutdown(wait=False)
            try:
                self._loading.exception(seconds)
            except TimeoutError:
                raise NoModel("the model is still loading") from None
            loaded, self._loading = self._loading, None
            self.stale = self._settings.model != MODEL_OFF and not missing_runtime()
            self._model = loaded.result()
            self.stale = False
        return self._model

    def vectors_of(self, entries: Sequence[NoteEntry]) -> Vectors:
        """Gives each note's first passage's vector: zeros if it has none yet, or the model cannot read it."""
        embedder = self.model()
        vectors = np.zeros((len(entries), embedder.dimensions), np.float32)
        lsns = np.array([entry.lsn for entry in entries], np.int64)
        for part in self.parts(Filter(Query("", turns=False), frozenset(entry.space for entry in entries))):
            held = np.isin(lsns, part.lsns)
            vectors[held] = part.vectors(np.searchsorted(part.lsns, lsns[held]))
        for row, entry in enumerate(entries):
            text = self._live.memory.revision_at(entry.lsn).text or ""
            if not embedder.reads(text[: limits.PASSAGE_CHARACTERS_MAX]):
                vectors[row] = 0
        return vectors

    def parts(self, wanted: Filter) -> list[Part]:
        """All the vectors there are for the filter's spaces."""
        while not self._open(listing := self._cache.read()) and self._cache.read() != listing:
            pass  # the indexer swept it meanwhile
        self.stale = self._listing is None
        fresh = self._embed_fresh(wanted)
        return [*self._parts, Part.join(fresh)] if fresh else self._parts

    def match(self, text: str, wanted: Filter) -> MeaningMatch:
        return MeaningMatch(self._live, self.parts(wanted), self.model(), text, wanted)

    def _open(self, listing: Listing | None) -> bool:
        loaded, self._parts, last, self._listing = self._parts, [], self._listing, None
        if listing is None or listing.maker != self.model().fingerprint or not self._cache.intact(listing):
            return False
        if listing is not last:
            if listing.anchor.lsn > self._live.follower.lsn:
                self._live.refresh()
            if not self._live.continues(listing.anchor):
                return False
            try:
                loaded = Part.load_all(self._cache.folder(listing), list(listing.checksums), loaded)
            except OSError:
                return False
        self._parts, self._listing = loaded, listing
        return True

    def _embed_fresh(self, wanted: Filter) -> list[Part]:
        stored_lsn = self._listing.lsn if self._listing else 0
        newest = list(islice(self._live.after(stored_lsn), 8 * _FRESH_RECORDS_MAX))
        self._fresh = {entry.lsn: self._fresh[entry.lsn] for entry in newest if entry.lsn in self._fresh}
        entries = [entry for entry in newest if wanted.admits(entry)]
        seconds = _FRESH_SECONDS if len(entries) <= _FRESH_RECORDS_MAX else _FRESH_SECONDS_IN_BACKLOG
        entries, deadline = entries[:_FRESH_RECORDS_MAX], time.monotonic() + seconds
        longest = _FRESH_CHARACTERS_MAX if wanted.query.patient else _FRESH_CHARACTERS_IN_A_HURRY_MAX
        for entry in entries:
            if time.monotonic() > deadline:
                break
            if (
                entry.lsn not in self._fresh
                and len(self._live.memory.revision_at(entry.lsn).text or "") <= longest
            ):
                (self._fresh[entry.lsn],) = embed_records(self.model(), self._live, [entry])
        return [self._fresh[entry.lsn] for entry in entries if entry.lsn in self._fresh]
