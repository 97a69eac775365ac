"""Runs the indexer while there is work for it, at the lowest priority, and reports its backlog."""

import asyncio
import logging
import shutil
import time
from collections.abc import Callable
from contextlib import suppress

from atticd.engine import limits as engine_limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.search_settings import INDEX_FOLDER, MODEL_OFF, SearchSettings, missing_runtime
from atticd.engine.search.indexing import hints
from atticd.engine.search.indexing.backlog import Backlog
from atticd.engine.store import Store
from atticd.server import limits
from atticd.server.children.search.messages import Erase, Step
from atticd.server.children.search.process import SearchProcess
from atticd.server.children.search.traffic import Traffic
from atticd.server.children.search.worker import LOWEST_PRIORITY
from atticd.server.service import Service

_ERASING_NICENESS = 5  # someone is waiting

logger = logging.getLogger("atticd")


class Indexing(Service):
    section = "search"

    def __init__(self, store: Store, commands_run: Callable[[], int]) -> None:
        self._traffic = Traffic(commands_run)
        self._catalog = store.memory.catalog
        self._store_folder = store.disk.folder
        self._folder = self._store_folder / INDEX_FOLDER
        self._process = SearchProcess(self._store_folder, LOWEST_PRIORITY)
        self._task: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()
        self._erasing = asyncio.Lock()
        self._erased_lsn = 0
        self._retry_at = 0.0
        self._commits = 0
        self._counted = (0, self._size())  # commits and records when the last step began
        self._model_off = SearchSettings.from_environment().model == MODEL_OFF
        self._missing_runtime = None if self._model_off else missing_runtime()
        saved = hints.load(self._folder, hints.BACKLOG, Backlog)
        unchanged = saved and saved.lsn == self._catalog.lsn and (saved.model == "off") == self._model_off
        self._backlog = saved if saved and unchanged else Backlog(0, self._size(), self._size(), "waiting")

    def start(self) -> None:
        self._task = asyncio.get_running_loop().create_task(self._run())
        if (
            self._size() or self._catalog.tombstone_lsn
        ):  # the caches may be damaged, or hold what was forgotten
            self._wanted.set()

    async def stop(self) -> None:
        await self._halt()
        if self._backlog.lsn:
            hints.save(self._folder, hints.BACKLOG, self._backlog)

    def memory_committed(self, lsn: int) -> None:
        self._commits += 1
        self._wanted.set()

    def compacted(self) -> None:
        if self._process.pid:  # it holds the replaced segments open
            self._wanted.set()

    def nudge(self) -> None:
        """A search found a cache missing or behind."""
        if time.monotonic() >= self._retry_at:
            self._wanted.set()

    async def erased(self, lsn: int) -> None:
        async with self._erasing:
            if lsn <= self._erased_lsn:
                return
            await self._halt()
            eraser = SearchProcess(self._store_folder, _ERASING_NICENESS)
            try:
                if any(self._folder.glob("*-*")):
                    try:
                        await eraser.ask(Erase(), int)
                    except Refused:
                        await asyncio.to_thread(shutil.rmtree, self._folder)
                self._erased_lsn = lsn
            finally:
                self.start()
                await eraser.stop()

    def info(self) -> dict[str, object]:
        backlog, (commits, size) = self._backlog, self._counted
        # An edit shows only as a commit, and not every commit is one.
        unseen = min(max(self._commits - commits, self._size() - size), max(self._size(), 1))
        model, _, model_error = backlog.model.partition(": ")
        if self._missing_runtime:
            model, model_error = "unavailable", self._missing_runtime
        return {
            "index_pending": backlog.index_pending + unseen,
            "embed_pending": 0
            if self._model_off or self._missing_runtime
            else backlog.embed_pending + unseen,
            "index_error": backlog.problem,
            "model": "off" if self._model_off else model,
            "model_error": model_error,
            "indexer_process_id": self._process.pid,
        }

    def _size(self) -> int:
        return len(self._catalog.notes) + len(self._catalog.keys)

    async def _halt(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self._process.stop()

    async def _run(self) -> None:
        while True:
            if self._process.pid and self._backlog.model != "downloading":
                # Not `wait_for`, which in Python 3.11 loses a cancellation that comes along with the event.
                with suppress(TimeoutError):
                    async with asyncio.timeout(limits.INDEXER_IDLE_SECONDS):
                        await self._wanted.wait()
                if not self._wanted.is_set():
                    await self._process.stop()
            if not self._process.pid:
                await self._wanted.wait()
            await asyncio.sleep(limits.INDEX_DELAY_SECONDS)  # so that a commit of the index is worth its cost
            while await self._step(self._traffic.allows_embedding()):
                pass

    async def _step(self, embed: bool) -> bool:
        """Returns whether to go on at once."""
        self._wanted.clear()
        counted, before = (self._commits, self._size()), self._backlog
        try:
            self._backlog, self._counted = await self._process.ask(Step(embed), Backlog), counted
            self._erased_lsn = max(self._erased_lsn, self._backlog.erased_lsn)
        except Refused as refusal:
            self._backlog = Backlog(0, before.index_pending, before.embed_pending, before.model, str(refusal))
        if embed:
            self._traffic.embedded()
        backlog = self._backlog
        if backlog.problem and not before.problem:  # once; twice is no accident
            self._wanted.set()
        trouble = backlog.problem or (backlog.model if backlog.model.startswith("unavailable") else "")
        if trouble and (backlog.problem, backlog.model) != (before.problem, before.model):
            logger.warning("search is limited: %s", trouble)
        self._retry_at = time.monotonic() + engine_limits.INDEX_RETRY_SECONDS if trouble else 0.0
        if not embed and backlog.embed_pending and not backlog.index_pending:
            await self._wait_for_a_turn_to_embed()
            return True
        return backlog.busy

    async def _wait_for_a_turn_to_embed(self) -> None:
        """New words to index end the wait too."""
        while True:
            await asyncio.sleep(limits.INDEX_DELAY_SECONDS)
            if self._wanted.is_set() or self._traffic.allows_embedding():
                return
