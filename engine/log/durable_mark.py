"""How the writer tells followers in other processes how far they may read. It is never synced."""

from struct import Struct

from atticd.engine.base.errors import Corrupt
from atticd.engine.checksum import SEAL_BYTES, seal, unseal
from atticd.engine.disk import Disk

NAME = "durable"

_BODY = Struct("<QQ")  # the durable LSN, the manifest's generation
SIZE = _BODY.size + SEAL_BYTES


def encode(durable_lsn: int, generation: int) -> bytes:
    return seal(_BODY.pack(durable_lsn, generation))


def decode(data: bytes) -> tuple[int, int] | None:
    try:
        durable_lsn, generation = _BODY.unpack(unseal(data))
    except Corrupt:
        return None
    return durable_lsn, generation


def published_lsn(disk: Disk, generation: int | None) -> int:
    """How far the log is known to have been durable under that manifest, or under any; else 0."""
    try:
        published = decode(disk.read_file(NAME))
    except OSError:
        return 0
    return published[0] if published and generation in (published[1], None) else 0
