"""Disk space, taken ahead of need: the next log segment, and a reserve for when the disk is full."""

import errno
import os
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import closing, suppress

from atticd.engine import limits
from atticd.engine.base.sizes import KIB
from atticd.engine.disk import BLOCK_BYTES, Disk, is_full
from atticd.engine.log.manifest import Manifest, SegmentInfo
from atticd.engine.log.reserve import RESERVE, DrawingDisk, draw
from atticd.engine.log.segment import HEADER_BYTES, header

_ZEROS = bytes(256 * KIB)  # small pieces, so that a commit never queues behind much


def _no_space() -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class DiskSpace:
    def __init__(self, disk: Disk, background: Executor) -> None:
        self._disk = disk
        self._background = background
        self._spare: Future[SegmentInfo] | None = None
        self.spare_name = ""  # no manifest lists it yet, and it is no leftover
        self._discarding: Future[None] | None = None
        self._next_bytes = limits.LOG_SEGMENT_BYTES_MIN
        self.lent = False  # compaction is using the reserve's space, so nothing else may take it
        self.erased_lsn = 0  # the manifest's, as of when the files that it had replaced were last removed
        self._released = False  # some of the reserve may have been let go
        self._borrowed_bytes = 0  # of the reserve, by deletes since the last compaction

    def prepare(self, manifest: Manifest) -> None:
        """Starts on the next segment in the background."""
        if self._spare is None:
            info = SegmentInfo.new("log", self._next_bytes)
            self._spare, self.spare_name = self._background.submit(self._stock, manifest, info), info.name

    def take(self, manifest: Manifest, needed_bytes: int) -> SegmentInfo:
        """A segment full of zeros with at least this much room. Raises OSError if there is none."""
        size = self._size_for(needed_bytes)
        spare = self._collect()
        if spare and spare.size < size:
            self._disk.remove(spare.name)
            spare = None
        if spare is None:
            self.wait()
        taken = spare or self._stock(
            manifest, SegmentInfo.new("log", max(size, limits.LOG_SEGMENT_BYTES_MIN))
        )
        self._borrowed_bytes = 0
        self._next_bytes = min(2 * taken.size, limits.LOG_SEGMENT_BYTES_MAX)
        return taken

    def take_from_reserve(self, needed_bytes: int) -> SegmentInfo:
        """A segment of just this much room, for work that will free space."""
        self.open_reserve()
        info = self._create(DrawingDisk(self._disk), SegmentInfo.new("log", self._size_for(needed_bytes)))
        self._borrowed_bytes += info.size
        return info

    def borrow(self, needed_bytes: int) -> SegmentInfo:
        """The same for deletes, which must leave enough for the compaction that gives them their effect."""
        if self._borrowed_bytes > limits.RESERVE_BYTES_MIN // 2:
            raise _no_space()
        return self.take_from_reserve(needed_bytes)

    def insist(self, write: Callable[[], object]) -> None:
        """Runs `write`, and on a full disk again in the reserve's space. Call `retake_reserve` after."""
        try:
            write()
        except OSError as error:
            if not is_full(error):
                raise
            self.open_reserve()
            draw(self._disk, write)

    def open_reserve(self) -> None:
        """Makes the reserve ready to be drawn on: nothing in the background is adding to it."""
        self.wait()
        self.drop_spare()
        self._released = True

    def release_reserve(self) -> None:
        """Lets go of all of it at once, for a commit, which must not fail."""
        self.open_reserve()
        self._disk.remove_all([RESERVE])

    def retake_reserve(self, manifest: Manifest) -> None:
        """Takes the reserve back in the background, before whatever filled the disk takes that space too."""
        if self._released:
            self._released = False
            self._discarding = self._background.submit(self._keep_what_there_is, manifest)

    def drop_spare(self) -> None:
        """The next segment will be a small one again."""
        self._next_bytes = limits.LOG_SEGMENT_BYTES_MIN
        with suppress(OSError):  # nothing rests on it, and whatever it leaves is unlisted
            if spare := self._collect():
                self._disk.remove(spare.name)

    def wait(self) -> None:
        for work in (self._spare, self._discarding):
            if work:
                work.exception()

    def discard(self, names: list[str], manifest: Manifest) -> Future[None]:
        """Removes files in the background, and takes the reserve back from the space they leave."""

        def discard() -> None:
            try:
                self._disk.remove_all(names)
                self.erased_lsn = manifest.erased_lsn
            finally:
                self.lent = False
            self._keep_what_there_is(manifest)

        self._released, self._borrowed_bytes = False, 0
        self._discarding = self._background.submit(discard)
        return self._discarding

    def _keep_what_there_is(self, manifest: Manifest) -> None:
        if not self.lent:
            with suppress(OSError):
                self._keep_reserve(manifest, self._next_bytes)

    def _keep_reserve(self, manifest: Manifest, more_log_bytes: int) -> None:
        """Holds as much as the next compaction can need to write, or as much of that as there is."""
        archived = sum(info.size for info in manifest.archives)
        wanted = (
            limits.RESERVE_BYTES_MIN
            + more_log_bytes
            + sum(info.size for info in manifest.logs)
            + (manifest.snapshot.size if manifest.snapshot else 0)
            + min(archived, 2 * limits.ARCHIVE_BYTES_MAX)
            + self._checkpoint_bytes(manifest)
        )
        with closing(self._disk.edit(RESERVE)) as reserve:
            possible = reserve.size() + self._disk.free_bytes()
            reserve.allocate(min(wanted, possible))
        if possible < wanted:
            raise _no_space()

    def _checkpoint_bytes(self, manifest: Manifest) -> int:
        if manifest.checkpoint:
            with suppress(FileNotFoundError), closing(self._disk.open(manifest.checkpoint)) as file:
                return file.size()
        return 0

    def _collect(self) -> SegmentInfo | None:
        spare, self._spare, self.spare_name = self._spare, None, ""
        try:
            return spare.result() if spare else None
        except OSError as error:
            if error.errno == errno.EIO:
                raise
            return None

    def _stock(self, manifest: Manifest, info: SegmentInfo) -> SegmentInfo:
        if self.lent:
            raise _no_space()
        self._keep_reserve(manifest, info.size)
        if self._disk.free_bytes() < info.size + limits.LOG_HEADROOM_BYTES:
            raise _no_space()
        return self._create(self._disk, info)

    @staticmethod
    def _size_for(needed_bytes: int) -> int:
        size = HEADER_BYTES + needed_bytes
        return size + -size % BLOCK_BYTES

    @staticmethod
    def _create(disk: Disk, info: SegmentInfo) -> SegmentInfo:
        # Real zeros: blocks from fallocate would make each commit update the file system's journal too.
        try:
            with closing(disk.appender(info.name)) as file:
                file.write(0, header(info))
                for offset in range(HEADER_BYTES, info.size, len(_ZEROS)):
                    file.write(offset, _ZEROS[: info.size - offset])
                file.sync()
            disk.sync_folder()
        except OSError as error:
            with suppress(OSError):
                disk.remove(info.name)
            raise _no_space() if is_full(error) else error from None
        return info
