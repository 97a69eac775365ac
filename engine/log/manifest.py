"""The manifest names the files that make up the store. Swapping it is the only way they change."""

import re
import secrets
from typing import Literal

from msgspec import Struct, json

from atticd.engine.base.errors import Damaged, Refused, SyncFailed
from atticd.engine.base.files import TEMPORARY_SUFFIX
from atticd.engine.disk import Disk
from atticd.engine.log import envelope

NAME = "manifest"
UNFINISHED = "unfinished-backup"  # a file that marks a folder as one
_MAGIC = b"ATTICMAN"

SEGMENT_NAME = re.compile(r"(log|archive|snapshot)-[0-9a-f]{16}\.seg")
_DISPOSABLE_NAME = re.compile(
    rf"{SEGMENT_NAME.pattern}|checkpoint-[0-9a-f]{{16}}|(manifest|checkpoint-|torn-).*{TEMPORARY_SUFFIX}"
)

Role = Literal["log", "archive", "snapshot"]


class SegmentInfo(Struct, frozen=True):
    role: Role
    salt: int
    size: int = 0

    @classmethod
    def new(cls, role: Role, size: int = 0) -> "SegmentInfo":
        return cls(role, secrets.randbits(64), size)

    @property
    def name(self) -> str:
        return f"{self.role}-{self.salt:016x}.seg"


class Manifest(Struct, frozen=True):
    store_id: str
    generation: int = 0  # counts swaps
    settled_lsn: int = 0  # this much was durable at the swap, so a log that ends sooner is damaged
    folded_lsn: int = 0  # the archives and the snapshot hold up to here, and the logs go on from it
    erased_lsn: int = 0  # what tombstones up to here name is in none of these files
    archives: tuple[SegmentInfo, ...] = ()  # memory records, in LSN order
    snapshot: SegmentInfo | None = None  # the keyspace at `folded_lsn`
    logs: tuple[SegmentInfo, ...] = ()
    checkpoint: str | None = None

    @property
    def segments(self) -> tuple[SegmentInfo, ...]:
        return (*self.archives, *([self.snapshot] if self.snapshot else []), *self.logs)


def load(disk: Disk) -> Manifest | None:
    """None where the folder holds no store yet."""
    try:
        data = disk.read_file(NAME)
    except FileNotFoundError:
        names = disk.names()
        if NAME in names:  # a first writer has made it just now
            data = disk.read_file(NAME)
        elif UNFINISHED in names:
            raise Refused(
                f"{disk.folder} is a backup that was never finished; run `atticd backup` again"
            ) from None
        elif any(SEGMENT_NAME.fullmatch(name) for name in names):
            raise Damaged(disk.path(NAME), 0, "the file is missing") from None
        else:
            return None
    return json.decode(envelope.unwrap(_MAGIC, data, disk.path(NAME)), type=Manifest)


def save(disk: Disk, manifest: Manifest) -> None:
    """Replaces the manifest durably. After an OSError the old one stands. After SyncFailed either may."""
    disk.write_file(NAME, envelope.wrap(_MAGIC, json.encode(manifest)))
    try:
        disk.sync_folder()
    except OSError as error:
        raise SyncFailed(f"could not sync {disk.folder}: {error.strerror}") from error


def unlisted(disk: Disk, manifest: Manifest) -> list[str]:
    """Our own files that the manifest does not name: replaced ones, and those of unfinished work."""
    listed = {manifest.checkpoint, *(info.name for info in manifest.segments)}
    return [name for name in disk.names() if name not in listed and _DISPOSABLE_NAME.fullmatch(name)]
