"""Values that carry their own checksum while they are held in RAM."""

from xxhash import xxh3_64_digest

from atticd.engine.base import raw
from atticd.engine.base.errors import Corrupt

SEAL_BYTES = _SEAL_BYTES = 8
_MISMATCH = "a value in memory no longer matches its checksum; restart to load it from disk"
_digest = xxh3_64_digest  # compiled, this name needs no look-up


def seal(value: bytes) -> bytes:
    return value + _digest(value)


def unseal(sealed: bytes) -> bytes:
    data, size = (
        sealed,
        max(len(sealed) - _SEAL_BYTES, 0),
    )  # compiled, `data` is a pointer, which slices faster
    value = data[:size]
    if not sealed.endswith(_digest(value)):
        raise Corrupt(_MISMATCH)
    return value


def unseal_in(buffer: bytearray, at: int, size: int) -> bytes:
    """Unseals the `size` bytes at an offset."""
    if size < _SEAL_BYTES or at + size > len(buffer):
        raise Corrupt(_MISMATCH)
    value = raw.take(buffer, at, size - _SEAL_BYTES)
    if not raw.holds(buffer, at + size - _SEAL_BYTES, _digest(value)):
        raise Corrupt(_MISMATCH)
    return value
