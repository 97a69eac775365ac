"""The wrapping of every small file and header: what it is, its format version, and a checksum."""

from struct import Struct

from xxhash import xxh3_64_intdigest

from atticd.engine.errors import Damaged, UnknownFormat

FORMAT_VERSION = 1

_HEADER = Struct("<8sIIQ")  # magic, format version, body size, checksum of the body


def wrap(magic: bytes, body: bytes) -> bytes:
    return _HEADER.pack(magic, FORMAT_VERSION, len(body), xxh3_64_intdigest(body)) + body


def unwrap(magic: bytes, data: bytes, path: str) -> bytes:
    if len(data) < _HEADER.size or not data.startswith(magic):
        raise Damaged(path, 0, "it does not start as it should")
    _, version, size, checksum = _HEADER.unpack_from(data)
    if version != FORMAT_VERSION:
        raise UnknownFormat(
            f"{path} has format version {version}, and this atticd reads version {FORMAT_VERSION}; "
            "it was left as it is. Upgrade atticd to open it"
        )
    body = data[_HEADER.size : _HEADER.size + size]
    if len(body) != size or xxh3_64_intdigest(body) != checksum:
        raise Damaged(path, _HEADER.size, "its checksum does not match")
    return body
