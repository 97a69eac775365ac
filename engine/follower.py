"""A read-only view of a store's memory, from any process, whether or not a writer is running."""

import errno
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

from atticd.engine import limits
from atticd.engine.base.errors import Damaged, NotFound
from atticd.engine.disk import Disk, File
from atticd.engine.log import durable_mark, manifest, recovery
from atticd.engine.log.manifest import Manifest
from atticd.engine.memory.reader import MemoryReader
from atticd.engine.replay import Replay

T = TypeVar("T")

_NOTHING_TO_SYNC = (errno.EROFS, errno.EINVAL, errno.ENOTSUP)  # what file systems that cannot be written say


class Follower:
    """Not for two threads at once. It holds replaced segments open until its next `refresh`.

    `refresh` replaces `memory` and `segments` if what they were read from is no longer the store's
    past: after a repair, a restore, or the cut of a group that was already read.
    """

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._mark: File | None = None
        self._reopen_at = 0.0
        self._reopened = False  # so the durable mark may be another store's
        self._seen: bytes | None = None  # the last valid durable mark that was acted on
        self._interrupted = False  # a refresh failed, perhaps halfway
        self._start()

    @property
    def lsn(self) -> int:
        """Every memory record up to here is applied."""
        return self._replay.reader.lsn

    def refresh(self) -> bool:
        """Catches up with every acknowledged write. False if there surely was nothing new."""
        seen = self._read_mark()
        if seen == self._seen:
            return False
        published, self._seen = durable_mark.decode(seen), None
        interrupted, self._interrupted = self._interrupted, True
        if interrupted or not self._follow(published):
            replaced = self.segments
            self._start()
            replaced.close()
        if published:
            _read_to(self._replay, published[0])
            self._seen = seen
        else:
            _read_all(self._replay)
        self._interrupted = False
        return True

    def close(self) -> None:
        self.segments.close()
        self._close_mark()

    def _start(self) -> None:
        replay = self._with_manifest(lambda current: Replay(self._disk, current))
        try:
            _read_all(replay)
            _check_end(replay)
        except BaseException:
            replay.segments.close()
            raise
        self._replay, self.segments = replay, replay.segments
        self.memory = MemoryReader(replay.segments, replay.catalog)

    def _follow(self, published: tuple[int, int] | None) -> bool:
        """Moves to the present manifest. False if the store does not go on from what we have read."""
        if not self._replay.reader.still_stands():
            return False
        if published and published[1] == self.segments.manifest.generation and not self._reopened:
            return True
        self._reopened = False
        return self._with_manifest(self._adopt)

    def _adopt(self, current: Manifest) -> bool:
        ours = self.segments.manifest
        if current == ours:
            return True
        if current.store_id != ours.store_id or current.generation <= ours.generation:
            return False
        self._replay.adopt(current)
        return True

    def _read_mark(self) -> bytes:
        # Opened afresh now and then, since a new writer makes a new file if this one was deleted.
        if self._mark is None or monotonic() > self._reopen_at:
            self._close_mark()
            self._reopen_at, self._reopened = monotonic() + limits.FOLLOWER_REOPEN_SECONDS, True
            try:
                self._mark = self._disk.open(durable_mark.NAME)
            except FileNotFoundError:
                return b""
        return self._mark.read(0, durable_mark.SIZE)

    def _close_mark(self) -> None:
        file, self._mark = self._mark, None
        if file:
            file.close()

    def _with_manifest(self, use: Callable[[Manifest], T]) -> T:
        """Tries again when compaction removes a segment between our reading its name and opening it."""
        current = manifest.load(self._disk)
        while True:
            if current is None:
                raise NotFound(f"there is no store in {self._disk.folder}")
            try:
                return use(current)
            except Damaged:
                tried, current = current, manifest.load(self._disk)
                if current == tried:
                    raise


def _read_to(replay: Replay, lsn: int) -> None:
    lsn = max(lsn, replay.segments.manifest.settled_lsn)
    replay.read_log(lsn)
    if replay.reader.lsn < lsn:
        raise replay.reader.damage(f"records {replay.reader.lsn + 1} to {lsn} cannot be read")


def _read_all(replay: Replay) -> None:
    """Reads every valid group and makes the last durable, since a power cut leaves the mark behind."""
    _read_to(replay, 0)
    replay.read_log()
    try:
        if segment := replay.reader.segment:
            segment.file.sync()
    except OSError as error:
        if error.errno not in _NOTHING_TO_SYNC:
            raise


def _check_end(replay: Replay) -> None:
    """A bad group must not pass for the end of the log."""
    lsn = replay.reader.lsn
    try:
        recovery.find_torn_tails(replay.reader, replay.segments.manifest)
    except Damaged:
        _read_all(replay)
        if replay.reader.lsn == lsn:  # else a writer was only quicker than we were
            raise
