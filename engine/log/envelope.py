"""The wrapping of every small file and header: what it is, its format version, and a checksum."""

from struct import Struct

from xxhash import xxh3_64_intdigest

from atticd.engine.base.errors import Damaged, UnknownFormat

FORMAT_VERSION = 1

_HEADER = Struct("<8sIIQ")  # magic, format version, body size, checksum of the body


def _checksum(body: bytes) -> int:
    # Each version has its own seed, which tells a newer file from one whose version is damaged.
    return xxh3_64_intdigest(body, FORMAT_VERSION - 1)


def wrap(magic: bytes, body: bytes) -> bytes:
    return _HEADER.pack(magic, FORMAT_VERSION, len(body), _checksum(body)) + body


def unwrap(magic: bytes, data: bytes, path: str) -> bytes:
    if len(data) < _HEADER.size or not data.startswith(magic):
        raise Damaged(path, 0, "it does not start as it should")
    _, version, size, checksum = _HEADER.unpack_from(data)
    body = data[_HEADER.size : _HEADER.size + size]
    intact = len(body) == size and _checksum(body) == checksum
    if version != FORMAT_VERSION:
        if intact:
            problem = f"it claims format version {version}, but has the checksum of version {FORMAT_VERSION}"
            raise Damaged(path, len(magic), problem)
        raise UnknownFormat(
            f"{path} has format version {version}, and this atticd reads version {FORMAT_VERSION}; "
            "it was left as it is. Upgrade atticd to open it"
        )
    if not intact:
        raise Damaged(path, _HEADER.size, "its checksum does not match")
    return body
