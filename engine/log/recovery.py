"""Decides what the end of the log means after a stop, and makes it safe to write after.

What follows the last valid group          Meaning
-----------------------------------------  ------------------------------------------
less than the manifest says was durable    damage: refuse to start
a valid group, further on                  damage: refuse to start
other bytes that are not zero              a torn group, never acknowledged: cut it
zeros                                      the end
"""

from contextlib import closing
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from atticd.engine.base.errors import Damaged
from atticd.engine.disk import Disk
from atticd.engine.log import frames
from atticd.engine.log.group_reader import GroupReader
from atticd.engine.log.manifest import Manifest
from atticd.engine.log.segment import HEADER_BYTES, Segment

TORN_PREFIX = "torn-"


class TornTail(NamedTuple):
    segment: Segment
    offset: int
    data: bytes

    @property
    def kept_as(self) -> str:
        return f"{TORN_PREFIX}{self.segment.info.salt:016x}-{self.offset}-{xxh3_64_hexdigest(self.data)}"

    def __str__(self) -> str:
        return (
            f"cut an unfinished write of {len(self.data)} bytes at offset {self.offset} of "
            f"{self.segment.path}; its bytes are kept as {self.kept_as}"
        )


def find_torn_tails(reader: GroupReader, manifest: Manifest) -> list[TornTail]:
    """Looks past a reader that has read all it can. Raises Damaged, and changes nothing."""
    if reader.lsn < manifest.settled_lsn:
        raise reader.damage(f"records {reader.lsn + 1} to {manifest.settled_lsn} cannot be read")
    if reader.segment is None:
        return []
    tails = []
    places = [(reader.segment, reader.offset), *((later, HEADER_BYTES) for later in reader.later_segments())]
    for segment, offset in places:
        rest = segment.rest(offset)
        if not rest:
            continue
        # A group can end in zeros, so each one is read from the file, and not from `rest`.
        for start in range(0, len(rest), frames.SECTOR_BYTES):
            if frames.group_size(rest, start) and next(segment.groups(offset + start), None):
                raise Damaged(segment.path, offset, "a group cannot be read, and valid ones follow it")
        tails.append(TornTail(segment, offset, rest))
    return tails


def settle(disk: Disk, reader: GroupReader, tails: list[TornTail]) -> None:
    """Cuts the torn tails, and writes the last group again.

    After a failed sync the page cache can hold that group, marked clean, while the disk does not.
    """
    for tail in tails:
        disk.write_file(tail.kept_as, tail.data)
        disk.sync_folder()
        _overwrite(disk, tail.segment, tail.offset, bytes(len(tail.data)))
    if reader.segment and reader.offset > reader.last_offset:
        last_group = reader.segment.file.read(reader.last_offset, reader.offset - reader.last_offset)
        _overwrite(disk, reader.segment, reader.last_offset, last_group)


def _overwrite(disk: Disk, segment: Segment, offset: int, data: bytes) -> None:
    with closing(disk.edit(segment.info.name)) as file:
        file.write(offset, data)
        file.sync()
