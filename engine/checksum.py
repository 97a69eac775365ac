"""Values that carry their own checksum while they are held in RAM."""

from xxhash import xxh3_64_digest

from atticd.engine.base.errors import Corrupt

SEAL_BYTES = _SEAL_BYTES = 8


def seal(value: bytes) -> bytes:
    return value + xxh3_64_digest(value)


def unseal(sealed: bytes) -> bytes:
    raw, size = sealed, max(len(sealed) - _SEAL_BYTES, 0)  # compiled, `raw` is a pointer, which slices faster
    value = raw[:size]
    if not sealed.endswith(xxh3_64_digest(value)):
        raise Corrupt("a value in memory no longer matches its checksum; restart to load it from disk")
    return value
