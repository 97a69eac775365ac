"""Spends the reserve on a full disk a piece at a time, each just before the write that needs it.

Room that is let go is free for any program to take, and the one that filled the disk may still be at it.
"""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TypeVar

from atticd.engine.base.sizes import KIB
from atticd.engine.disk import Bytes, Disk, File, is_full

RESERVE = "reserve"
_SLACK_BYTES = 16 * KIB  # for the file system's own records of a write

T = TypeVar("T")


def draw(disk: Disk, write: Callable[[], T], needed_bytes: int = 0) -> T:
    """Runs `write`, and again after each piece while the disk is full. Each piece is larger than the last."""
    piece_bytes = 0
    while True:
        piece_bytes += needed_bytes + _SLACK_BYTES
        try:
            return write()
        except OSError as error:
            if not (is_full(error) and _let_go(disk, piece_bytes)):
                raise


def _let_go(disk: Disk, size: int) -> bool:
    """False if nothing was left."""
    if RESERVE not in disk.names():
        return False
    with closing(disk.edit(RESERVE)) as reserve:
        if (left := reserve.size() - size) > 0:
            reserve.allocate(left)
            reserve.sync()  # some file systems free the room only then
            return True
    disk.remove_all([RESERVE])
    return True


class DrawingDisk(Disk):
    """Another disk's folder, in which new files take their room from the reserve as they grow."""

    def __init__(self, disk: Disk) -> None:
        super().__init__(disk.folder)
        self._disk = disk

    def edit(self, name: str) -> File:
        return _DrawingFile(self._disk, draw(self._disk, partial(self._disk.edit, name)))

    def appender(self, name: str) -> File:
        return _DrawingFile(self._disk, draw(self._disk, partial(self._disk.appender, name)))

    def rename(self, name: str, new_name: str) -> None:
        draw(self._disk, partial(self._disk.rename, name, new_name))

    def remove(self, name: str) -> None:
        self._disk.remove(name)

    def sync_folder(self) -> None:
        self._disk.sync_folder()


class _DrawingFile(File):
    """For writing only. A failed sync is not tried again, since it may have dropped the data."""

    def __init__(self, disk: Disk, file: File) -> None:
        self._disk = disk
        self._file = file

    def write(self, offset: int, data: Bytes) -> None:
        draw(self._disk, partial(self._file.write, offset, data), len(data))

    def sync(self) -> None:
        self._file.sync()

    def close(self) -> None:
        self._file.close()
