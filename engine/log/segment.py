"""One segment file, for reading."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import json

from atticd.engine.base.errors import Damaged
from atticd.engine.base.sizes import KIB, MIB
from atticd.engine.disk import BLOCK_BYTES, Disk
from atticd.engine.log import envelope, frames
from atticd.engine.log.manifest import SegmentInfo

HEADER_BYTES = BLOCK_BYTES
_MAGIC = b"ATTICSEG"
_FIRST_READ_BYTES = 8 * KIB  # a follower usually wants a group or two
_READ_BYTES_MAX = 1 * MIB


def header(info: SegmentInfo) -> bytes:
    return envelope.wrap(_MAGIC, json.encode({"role": info.role, "salt": info.salt})).ljust(
        HEADER_BYTES, b"\0"
    )


class Group(NamedTuple):
    offset: int  # in the file
    size: int  # without padding
    first_lsn: int
    last_lsn: int
    has_memory: bool
    data: bytes  # holds the group from `start`
    start: int

    @property
    def end(self) -> int:
        return self.offset + frames.padded(self.size)

    def records(self) -> list[tuple[int, int, int, int, bytes]]:
        return frames.split_records(self.data, self.start + frames.GROUP_HEADER_BYTES, self.start + self.size)

    def plain_effects(self) -> list[bytes]:
        return frames.plain_effects(self.data, self.start + frames.GROUP_HEADER_BYTES, self.start + self.size)


class Table:
    """Where each memory record or pack of a segment lies, in LSN order. A pack has its first LSN."""

    def __init__(self, lsns: bytes = b"", offsets: bytes = b"", sizes: bytes = b"") -> None:
        self.lsns = array("Q", lsns)
        self.offsets = array("Q", offsets)
        self.sizes = array("Q", sizes)

    def add(self, lsn: int, offset: int, size: int) -> None:
        self.lsns.append(lsn)
        self.offsets.append(offset)
        self.sizes.append(size)

    def dump(self) -> tuple[bytes, bytes, bytes]:
        return self.lsns.tobytes(), self.offsets.tobytes(), self.sizes.tobytes()


class Segment:
    def __init__(self, disk: Disk, info: SegmentInfo) -> None:
        self.info = info
        self.name = info.name
        self.path = disk.path(info.name)
        self.table = Table()
        try:
            self.file = disk.open(info.name)
        except FileNotFoundError:
            raise Damaged(self.path, 0, "the file is missing") from None
        try:
            self._check()
        except BaseException:
            self.file.close()
            raise

    def _check(self) -> None:
        found = envelope.unwrap(_MAGIC, self.file.read(0, HEADER_BYTES), self.path)
        if found != envelope.unwrap(_MAGIC, header(self.info), self.path):
            raise Damaged(self.path, 0, "it is not the segment that the manifest names")
        if (size := self.file.size()) < self.info.size:
            raise Damaged(self.path, size, f"the file ends there, but had {self.info.size} bytes")

    def groups(self, offset: int = HEADER_BYTES) -> Iterator[Group]:
        """The valid groups from `offset`, up to the first place that holds none."""
        salt, end = self.info.salt, self.info.size
        data, start, read_bytes = b"", 0, _FIRST_READ_BYTES
        while offset < end:
            if start >= len(data):
                data, start = self.file.read(offset, read_bytes), 0
                read_bytes = min(2 * read_bytes, _READ_BYTES_MAX)
            size = frames.group_size(data, start)
            if not size or offset + size > end:
                return
            if start + size > len(data):
                data, start = self.file.read(offset, frames.padded(size) + read_bytes), 0
            checked = frames.checked_group(data, start, salt, offset)
            if checked is None:
                return
            yield Group(offset, size, *checked, data, start)
            size = frames.padded(size)
            offset += size
            start += size

    def rest(self, offset: int) -> bytes:
        """The sectors from `offset` up to the last that is not all zeros."""
        data = self.file.read(offset, self.info.size - offset)
        if data.count(0) == len(data):  # much quicker than stripping
            return b""
        return data[: frames.padded(len(data.rstrip(b"\0")))]

    def all_groups(self) -> Iterator[Group]:
        """Gives the groups of a segment that compaction wrote, which is valid to its end or else damaged."""
        offset = HEADER_BYTES
        for group in self.groups():
            yield group
            offset = group.end
        if offset < self.info.size:
            raise Damaged(self.path, offset, "a group does not match its checksum")

    def build_table(self) -> None:
        for group in self.all_groups():
            for start, lsn, _, _, payload in group.records():
                self.table.add(
                    lsn, group.offset + start - group.start, frames.RECORD_HEADER_BYTES + len(payload)
                )
