"""How the writer tells followers in other processes how far they may read. It is never synced."""

from struct import Struct

from atticd.engine.checksum import SEAL_BYTES, seal, unseal
from atticd.engine.errors import Corrupt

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
