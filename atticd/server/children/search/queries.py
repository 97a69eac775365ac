"""Hands queries to a process of their own, which rests and then ends when none come."""

import asyncio
import time
from collections.abc import Container, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from atticd.engine import limits as engine_limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.search_settings import INDEX_FOLDER
from atticd.engine.search.query import Query
from atticd.server import limits
from atticd.server.children.search import messages
from atticd.server.children.search.indexing import Indexing
from atticd.server.children.search.messages import Found, Request
from atticd.server.children.search.process import Ended, SearchProcess
from atticd.server.children.search.uses import Uses
from atticd.server.service import Service

T = TypeVar("T")

_USED_PLACES = 3  # a hit further down was most likely not read


class Queries(Service):
    """The process catches up with the log before each request, so it sees all that is durable by then."""

    section = "search"

    def __init__(self, folder: Path, indexing: Indexing, forgotten: Container[str]) -> None:
        self._indexing = indexing
        self._process = SearchProcess(folder)
        self._uses = Uses(folder / INDEX_FOLDER, forgotten)
        self._active_at = self._warm_until = 0.0
        self._tasks: set[asyncio.Task[object]] = set()
        self._resting: asyncio.Task[None] | None = None

    async def stop(self) -> None:
        for task in [*self._tasks, *([self._resting] if self._resting else [])]:
            task.cancel()
        await self._process.stop()
        await self._share_uses()

    def compacted(self) -> None:
        self._in_background(self._tell(messages.Refresh()))

    def keep_warm(self) -> None:
        """Loads the model if it is not there, and keeps it: a chat's prompts come minutes apart, and cannot wait."""
        now = time.monotonic()
        if now >= self._warm_until:
            self._in_background(self._warm_up())
        self._warm_until = now + limits.CHAT_ACTIVE_SECONDS

    async def erased(self, lsn: int) -> None:
        await self._tell(messages.Refresh())

    def info(self) -> dict[str, object]:
        return {"searcher_process_id": self._process.pid}

    async def find(self, query: Query, touch: bool = True) -> Found:
        seconds = engine_limits.SEARCH_SECONDS_MAX if query.patient else limits.SIDE_SEARCH_SECONDS_MAX
        found = await self._find(messages.Find(query, time.monotonic() + seconds), query.patient)
        if touch and not query.offset and query.order == "best":
            for record_id in found.ids[:_USED_PLACES]:
                self._uses.add(record_id)
        return found

    async def related(self, note_id: str, count: int, close: bool) -> Found:
        seconds = limits.SIDE_SEARCH_SECONDS_MAX if close else engine_limits.SEARCH_SECONDS_MAX
        return await self._find(messages.Relate(note_id, count, close, time.monotonic() + seconds), not close)

    async def complete(self, start: str, spaces: tuple[str, ...]) -> str | None:
        return await self._ask(messages.Complete(start, spaces), str) or None

    async def tidy_plan(self, space: str, days: int, importance: int) -> bytes:
        await self._share_uses()
        return await self._ask(messages.PlanTidying(space, days, importance), bytes)

    async def undo_plan(self, space: str) -> bytes:
        return await self._ask(messages.PlanUndoing(space), bytes)

    def used(self, record_id: str) -> None:
        self._uses.add(record_id)
        if self._resting is None:
            self._note_activity()

    async def _find(self, request: Request, patient: bool) -> Found:
        try:
            async with asyncio.timeout(None if patient else limits.SIDE_SEARCH_SECONDS_MAX):
                found = await self._ask(request, Found)
        except TimeoutError:
            raise Refused("search is busy; try again shortly") from None
        if found.behind:
            self._indexing.nudge()
        return found

    async def _ask(self, request: Request, shape: type[T]) -> T:
        self._note_activity()
        try:
            return await self._process.ask(request, shape, limits.SEARCHER_SILENCE_SECONDS_MAX)
        except Ended:
            return await self._process.ask(request, shape, limits.SEARCHER_SILENCE_SECONDS_MAX)
        finally:
            self._note_activity()

    async def _tell(self, request: Request) -> bool:
        """Sends what only a running process needs to hear, and says whether one did."""
        if self._process.pid:
            with suppress(Refused):  # the next query meets the same trouble, and reports it
                return await self._process.ask(request, bool, limits.SEARCHER_SILENCE_SECONDS_MAX)
        return False

    async def _warm_up(self) -> None:
        with suppress(Refused):  # likewise
            await self._ask(messages.WarmUp(), bool)

    def _in_background(self, work: Coroutine[None, None, object]) -> None:
        self._tasks.add(task := asyncio.get_running_loop().create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _share_uses(self) -> None:
        await self._uses.save(lambda added: self._tell(messages.AddUses(added)))

    def _note_activity(self) -> None:
        self._active_at = time.monotonic()
        if self._resting is None:
            self._resting = asyncio.get_running_loop().create_task(self._rest())

    @property
    def _needed_until(self) -> float:
        return max(self._active_at, self._warm_until)

    async def _rest(self) -> None:
        """Has an idle process give back the model's memory, and much later ends it."""
        rested_at = None
        while (idle := time.monotonic() - self._needed_until) < limits.SEARCHER_IDLE_SECONDS:
            if idle >= limits.MODEL_IDLE_SECONDS and rested_at != self._needed_until:
                rested_at = self._needed_until
                await self._tell(messages.Refresh(rest=True))
            await asyncio.sleep(limits.MODEL_IDLE_SECONDS - idle % limits.MODEL_IDLE_SECONDS)
            await self._share_uses()
        self._resting = None
        await self._process.stop()
