"""Appends records to the log and commits them in groups.

A caller appends first and changes its own state after, so a refusal leaves nothing half done.
"""

import errno
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace
from zstandard import ZstdCompressor

from atticd.engine import limits
from atticd.engine.base.errors import DiskFull, ReadOnly, Refused, StoreGone, SyncFailed
from atticd.engine.disk import File, is_full
from atticd.engine.log import durable_mark, manifest
from atticd.engine.log.disk_space import DiskSpace
from atticd.engine.log.frames import (
    KEYS,
    MEMORY,
    PLAIN,
    RECORD_HEADER_BYTES,
    SECTOR_BYTES,
    ZSTD,
    close_group,
    new_group,
    put_record,
)
from atticd.engine.log.manifest import SegmentInfo
from atticd.engine.log.segment import HEADER_BYTES, Segment
from atticd.engine.log.segments import Segments, Tables

_RECORD_HEADER_BYTES, _KEYS, _PLAIN = RECORD_HEADER_BYTES, KEYS, PLAIN  # compiled, these need no look-up


class ClosedGroup:
    """Waits to be written."""

    def __init__(
        self,
        segment: Segment,
        offset: int,
        data: bytearray,
        last_lsn: int,
        memory: list[tuple[int, int, int]],
    ) -> None:
        self.segment = segment
        self.offset = offset
        self.data = data
        self.last_lsn = last_lsn
        self.memory = memory  # the LSN, start and size of each memory record


