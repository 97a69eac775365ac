"""The chats that are going on."""

import asyncio
import time
from pathlib import Path

from atticd.engine.memory.reader import MemoryReader
from atticd.server import limits
from atticd.server.recall.chats import Chat
from atticd.server.recall.ledger import Ledger


class ActiveChats:
    def __init__(self, store_folder: Path, memory: MemoryReader) -> None:
        self.ledger = Ledger(store_folder)
        self._memory = memory
        self._chats: dict[str, Chat] = {}  # the least recently active comes first
        self._swept_at = 0.0

    def get(self, id: str) -> Chat:
        chat = self._chats.pop(id, None) or self._opened(id)
        self._chats[id] = chat
        return chat

    def _opened(self, id: str) -> Chat:
        if len(self._chats) >= limits.CHATS_IN_MIND_MAX:
            del self._chats[next(iter(self._chats))]
        if time.time() - self._swept_at > limits.LEDGER_SWEEP_SECONDS:
            self._swept_at = time.time()
            asyncio.get_running_loop().run_in_executor(None, self.ledger.drop_old)
        return Chat(id, self.ledger, self._memory, self._chats)
