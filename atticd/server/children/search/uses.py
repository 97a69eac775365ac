"""Counts which records get used. The counts are hints: saved in batches, with no sync."""

import asyncio
from collections.abc import Awaitable, Callable, Container
from pathlib import Path

from atticd.engine.base.names import now_ms
from atticd.engine.search.indexing import hints
from atticd.engine.search.indexing.hints import Use


class Uses:
    def __init__(self, index_folder: Path, forgotten: Container[str]) -> None:
        self._forgotten = forgotten
        self._folder = index_folder
        self._unsaved: dict[str, Use] = {}
        self._saving = asyncio.Lock()

    def add(self, record_id: str) -> None:
        known = self._unsaved.get(record_id)
        self._unsaved[record_id] = Use(known.times + 1 if known else 1, now_ms())

    async def save(self, hand_over: Callable[[dict[str, Use]], Awaitable[bool]]) -> None:
        """Has the search process do it if there is one. That holds all the counts anyway, and the server need not."""
        async with self._saving:
            added, self._unsaved = self._unsaved, {}
            if added and not await hand_over(added):
                await asyncio.to_thread(hints.add_uses, self._folder, added, self._forgotten)
