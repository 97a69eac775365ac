"""Reads records by LSN, through the one cache of them."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

from atticd.engine import limits
from atticd.engine.disk import BLOCK_BYTES
from atticd.engine.log.segments import Segments
from atticd.engine.memory.cache import RecordCache
from atticd.engine.memory.catalog import Catalog
from atticd.engine.memory.records import Fact, MemoryRecord, Note, Tombstone, decode
from atticd.engine.memory.views import encode, view

# The high bits of a key in the cache say in which form it holds the record. The rest are its LSN.
_JSON = 0  # as commands return it
_PAYLOAD = 1 << 61  # as in the log
_TEXT = 1 << 62  # a fact's key and current text, found by the key's hash, which spares the catalog
_END_OF_KEY = b"\xff"  # no UTF-8 has this byte


class RecordReader:
    def __init__(self, segments: Segments, catalog: Catalog) -> None:
        self.catalog = catalog
        self.cache = RecordCache(limits.RECORD_CACHE_BYTES_MAX)
        self._segments = segments

    def record(self, lsn: int) -> MemoryRecord:
        """It is not kept, so that a scan of all records evicts none."""
        record: MemoryRecord = decode(self.cache.get(_key(lsn, _PAYLOAD)) or self._segments.read(lsn))
        return record

    def note_at(self, lsn: int) -> Note:
        record = self.record(lsn)
        assert isinstance(record, Note)
        return record

    def fact_at(self, lsn: int) -> Fact:
        record = self.record(lsn)
        assert isinstance(record, Fact)
        return record

    def revision_at(self, lsn: int) -> Note | Fact:
        record = self.record(lsn)
        assert isinstance(record, (Note, Fact))
        return record

    def view(self, record: Note | Fact | Tombstone) -> dict[str, Any]:
        return view(record, self.catalog.spaces[record.space].name)

    def view_at(self, lsn: int) -> Any:
        """A note's or fact's revision, as a new dict that the caller may change."""
        payload = self.cache.get(_key(lsn, _PAYLOAD))
        if payload is None:
            payload = self._segments.read(lsn)
            self.keep_payload(lsn, payload)
        record = decode(payload)
        assert isinstance(record, (Note, Fact))
        return self.view(record)

    def json(self, lsn: int) -> bytes:
        """A note's or fact's revision, as commands return it."""
        return self.cache.get(_key(lsn, _JSON)) or self._load_json(lsn)

    def json_start(self, lsns: Iterable[int]) -> list[bytes]:
        """The first of these records: all of them, unless that is more than one step's work."""
        keys = lsns if isinstance(lsns, array) else array("Q", lsns)
        found: list[Any] = self.cache.get_all(keys)
        room = limits.STEP_READ_BYTES
        for index in range(len(found)):
            if found[index] is None:
                found[index] = self.json(keys[index])
                room -= BLOCK_BYTES
            room -= len(found[index])
            if room < 0:
                return found[:index]
        return found

    def newest_lsns(self, space_name: str, count: int) -> Sequence[int]:
        """Those of a space's notes, newest first."""
        space = self.catalog.spaces_by_name.get(space_name)
        timelines = None if space is None else self.catalog.timelines.get(space.id)
        return () if timelines is None else timelines.lsns[: -count - 1 : -1]

    def fact_text(self, key: bytes) -> bytes | None:
        """Both are in UTF-8, which spares the commonest read two conversions."""
        kept, size = self.cache.get(_text_key(key)), len(key)
        if kept is not None and len(kept) > size:
            raw = kept  # compiled, this is a pointer, which slices faster
            if raw[size : size + 1] == _END_OF_KEY and kept.startswith(key):
                return raw[size + 1 : len(kept)]
        entry = self.catalog.fact(key.decode())
        if entry is None or not entry.live:
            return None
        text = (self.fact_at(entry.lsn).text or "").encode()
        self.keep_fact_text(key, text)
        return text

    def keep_payload(self, lsn: int, payload: bytes) -> None:
        self.cache.put(_key(lsn, _PAYLOAD), payload)

    def keep_fact_text(self, key: bytes, text: bytes) -> None:
        self.cache.put(_text_key(key), _END_OF_KEY.join((key, text)))

    def drop_fact_text(self, key: bytes) -> None:
        self.cache.discard(_text_key(key))

    def _load_json(self, lsn: int) -> bytes:
        encoded = encode(self.view(self.revision_at(lsn)))
        self.cache.discard(_key(lsn, _PAYLOAD))
        self.cache.put(_key(lsn, _JSON), encoded)
        return encoded


def _key(number: int, form: int) -> int:
    return form | number


def _text_key(key: bytes) -> int:
    # Python's hash is keyed, so no client can choose keys that collide.
    return _key(hash(key) & _PAYLOAD - 1, _TEXT)
