"""Finds every record whose own checksum still holds, also inside a group or a pack whose checksum does not."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from zstandard import FRAME_HEADER, ZstdDecompressor, ZstdError, decompress

from atticd.engine import limits
from atticd.engine.log import frames
from atticd.engine.log.segment import Group
from atticd.engine.upkeep.files import Hole, SegmentFile

# The end of a record's header: the top of its LSN, its kind and its codec
_HEADER_END = re.compile(rb"(?=\0\0[\1\2][\0\1])")
_HEADER_END_AT = frames.RECORD_HEADER_BYTES - 4
_SIZE, _LSN = slice(8, 12), slice(12, 20)
_ANY_LSN = 1 << 48


class Found(NamedTuple):
    lsn: int
    kind: int
    payload: bytes


class Scar(NamedTuple):
    """A place where records may be missing."""

    path: str
    offset: int
    remnants: dict[int, bytes]  # by LSN, payloads that fail their checksum: evidence, never data


def records_in(file: SegmentFile, lsn_before: int = 0) -> Iterator[Found | Scar]:
    """Gives a file's records in order. What follows a log's last valid group may be a torn write."""
    hole: Hole | None = None
    for found in file.walk():
        if isinstance(found, Hole):
            hole = found
            continue
        if hole:
            yield from _in_hole(file, hole, lsn_before, found.first_lsn)
        yield from _in_group(found)
        hole, lsn_before = None, found.last_lsn
    if hole:
        yield from _in_hole(file, hole, lsn_before, _ANY_LSN)


def _in_group(group: Group) -> Iterator[Found]:
    for _, lsn, kind, codec, payload in group.records():
        plain = payload if codec == frames.PLAIN else decompress(payload)
        if kind == frames.PACK:
            for _, inner_lsn, inner_kind, _, inner in frames.split_records(plain, 0, len(plain)):
                yield Found(inner_lsn, inner_kind, inner)
        else:
            yield Found(lsn, kind, plain)


def _in_hole(file: SegmentFile, hole: Hole, lsn_before: int, lsn_after: int) -> Iterator[Found | Scar]:
    data = file.read(hole.offset, hole.end - hole.offset)
    # Every record of a snapshot has the same LSN.
    lsns = range(_ANY_LSN) if file.info.role == "snapshot" else range(lsn_before + 1, lsn_after)
    if file.info.role == "log":
        yield from _pick(data, lsns, file.path, hole.offset)
        return
    covered = 0
    while (start := data.find(FRAME_HEADER, covered)) >= 0:
        pack, end = _inflate(data, start)
        if not _is_framing(data, covered, start) or not pack:
            yield Scar(file.path, hole.offset + covered, {})
        yield from _pick(pack, lsns, file.path, hole.offset + start)
        covered = end
    if hole.end - hole.offset != frames.padded(covered) or any(data[covered:]):
        yield Scar(file.path, hole.offset + covered, {})


def _is_framing(data: bytes, start: int, end: int) -> bool:
    """Whether headers and padding account for all the bytes between two packs."""
    group = frames.padded(start)
    return (start > 0 and end == start + frames.RECORD_HEADER_BYTES) or (
        end == group + frames.GROUP_HEADER_BYTES + frames.RECORD_HEADER_BYTES and not any(data[start:group])
    )


def _inflate(data: bytes, start: int) -> tuple[bytes, int]:
    """What comes out of the frame at `start`, right or wrong, and where to look for the next."""
    inflater, plain = ZstdDecompressor().decompressobj(), bytearray()
    with suppress(ZstdError):
        for at in range(start, len(data), limits.PACK_BYTES_MAX):
            piece = data[at : at + limits.PACK_BYTES_MAX]
            plain += inflater.decompress(piece)
            if inflater.eof:
                return bytes(plain), at + len(piece) - len(inflater.unused_data)
    return bytes(plain), start + len(FRAME_HEADER)


def _pick(data: bytes, lsns: range, path: str, offset: int) -> Iterator[Found | Scar]:
    """A stored value could itself look like a record, so only LSNs that belong here count."""
    covered, position, remnants = 0, 0, dict[int, bytes]()
    while match := _HEADER_END.search(data, position + _HEADER_END_AT):
        start = match.start() - _HEADER_END_AT
        body, position = start + frames.RECORD_HEADER_BYTES, start + 1
        head = data[start:body]
        lsn = int.from_bytes(head[_LSN], "little")
        if lsn not in lsns:
            continue
        payload = data[body : body + int.from_bytes(head[_SIZE], "little")]
        plain = payload if head[-1] == frames.PLAIN else _inflate(payload, 0)[0]
        if frames.checked_record(data, start) is None:
            remnants[lsn] = plain  # the last, since a group's header can pass for its first record's
            continue
        if start > covered:
            yield Scar(path, offset, remnants)
        yield Found(lsn, head[-2], plain)
        covered, position, remnants = body + len(payload), body + len(payload), {}
    if covered < len(data):
        yield Scar(path, offset, remnants)
