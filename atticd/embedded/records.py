"""Records in the form that is quickest to make a dict of: MessagePack, which has no escapes to undo."""

from collections.abc import Callable
from typing import Any

from msgspec import msgpack

from atticd.client import Record
from atticd.engine import limits
from atticd.engine.memory.cache import SealedCache
from atticd.engine.memory.reader import MemoryReader
from atticd.engine.memory.records import Fact, Note

decode: Callable[[Any], Record] = msgpack.Decoder().decode  # a new dict each time, for the caller to change


class RecordCache:
    def __init__(self, memory: MemoryReader) -> None:
        self.memory = memory
        self.cache = SealedCache(limits.FACT_CACHE_BYTES_MAX, self._load)  # by LSN
        self._tell_reader, memory.catalog.on_change = memory.catalog.on_change, self._changed

    def _load(self, lsn: int) -> bytes:
        record = self.memory.record(lsn)
        assert isinstance(record, Note | Fact)
        return msgpack.encode(self.memory.view(record))

    def _changed(self, key: str | None) -> None:
        if key is None:  # something was forgotten, or a space has a new name
            self.cache.clear()
        self._tell_reader(key)
