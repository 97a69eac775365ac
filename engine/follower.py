"""A read-only view of a store's memory, from any process, whether or not a writer is running."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from atticd.engine.disk import Disk, File
from atticd.engine.errors import Damaged, NotFound
from atticd.engine.log import beacon, manifest
from atticd.engine.log.manifest import Manifest
from atticd.engine.memory.reader import MemoryReader
from atticd.engine.memory.records import MemoryRecord
from atticd.engine.replay import Replay

T = TypeVar("T")


class Follower:
    """Not for two threads at once. It holds replaced segments open until its next `refresh`."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._beacon: File | None = None
        self._seen: bytes | None = None  # the last valid beacon that was acted on
        self._replay = self._with_manifest(lambda current: Replay(disk, current))
        self.segments = self._replay.segments
        self.memory = MemoryReader(self.segments, self._replay.catalog)
        try:
            self._read_all()
        except BaseException:
            self.close()
            raise

    @property
    def lsn(self) -> int:
        """Every memory record up to here is applied."""
        return self._replay.cursor.lsn

    def refresh(self) -> bool:
        """Catches up with every acknowledged write. False if there surely was nothing new."""
        seen = self._read_beacon()
        if seen == self._seen:
            return False
        published = beacon.decode(seen)
        if published is None or published[1] != self.segments.manifest.generation:
            self._with_manifest(self._replay.adopt)
        if published is None:
            self._read_all()
        else:
            self._read_to(max(published[0], self.segments.manifest.settled_lsn))
        self._seen = seen if published else None
        return True

    def changes(self, after_lsn: int) -> Iterator[tuple[int, MemoryRecord]]:
        return self.memory.changes(after_lsn)

    def close(self) -> None:
        self.segments.close()
        if self._beacon:
            self._beacon.close()
            self._beacon = None

    def _read_to(self, lsn: int) -> None:
        self._replay.read_log(lsn)
        if self.lsn < lsn:
            raise self._replay.cursor.damage(f"records {self.lsn + 1} to {lsn} cannot be read")

    def _read_all(self) -> None:
        """After a power cut the beacon is behind, so read every valid group, and make the last durable."""
        self._read_to(self.segments.manifest.settled_lsn)
        self._replay.read_log()
        if segment := self._replay.cursor.segment:
            with suppress(OSError):  # a read-only file system has nothing unsynced
                segment.file.sync()

    def _read_beacon(self) -> bytes:
        if self._beacon is None:
            try:
                self._beacon = self._disk.open(beacon.NAME)
            except FileNotFoundError:
                return b""
        return self._beacon.read(0, beacon.SIZE)

    def _with_manifest(self, use: Callable[[Manifest], T]) -> T:
        """Tries again when compaction removes a segment between our reading its name and opening it."""
        current = manifest.load(self._disk)
        while True:
            if current is None:
                raise NotFound(f"there is no store in {self._disk.folder}")
            try:
                return use(current)
            except Damaged:
                tried, current = current, manifest.load(self._disk)
                if current == tried:
                    raise