class LogWriter:
    def __init__(self, segments: Segments, disk_space: DiskSpace, lsn: int, offset: int) -> None:
        """`offset` is where the last log segment's zeros begin."""
        self.segments = segments
        self.disk_space = disk_space
        self.lsn = lsn
        self.durable_lsn = lsn
        self.memory_lsn = 0  # of the last memory record appended
        self.read_only: str | None = None  # why
        self.failure: SyncFailed | None = None
        self.starved = False  # the last try for more room found the disk full
        self.on_starved: Callable[[], None] = lambda: None
        self.resume: Callable[[], None] | None = None  # tries again a start that a full disk stopped
        self.syncs = 0
        self._disk = segments.disk
        self._compress = ZstdCompressor(level=1).compress
        self._closed: deque[ClosedGroup] = deque()
        self._group_bytes_max = limits.GROUP_BYTES_MAX
        self._mark: File | None = None
        self._file: File | None = None
        self._file_segment: Segment | None = None
        # The open group, and where it will go
        self._buffer = new_group()
        self._memory: list[tuple[int, int, int]] = []
        self._first_lsn = lsn + 1
        self._offset = offset
        self._room = 0  # for ordinary writes; those that free space may also use the headroom

    def start(self) -> None:
        """Opens the log for writes. After an OSError it can be tried again."""
        self._mark = self._mark or self._disk.edit(durable_mark.NAME)
        self._write_mark()
        self.read_only = self.resume = None
        self._measure_room()
        self.disk_space.prepare(self.segments.manifest)

    def close(self) -> None:
        for file in (self._file, self._mark):
            if file:
                file.close()
        self._file = self._file_segment = self._mark = self.resume = None
        self.read_only = "the store is closed"
        self._room = 0

    # Appending

    def reserve(self, size: int, records: int = 1, freeing: bool = False) -> None:
        """Makes room, so that this many records with `size` bytes of payload in all cannot be refused."""
        size += records * RECORD_HEADER_BYTES
        if size > self._room:
            self._make_room(size, freeing)

    def append_effect(self, payload: bytes, freeing: bool = False) -> None:
        size = _RECORD_HEADER_BYTES + len(payload)
        if size > self._room:
            self._make_room(size, freeing)
        self._room -= size
        self.lsn += 1
        put_record(self._buffer, self.lsn, _KEYS, _PLAIN, payload)

    def append_memory(self, payload: bytes, freeing: bool = False) -> int:
        stored, codec = payload, PLAIN
        if len(payload) >= limits.COMPRESS_BYTES_MIN:
            compressed = self._compress(payload)
            if len(compressed) < len(payload):
                stored, codec = compressed, ZSTD
        size = _RECORD_HEADER_BYTES + len(stored)
        if size > self._room:
            self._make_room(size, freeing)
        self._room -= size
        self.lsn += 1
        self.memory_lsn = self.lsn
        self._memory.append((self.lsn, len(self._buffer), size))
        self.segments.unwritten[self.lsn] = payload
        put_record(self._buffer, self.lsn, MEMORY, codec, stored)
        return self.lsn

    def end_command(self) -> None:
        """Closes the group if it is full. Only here, and when a commit starts, can a group end."""
        if len(self._buffer) >= self._group_bytes_max:
            self._close_group()

    # Committing: take a group, write it (on any thread), finish it, and only then take the next

    def commit(self) -> None:
        while (group := self.take()) is not None:
            self.write(group)
            self.finish(group)

    def take(self) -> ClosedGroup | None:
        if self.failure is not None:
            raise self.failure
        if not self._closed:
            self._close_group()
        return self._closed.popleft() if self._closed else None

    def write(self, group: ClosedGroup) -> None:
        try:
            file = self._file
            if file is None or group.segment is not self._file_segment:
                file = self._switch_file(group.segment)
            try:
                file.write(group.offset, group.data)
            except OSError as error:
                if not is_full(error):
                    raise
                # A copy-on-write file system needs new space even to overwrite zeros.
                self.starved = True
                self.disk_space.release_reserve()
                file.write(group.offset, group.data)
            file.sync()
            self._disk.check_in_place(group.segment.name, file)  # a deleted file takes writes as before
        except Exception as error:  # whatever it was, a later group would follow a hole
            raise self._fail(f"could not write {group.segment.path}", error) from error

    def finish(self, group: ClosedGroup) -> None:
        self.durable_lsn = group.last_lsn
        self.syncs += 1
        if self.starved:
            self._room = min(self._room, 0)
            self.disk_space.retake_reserve(self.segments.manifest)
        if group.memory:
            table, unwritten = group.segment.table, self.segments.unwritten
            for lsn, start, size in group.memory:
                table.add(lsn, group.offset + start, size)
                del unwritten[lsn]
            self._publish()

    # Segments and the manifest

    def roll(self) -> None:
        """Between two commands: all that is appended from now on goes in a segment of its own."""
        self._close_group()
        if self._offset > HEADER_BYTES:
            try:
                self._advance(0)
            except DiskFull:
                self._advance_into_reserve(self.disk_space.take_from_reserve, 0)

    def log_bytes(self) -> int:
        return sum(log.info.size for log in self.segments.logs[:-1]) + self._offset

    def swap_manifest(self, tables: Tables, freeing: bool = False, **changes: Any) -> None:
        self.check_writable()
        current = self.segments.manifest
        changed = replace(current, generation=current.generation + 1, settled_lsn=self.durable_lsn, **changes)
        try:
            if freeing:
                self.disk_space.insist(lambda: manifest.save(self._disk, changed))
            else:
                manifest.save(self._disk, changed)
        except OSError as error:
            raise self._refusal(error) from error
        except SyncFailed as failure:
            self.failure, self._room = failure, 0
            raise
        try:
            self.segments.adopt(changed, tables)
        except (OSError, Refused) as error:
            raise self._fail("could not open a new segment", error) from error
        self._publish()
        # An open file keeps its room on the disk. While a group is in flight, the next write closes it.
        if self._file and self.lsn == self.durable_lsn and self._file_segment not in self.segments.logs:
            file, self._file = self._file, None
            file.close()

    def _make_room(self, size: int, freeing: bool) -> None:
        self.check_writable()
        if size <= self._room or (freeing and self.starved and size <= self._room_left()):
            return
        if len(self._buffer) + size > limits.COMMAND_LOG_BYTES_MAX:
            raise Refused(f"one command or transaction writes at most {limits.COMMAND_LOG_BYTES_MAX} bytes")
        try:
            self._advance(size)
        except DiskFull:
            if not freeing:
                raise
            if size > self._room_left():
                self._advance_into_reserve(self.disk_space.borrow, size)

    def _advance(self, size: int) -> None:
        self._move_to(lambda needed: self.disk_space.take(self.segments.manifest, needed), size, False)
        self.starved = False
        self._measure_room()
        self.disk_space.prepare(self.segments.manifest)

    def _advance_into_reserve(self, take: Callable[[int], SegmentInfo], size: int) -> None:
        self._move_to(take, size, True)
        self._room = 0

    def _move_to(self, take: Callable[[int], SegmentInfo], size: int, freeing: bool) -> None:
        """Moves the whole open group to a new segment, so that no command is split."""
        # Doubling keeps a huge transaction, whose group cannot end, from moving at each of its records.
        size += max(len(self._buffer) - self._group_bytes_max, 0)
        try:
            info = take(len(self._buffer) + size + SECTOR_BYTES + limits.LOG_HEADROOM_BYTES)
        except OSError as error:
            raise self._refusal(error) from error
        try:
            self.swap_manifest({}, freeing, logs=(*self.segments.manifest.logs, info))
        except Refused:
            with suppress(OSError):
                self._disk.remove(info.name)
            raise
        self._offset = HEADER_BYTES

    def _room_left(self) -> int:
        logs = self.segments.logs
        return logs[-1].info.size - self._offset - len(self._buffer) if logs else 0

    def _measure_room(self) -> None:
        self._room = self._room_left() - limits.LOG_HEADROOM_BYTES

    def _close_group(self) -> None:
        if self._first_lsn > self.lsn:
            return
        segment, data = self.segments.logs[-1], self._buffer
        size = len(data)
        close_group(data, self._first_lsn, self.lsn, bool(self._memory), segment.info.salt, self._offset)
        self._closed.append(ClosedGroup(segment, self._offset, data, self.lsn, self._memory))
        self._offset += len(data)
        self._buffer, self._memory, self._first_lsn = new_group(), [], self.lsn + 1
        self._room -= len(data) - size + len(self._buffer)

    def _switch_file(self, segment: Segment) -> File:
        previous, self._file = self._file, None
        if previous:
            previous.close()
        self._disk.check_in_place(segment.name)  # or opening it would make a new one
        self._file, self._file_segment = self._disk.appender(segment.info.name), segment
        return self._file

    def _publish(self) -> None:
        try:
            try:
                self._write_mark()
            except OSError as error:
                if not is_full(error):
                    raise
                self.starved = True  # on a copy-on-write file system, as in `write`
                self.disk_space.insist(self._write_mark)
        except OSError as error:
            raise self._fail("could not publish the durable position", error) from error

    def _write_mark(self) -> None:
        assert self._mark is not None
        self._mark.write(0, durable_mark.encode(self.durable_lsn, self.segments.manifest.generation))

    def check_writable(self) -> None:
        if self.failure is not None:
            raise self.failure
        if self.resume:
            self.resume()
        if self.read_only:
            raise ReadOnly(f"the store is read-only: {self.read_only}")

    def _refusal(self, error: OSError) -> Exception:
        if is_full(error):
            self.starved, self._room = True, 0  # so the next write looks whether there is room again
            self.on_starved()
            return DiskFull()
        if error.errno == errno.EIO:
            return self._fail(f"could not write in {self._disk.folder}", error)
        return Refused(f"could not write in {self._disk.folder}: {error.strerror}")

    def _fail(self, what: str, error: Exception) -> SyncFailed:
        failure = error if isinstance(error, StoreGone) else SyncFailed(f"{what}: {error}")
        self.failure, self._room = failure, 0
        return failure
