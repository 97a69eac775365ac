"""A cache on disk: a folder of files that never change, named by a listing that holds their checksums.

The next state is drafted in another folder, from hard links, and takes over when the listing is swapped. So a
reader in another process never sees half a change, and a crash leaves only a draft to sweep away.
"""

import hashlib
import os
import secrets
import shutil
from pathlib import Path

import xxhash
from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from atticd.engine.base.errors import Refused
from atticd.engine.base.files import replace_file
from atticd.engine.log import envelope
from atticd.engine.search.live import Anchor

_MAGIC = b"ATTICIDX"


class Listing(Struct, frozen=True):
    maker: str  # the analyser or the model; what another made is of no use
    anchor: Anchor
    lsn: int  # words: every live record up to here is held. Vectors: none after it is
    erased_lsn: int  # nothing is left of what tombstones up to here name
    mean_length: float = 0.0
    folder: str = ""
    checksums: dict[str, str] = {}


class CacheFolder:
    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._name = name
        self._listing_path = root / f"{name}.seal"
        self._last_read: tuple[bytes, Listing] | None = None
        self._checked: dict[str, tuple[int, int, int]] = {}  # inode, size and time, by checksum and name

    def read(self) -> Listing | None:
        try:
            data = _read(self._listing_path)
            if self._last_read is None or self._last_read[0] != data:
                self._last_read = data, json.decode(envelope.unwrap(_MAGIC, data, self._name), type=Listing)
        except (OSError, Refused, DecodeError):
            return None
        return self._last_read[1]

    def folder(self, listing: Listing) -> Path:
        return self._root / listing.folder

    def intact(self, listing: Listing) -> bool:
        """Reads only the files that it has not checked as they now stand."""
        folder, checked = f"{self._root}/{listing.folder}/", {}
        try:
            for name, checksum in listing.checksums.items():
                status, key = os.stat(folder + name), checksum + name
                checked[key] = status.st_ino, status.st_size, status.st_mtime_ns
                if self._checked.get(key) != checked[key] and _checksum(folder + name) != checksum:
                    return False
        except OSError:
            return False
        self._checked = checked
        return True

    def draft(self, base: Listing | None) -> Path:
        """A new folder that starts with the files of `base`. They may be replaced or removed, not edited."""
        draft = self._root / f"{self._name}-{secrets.token_hex(4)}"
        draft.mkdir(mode=0o700)
        for name in base.checksums if base else ():
            assert base
            os.link(self.folder(base) / name, draft / name)
        return draft

    def publish(self, draft: Path, base: Listing | None, listing: Listing) -> Listing:
        """Nothing is synced: what a power cut tears fails its checksum, and is made again."""
        checksums = {}
        for path in sorted(draft.iterdir()):
            if base and path.name in base.checksums and path.samefile(self.folder(base) / path.name):
                checksums[path.name] = base.checksums[path.name]
            elif path.suffix != ".lock":
                checksums[path.name] = _checksum(str(path))
        listing = replace(listing, folder=draft.name, checksums=checksums)
        replace_file(self._listing_path, envelope.wrap(_MAGIC, json.encode(listing)))
        return listing

    def sweep(self, kept: Listing | None) -> None:
        """Removes all but the given state."""
        if kept is None:
            self._listing_path.unlink(missing_ok=True)
        for folder in self._root.glob(f"{self._name}-*"):
            if kept is None or folder.name != kept.folder:
                for path in folder.glob("*"):
                    path.unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)  # a reader may just have put its empty lock there


def _read(path: Path) -> bytes:
    with open(path, "rb", buffering=0) as file:  # every query reads the listing
        return file.readall()


def _checksum(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
