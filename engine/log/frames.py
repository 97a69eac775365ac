"""How records and groups are laid out in bytes. docs/format.md specifies both."""

from struct import Struct

from xxhash import xxh3_64_intdigest

from atticd.engine.base import raw

SECTOR_BYTES = 512

# What a record holds
KEYS = 1  # an effect on the Redis keyspace
MEMORY = 2  # one of memory/records.py
PACK = 3  # other records, compressed together by compaction

# How its payload is stored
PLAIN = 0
ZSTD = 1

_RECORD = Struct("<QIQBB")  # checksum, payload size, LSN, kind, codec
_GROUP = Struct("<QIQQ?")  # checksum, body size, first LSN, last LSN, holds memory records
_CHECKSUM = Struct("<Q")
RECORD_HEADER_BYTES = _RECORD_HEADER_BYTES = _RECORD.size
GROUP_HEADER_BYTES = _GROUP.size

_digest = xxh3_64_intdigest  # compiled, this name needs no look-up
_unpack_record = _RECORD.unpack_from


def record_checksum(lsn: int, kind: int, codec: int, payload: bytes) -> int:
    # The seed covers the header, so that it need not be joined to the payload first.
    return _digest(payload, lsn << 16 | kind << 8 | codec)


def put_record(buffer: bytearray, lsn: int, kind: int, codec: int, payload: bytes) -> None:
    checksum = record_checksum(lsn, kind, codec, payload)
    at = raw.extend(buffer, _RECORD_HEADER_BYTES + len(payload))
    raw.store64(buffer, at, checksum)
    raw.store32(buffer, at + 8, len(payload))
    raw.store64(buffer, at + 12, lsn)
    buffer[at + 20], buffer[at + 21] = kind, codec
    raw.put(buffer, at + _RECORD_HEADER_BYTES, payload)


def checked_record(data: bytes, start: int) -> tuple[int, int, int, bytes] | None:
    """The LSN, kind, codec and payload of the record at `start`, if it is whole and right."""
    body = start + RECORD_HEADER_BYTES
    if body > len(data):
        return None
    checksum, size, lsn, kind, codec = _unpack_record(data, start)
    if body + size > len(data) or lsn >> 48:
        return None
    payload = data[body : body + size]
    return (lsn, kind, codec, payload) if checksum == record_checksum(lsn, kind, codec, payload) else None


def split_records(data: bytes, start: int, end: int) -> list[tuple[int, int, int, int, bytes]]:
    """The start, LSN, kind, codec and payload of each record in bytes that a checksum has covered."""
    records, pointer = [], data
    while start < end:
        _, size, lsn, kind, codec = _unpack_record(data, start)
        body = start + RECORD_HEADER_BYTES
        if body + size > min(end, len(data)):
            raise ValueError("a record runs past the end of its group")
        records.append((start, lsn, kind, codec, pointer[body : body + size]))
        start = body + size
    return records


def plain_effects(data: bytes, start: int, end: int) -> list[bytes]:
    """The payloads that `split_records` finds, if all are uncompressed effects, and otherwise none. It is faster."""
    payloads, records, at = [], bytearray(memoryview(data)[start:end]), 0
    while at < len(records):
        body = at + _RECORD_HEADER_BYTES
        if body > len(records) or records[at + 20] != KEYS or records[at + 21] != PLAIN:
            return []
        at = body + raw.load32(records, at + 8)
        if at > len(records):
            return []
        payloads.append(raw.take(records, body, at - body))
    return payloads


def seek_record(pack: bytes, start: int, lsn: int) -> int:
    """The start of a pack's first record, from `start` on, that is not before `lsn`."""
    last = len(pack) - _RECORD_HEADER_BYTES
    while 0 <= start <= last and _number_at(pack, start + 12, 8) < lsn:
        start += _RECORD_HEADER_BYTES + _number_at(pack, start + 8, 4)
    return start


def _number_at(data: bytes, at: int, size: int) -> int:
    """The caller has checked that it is all within `data`."""
    pointer, number = data, 0
    for index in range(size):
        number = number << 8 | pointer[at + size - 1 - index]
    return number


def padded(size: int) -> int:
    return size + -size % SECTOR_BYTES


def new_group() -> bytearray:
    return bytearray(GROUP_HEADER_BYTES)


def close_group(buffer: bytearray, first: int, last: int, has_memory: bool, salt: int, offset: int) -> None:
    """Fills in the header of a group that will lie at `offset`, and pads it to whole sectors."""
    size = len(buffer)
    _GROUP.pack_into(buffer, 0, 0, size - GROUP_HEADER_BYTES, first, last, has_memory)
    _CHECKSUM.pack_into(buffer, 0, xxh3_64_intdigest(memoryview(buffer)[_CHECKSUM.size :], salt ^ offset))
    buffer += bytes(padded(size) - size)


def group_size(data: bytes, start: int) -> int:
    """The size, without padding, that the header at `start` claims; 0 where no group can be."""
    if start + GROUP_HEADER_BYTES > len(data):
        return 0
    _, size, first, last, _ = _GROUP.unpack_from(data, start)
    return GROUP_HEADER_BYTES + size if size and first <= last and not last >> 48 else 0


def checked_group(data: bytes, start: int, salt: int, offset: int) -> tuple[int, int, bool] | None:
    """The first LSN, last LSN and memory flag of the group at `start`, if it is whole and right."""
    size = group_size(data, start)
    if not size or start + size > len(data):
        return None
    checksum, _, first, last, has_memory = _GROUP.unpack_from(data, start)
    covered = memoryview(data)[start + _CHECKSUM.size : start + size]
    return (first, last, has_memory) if checksum == xxh3_64_intdigest(covered, salt ^ offset) else None
