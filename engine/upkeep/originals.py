"""The damaged originals that repair keeps beside a store. They cannot be edited, so they go whole."""

import glob
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, json
from zstandard import FRAME_HEADER, ZstdDecompressor, ZstdError

from atticd.engine.base import names
from atticd.engine.base.needle import Needle
from atticd.engine.base.sizes import KIB
from atticd.engine.disk import Disk
from atticd.engine.log import durable_mark, manifest
from atticd.engine.log.recovery import TORN_PREFIX

REPORT = "repair-report.txt"  # these two are written beside the original's files
HELD_BACK = "held-back.jsonl"

_SUFFIX = ".damaged-"
_ID = re.compile(b"\xb4(%b)" % names.ID_FORM.pattern.encode())  # as MessagePack has it
_FEED_BYTES = 4 * KIB


def new_folder(store: Path) -> Path:
    return Path(f"{store.resolve()}{_SUFFIX}{time.strftime('%Y%m%d-%H%M%S')}")


def is_part(name: str) -> bool:
    """Whether a store's file of this name belongs in an original."""
    return (
        name in (manifest.NAME, durable_mark.NAME)
        or name.startswith(("checkpoint-", TORN_PREFIX))
        or bool(manifest.SEGMENT_NAME.fullmatch(name))
    )


def beside(store: Path) -> list[Path]:
    store = store.resolve()
    return sorted(path for path in store.parent.glob(f"{glob.escape(store.name)}{_SUFFIX}*") if path.is_dir())


def holds(original: Path, ids: Collection[str], needle: Needle | None) -> bool:
    """Whether it has the text, or any record with one of these ids. It trusts no checksum or layout."""
    wanted = {one.encode() for one in ids}
    for path in original.iterdir():
        if is_part(path.name) or path.name in (REPORT, HELD_BACK):
            data = path.read_bytes()
            if path.name == HELD_BACK and _without(data, ids, needle) != data:
                return True
            for part in _decoded(data):
                if wanted and not wanted.isdisjoint(_ID.findall(part)):
                    return True
                if needle and needle.excerpt(part) is not None:
                    return True
    return False


def erase(original: Path, ids: Collection[str], needle: Needle | None) -> None:
    """Other records that repair held back stay, since they are nowhere else. So do files that are not ours."""
    disk = Disk(original)
    disk.lock()  # someone may be serving it, to see what it holds
    try:
        if HELD_BACK in disk.names():
            disk.write_file(HELD_BACK, _without(disk.read_file(HELD_BACK), ids, needle))
            disk.sync_folder()
        disk.remove_all([name for name in disk.names() if is_part(name) or name == REPORT])
    finally:
        disk.unlock()
    with suppress(OSError):
        original.rmdir()


def _without(lines: bytes, ids: Collection[str], needle: Needle | None) -> bytes:
    def stays(line: bytes) -> bool:
        try:
            record = json.decode(line, type=dict)
        except DecodeError:
            record = {"text": line.decode(errors="replace")}
        return record.get("id") not in ids and not (needle and needle.excerpt([*record.values()]))

    return b"".join(line for line in lines.splitlines(keepends=True) if stays(line))


def _decoded(data: bytes) -> Iterator[bytes]:
    """The bytes, and as much as comes out of each zstd frame in them."""
    yield data
    for found in re.finditer(re.escape(FRAME_HEADER), data):
        frame, parts, offset = ZstdDecompressor().decompressobj(), [], found.start()
        with suppress(ZstdError):
            while not frame.eof and offset < len(data):
                parts.append(frame.decompress(data[offset : offset + _FEED_BYTES]))
                offset += _FEED_BYTES
        yield b"".join(parts)
