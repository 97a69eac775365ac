"""Rebuilds state from the segments. The writer, followers and compaction all start from here."""

from collections.abc import Callable

from msgspec import DecodeError

from atticd.engine import checkpoint
from atticd.engine.base.errors import UnknownFormat
from atticd.engine.disk import Disk
from atticd.engine.log import frames
from atticd.engine.log.group_reader import GroupReader
from atticd.engine.log.manifest import Manifest
from atticd.engine.log.segments import Segments
from atticd.engine.memory import records
from atticd.engine.memory.catalog import Catalog


class Replay:
    def __init__(self, disk: Disk, manifest: Manifest) -> None:
        saved = checkpoint.load(disk, manifest)
        self.from_checkpoint = saved is not None
        self.catalog, tables = saved or (Catalog(), {})
        self.segments = Segments(disk, manifest, tables)
        try:
            self._read_archives()
        except BaseException:
            self.segments.close()
            raise

    def adopt(self, manifest: Manifest) -> None:
        """Moves to a newer manifest, which may have folded away the log that was being read."""
        self.segments.adopt(manifest, {})
        if self.reader.segment not in self.segments.logs:
            self._read_archives()

    def read_log(
        self, until_lsn: int | None = None, on_effects: Callable[[list[bytes]], None] | None = None
    ) -> None:
        """Applies the log's memory records, and hands its keyspace effects to `on_effects`, some at a time."""
        for segment, group in self.reader.groups(until_lsn):
            if not group.has_memory:
                if on_effects is None:
                    continue
                if effects := group.plain_effects():
                    on_effects(effects)
                    continue
            for start, lsn, kind, codec, payload in group.records():
                if kind == frames.KEYS:
                    if on_effects is not None:
                        on_effects([self.segments.decode(codec, payload)])
                elif kind == frames.MEMORY:
                    if lsn > self.catalog.lsn:
                        self._apply(lsn, self.segments.decode(codec, payload))
                    offset = group.offset + start - group.start
                    segment.table.add(lsn, offset, frames.RECORD_HEADER_BYTES + len(payload))
                else:
                    raise UnknownFormat(f"record {lsn} is of a kind that this atticd does not know")

    def _read_archives(self) -> None:
        folded_lsn = self.segments.manifest.folded_lsn
        if self.catalog.lsn < folded_lsn:
            for lsn, payload in self.segments.memory_after(self.catalog.lsn):
                self._apply(lsn, payload)
            self.catalog.lsn = max(self.catalog.lsn, folded_lsn)
        self.reader = GroupReader(self.segments)

    def _apply(self, lsn: int, payload: bytes) -> None:
        try:
            record = records.decode(payload)
        except DecodeError as error:
            raise UnknownFormat(
                f"record {lsn} is of a form that this atticd does not know: {error}"
            ) from None
        self.catalog.apply(lsn, record)
