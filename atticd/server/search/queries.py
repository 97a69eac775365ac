"""Hands queries to a process of their own, and counts which records get used."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.search import hints
from atticd.engine.search.query import Query
from atticd.engine.search.settings import INDEX_FOLDER
from atticd.server.search.indexing import Indexing
from atticd.server.search.messages import Find, Found, Refresh, Request
from atticd.server.search.process import Ended, SearchProcess
from atticd.server.service import Service

if TYPE_CHECKING:
    from atticd.server.server import Server

T = TypeVar("T")

_USED_PLACES = 3  # a hit further down was most likely not read


class Queries(Service):
    section = "search"

    def __init__(self, server: "Server") -> None:
        super().__init__(server)
        self._folder = server.store.disk.folder / INDEX_FOLDER
        self._process = SearchProcess(server.store.disk.folder)
        self._uses: Counter[str] = Counter()  # not yet saved
        self._saving = asyncio.Lock()
        self._active_at = 0.0
        self._tasks: set[asyncio.Task[None]] = set()
        self._resting: asyncio.Task[None] | None = None

    async def stop(self) -> None:
        for task in [*self._tasks, *([self._resting] if self._resting else [])]:
            task.cancel()
        await self._process.stop()
        await self.save_uses()

    def compacted(self) -> None:
        self._tasks.add(task := asyncio.get_running_loop().create_task(self._refresh()))
        task.add_done_callback(self._tasks.discard)

    async def erased(self, lsn: int) -> None:
        await self._refresh()

    def info(self) -> dict[str, object]:
        return {"searcher_process_id": self._process.pid}

    async def find(self, query: Query, touch: bool = True) -> Found:
        """The process catches up with the log first, so it sees all that is durable now."""
        found = await self.ask(Find(query, time.monotonic() + limits.SEARCH_SECONDS_MAX), Found)
        if found.behind:
            self.server.service(Indexing).nudge()
        if touch and not query.offset and query.order == "best":
            self._uses.update(found.ids[:_USED_PLACES])
        return found

    async def ask(self, request: Request, shape: type[T]) -> T:
        self._note_activity()
        try:
            return await self._process.ask(request, shape, limits.SEARCHER_SILENCE_SECONDS_MAX)
        except Ended:
            return await self._process.ask(request, shape, limits.SEARCHER_SILENCE_SECONDS_MAX)
        finally:
            self._note_activity()

    def used(self, record_id: str) -> None:
        self._uses[record_id] += 1
        if self._resting is None:
            self._note_activity()

    async def save_uses(self) -> None:
        async with self._saving:
            added, self._uses = self._uses, Counter()
            if added:
                await asyncio.to_thread(self._add_uses, added)

    def _add_uses(self, added: Counter[str]) -> None:
        added.update(hints.load_uses(self._folder))
        hints.save(self._folder, hints.USES, dict(added))

    def _note_activity(self) -> None:
        self._active_at = time.monotonic()
        if self._resting is None:
            self._resting = asyncio.get_running_loop().create_task(self._rest())

    async def _rest(self) -> None:
        """After a while the model's memory goes back, and much later the process ends."""
        rested_at = None
        while (idle := time.monotonic() - self._active_at) < limits.SEARCHER_IDLE_SECONDS:
            if idle >= limits.MODEL_IDLE_SECONDS and rested_at != self._active_at:
                rested_at = self._active_at
                await self.save_uses()
                await self._refresh(rest=True)
            await asyncio.sleep(limits.MODEL_IDLE_SECONDS - idle % limits.MODEL_IDLE_SECONDS)
        self._resting = None
        await self._process.stop()
        await self.save_uses()

    async def _refresh(self, rest: bool = False) -> None:
        if self._process.pid:
            with suppress(Refused):  # the next query meets the same trouble, and reports it
                await self._process.ask(Refresh(rest), bool, limits.SEARCHER_SILENCE_SECONDS_MAX)
