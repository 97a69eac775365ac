"""Reads segment files without trusting them: a wrong header, a hole or a bad sector stops nothing."""

import errno
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from atticd.engine.base.errors import Damaged, NotFound
from atticd.engine.base.sizes import KIB
from atticd.engine.disk import BLOCK_BYTES, Disk, File
from atticd.engine.log import durable_mark, frames, manifest
from atticd.engine.log.manifest import Manifest, SegmentInfo
from atticd.engine.log.segment import HEADER_BYTES, Group

WINDOW_BYTES = 256 * KIB


class Hole(NamedTuple):
    """A stretch of a file that holds no valid group."""

    offset: int
    end: int


def read_around_errors(file: File, offset: int, size: int) -> bytes:
    """Blocks that the device cannot read come back as zeros, which no checksum accepts."""
    try:
        return file.read(offset, size)
    except OSError as error:
        if error.errno != errno.EIO:
            raise
    end = min(offset + size, file.size())
    if end - offset <= BLOCK_BYTES:
        return bytes(max(end - offset, 0))
    starts = range(offset, end, BLOCK_BYTES)
    return b"".join(read_around_errors(file, start, min(BLOCK_BYTES, end - start)) for start in starts)


class SegmentFile:
    """It stays readable when compaction removes it. A missing one reads as empty."""

    def __init__(self, disk: Disk, info: SegmentInfo) -> None:
        self.info = info
        self.path = disk.path(info.name)
        self._file: File | None = None
        with suppress(FileNotFoundError):
            self._file = disk.open(info.name)
        self.missing = self._file is None
        self.size = self._file.size() if self._file else 0
        self._window, self._window_offset = b"", 0

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def read(self, offset: int, size: int) -> bytes:
        start = offset - self._window_offset
        if start < 0 or start + size > len(self._window):
            wanted = min(max(size, WINDOW_BYTES), self.size - offset)
            self._window = (
                read_around_errors(self._file, offset, wanted) if self._file and wanted > 0 else b""
            )
            self._window_offset, start = offset, 0
        return self._window[start : start + size]

    def walk(self) -> Iterator[Group | Hole]:
        """Every valid group, and the holes between them. The zeros that end a log are no hole."""
        offset = HEADER_BYTES
        while offset < self.info.size:
            group = self._group_at(offset)
            if group is None:
                following, used_end = self._look_past(offset)
                self._window = b""  # a live writer may have finished this group meanwhile
                group = self._group_at(offset) if following else None
                if group is None:
                    end = following or (used_end if self.info.role == "log" else self.info.size)
                    if end > offset:
                        yield Hole(offset, end)
                    offset = following or self.info.size
                    continue
            yield group
            offset = group.end
        self._window = b""

    def _group_at(self, offset: int) -> Group | None:
        size = frames.group_size(self.read(offset, frames.GROUP_HEADER_BYTES), 0)
        if not size or offset + size > self.size:
            return None
        data = self.read(offset, frames.padded(size))
        checked = frames.checked_group(data, 0, self.info.salt, offset)
        return None if checked is None else Group(offset, size, *checked, data, 0)

    def _look_past(self, offset: int) -> tuple[int | None, int]:
        """Where the next valid group starts, if one does, and where the bytes that are not zero end."""
        used_end = offset
        for base in range(offset, min(self.info.size, self.size), WINDOW_BYTES):
            data = self.read(base, WINDOW_BYTES)
            if data.count(0) == len(data):
                continue
            used = frames.padded(len(data.rstrip(b"\0")))
            for start in range(0, used, frames.SECTOR_BYTES):
                if frames.group_size(data, start) and self._group_at(base + start):
                    return base + start, base + start
            used_end = base + used
        return None, used_end


class StoreFiles:
    """The segments of one manifest, all open."""

    def __init__(self, disk: Disk, listed: Manifest) -> None:
        self.disk = disk
        self.manifest = listed
        published_lsn = durable_mark.published_lsn(disk, None if self.is_guessed else listed.generation)
        self.durable_lsn = max(listed.settled_lsn, published_lsn)  # the log is known to have reached this
        self.all: list[SegmentFile] = []
        try:
            self.all.extend(SegmentFile(disk, info) for info in listed.segments)
        except BaseException:
            self.close()
            raise

    @classmethod
    def listed(cls, disk: Disk) -> "StoreFiles":
        """Tries again when compaction removes a segment between our reading its name and opening it."""
        while True:
            current = _load_manifest(disk)
            files = cls(disk, current)
            if not any(file.missing for file in files.all) or _load_manifest(disk) == current:
                return files
            files.close()

    @classmethod
    def found(cls, disk: Disk, names: list[str]) -> "StoreFiles":
        """Lists the files of a store whose manifest is lost. A segment's name gives its role and its salt."""
        roles: dict[str, list[SegmentInfo]] = {"log": [], "archive": [], "snapshot": []}
        for name in filter(manifest.SEGMENT_NAME.fullmatch, names):
            role, _, salt = name.removesuffix(".seg").partition("-")
            with suppress(FileNotFoundError):
                file = disk.open(name)
                roles[role].append(SegmentInfo(role, int(salt, 16), file.size()))  # type: ignore[arg-type]
                file.close()
        # A manifest has room for one snapshot, and an unfinished compaction leaves a second.
        packed = (*roles["archive"], *roles["snapshot"])
        return cls(disk, Manifest("", _UNKNOWN_GENERATION, archives=packed, logs=tuple(roles["log"])))

    @property
    def is_guessed(self) -> bool:
        return self.manifest.generation == _UNKNOWN_GENERATION

    @property
    def size(self) -> int:
        return sum(file.info.size for file in self.all)

    def of_role(self, role: str) -> list[SegmentFile]:
        return [file for file in self.all if file.info.role == role]

    def close(self) -> None:
        for file in self.all:
            file.close()


_UNKNOWN_GENERATION = -1


def _load_manifest(disk: Disk) -> Manifest:
    try:
        current = manifest.load(disk)
    except (FileNotFoundError, NotADirectoryError):
        current = None
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        raise Damaged(disk.path(manifest.NAME), 0, "the device cannot read it") from None
    if current is None:
        raise NotFound(f"there is no store in {disk.folder}")
    return current
