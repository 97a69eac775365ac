"""Keeps the word index and the vectors in step with the log, a batch at a time."""

import os
import threading
import time
from contextlib import suppress

from atticd.engine import limits
from atticd.engine.base import locks, search_settings
from atticd.engine.base.errors import Locked, Refused
from atticd.engine.base.search_settings import INDEX_FOLDER, MODEL_OFF, NoModel, NotFetched, SearchSettings
from atticd.engine.follower import Follower
from atticd.engine.search.indexing.backlog import Backlog
from atticd.engine.search.indexing.cache_folder import CacheFolder
from atticd.engine.search.indexing.vector_updater import VectorUpdater
from atticd.engine.search.indexing.word_updater import WordUpdater
from atticd.engine.search.live import LiveRecords
from atticd.engine.search.vectors.model import Model
from atticd.engine.search.words.word_index import BrokenIndex


class Indexer:
    """A store has one at a time: a second waits a while for the first to close. Not for two threads at once."""

    def __init__(self, follower: Follower, settings: SearchSettings | None = None) -> None:
        self._settings = settings or SearchSettings.from_environment()
        self._disk = follower.segments.disk
        self._folder = self._disk.folder / INDEX_FOLDER
        self._lock: int | None = None
        self._live = LiveRecords(follower)
        self._words = WordUpdater(self._live, CacheFolder(self._folder, "words"))
        self._vectors = VectorUpdater(self._live, CacheFolder(self._folder, "vectors"))
        self._model: Model | None = None
        self._model_state = "off" if self._settings.model == MODEL_OFF else "waiting"
        self._fetch_at = 0.0

    def step(self, embed: bool = True) -> Backlog:
        """Does one batch. Forgotten text goes first, then words, then vectors."""
        erased_lsn = self.erase()
        problem = ""
        try:
            if self._words.pending():
                self._check_room()
                self._words.add_batch()
            words_are_near = self._words.pending() < limits.INDEX_BATCH_RECORDS // 10
            if embed and words_are_near and (embedder := self._embedder()):
                self._check_room()
                self._vectors.add_batch(embedder)
        except BrokenIndex:
            self._words.clear()
            problem = "the word index could not be written"
        except OSError as error:
            problem = f"cannot write in {self._folder}: {error.strerror}"
        except Refused as error:
            problem = str(error)
        embed_pending = 0 if self._model_state == "off" else len(self._vectors.missing())
        words_pending = self._words.pending()
        state = self._model_state
        busy = not problem and bool(words_pending or (embed_pending and state == "ready"))
        return Backlog(self._live.lsn, words_pending, embed_pending, state, problem, erased_lsn, busy)

    def catch_up(self) -> Backlog:
        """Does all there is to do. It does not wait for the model's download."""
        while (backlog := self.step()).busy:
            pass
        return backlog

    def erase(self) -> int:
        """Leaves nothing of what was forgotten in any cache. Returns the LSN up to which that holds."""
        self._take_lock()
        self._live.refresh()
        for updater in (self._words, self._vectors):
            try:
                updater.open()
                updater.erase()
            except (OSError, BrokenIndex, Refused):  # such as a full disk; a cache can always go whole
                updater.clear()
        return self._live.lsn

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _take_lock(self) -> None:
        if self._lock is not None and os.fstat(self._lock).st_nlink and self._folder.exists():
            return
        self.close()  # someone deleted the folder
        with suppress(OSError):  # with no folder there is nothing to erase, and adding will say why
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._lock = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY)
            try:
                locks.take(
                    self._lock, self._folder, limits.INDEX_LOCK_SECONDS_MAX, f"{self._folder} is locked"
                )
            except Locked:
                self.close()
                raise

    def _check_room(self) -> None:
        if self._disk.free_bytes() < limits.INDEX_FREE_BYTES_MIN:
            raise Refused("the disk is nearly full, so indexing waits")

    def _embedder(self) -> Model | None:
        """The model, if there is work for it. Starts its download if it is not on disk."""
        if self._model_state in ("off", "downloading"):
            return None
        if self._model is None and self._live.entries:
            try:
                self._model, self._model_state = Model(search_settings.locate(self._settings)), "ready"
            except NotFetched:
                if time.monotonic() >= self._fetch_at:
                    self._model_state = "downloading"
                    threading.Thread(target=self._fetch, name="atticd-model", daemon=True).start()
            except NoModel as error:
                self._model_state = f"unavailable: {error}"
        if self._model:
            self._vectors.require(self._model.fingerprint)
        return self._model

    def _fetch(self) -> None:
        try:
            search_settings.fetch()
            search_settings.locate(self._settings)
            self._model_state = "ready"
        except NoModel as error:
            self._fetch_at = time.monotonic() + limits.INDEX_RETRY_SECONDS
            self._model_state = f"unavailable: {error}"
