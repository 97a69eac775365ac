"""Counts which records get used. The counts are hints: saved in batches, with no sync."""

import asyncio
from pathlib import Path

from atticd.engine.base.names import now_ms
from atticd.engine.search.indexing import hints
from atticd.engine.search.indexing.hints import Use


class Uses:
    def __init__(self, index_folder: Path) -> None:
        self._folder = index_folder
        self._unsaved: dict[str, Use] = {}
        self._saving = asyncio.Lock()

    def add(self, record_id: str) -> None:
        known = self._unsaved.get(record_id)
        self._unsaved[record_id] = Use(known.times + 1 if known else 1, now_ms())

    async def save(self) -> bool:
        """False if there was nothing new."""
        async with self._saving:
            added, self._unsaved = self._unsaved, {}
            if added:
                await asyncio.to_thread(self._add_to_file, added)
            return bool(added)

    def _add_to_file(self, added: dict[str, Use]) -> None:
        uses = hints.load_uses(self._folder)
        for record_id, (times, last_at) in added.items():
            uses[record_id] = Use(times + (uses[record_id].times if record_id in uses else 0), last_at)
        hints.save(self._folder, hints.USES, uses)
