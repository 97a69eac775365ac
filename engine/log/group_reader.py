"""Reads the log segments as one stream of groups with no gap in its LSNs."""

from collections.abc import Iterator

from atticd.engine.base.errors import Damaged
from atticd.engine.log.frames import GROUP_HEADER_BYTES
from atticd.engine.log.segment import HEADER_BYTES, Group, Segment
from atticd.engine.log.segments import Segments


class GroupReader:
    def __init__(self, segments: Segments) -> None:
        self._segments = segments
        self.lsn = segments.manifest.folded_lsn
        self.segment: Segment | None = None
        self.offset = HEADER_BYTES
        self.last_offset = HEADER_BYTES  # of the last group read, which ends at `offset`
        self._last_group: tuple[Segment, int, bytes] | None = None  # its place and header

    def groups(self, until_lsn: int | None = None) -> Iterator[tuple[Segment, Group]]:
        """Goes on to `until_lsn`, or else to the last valid group."""
        if self.segment is None and self._segments.logs:
            self.segment = self._segments.logs[0]
        looked_again_at = None
        while (segment := self.segment) is not None and (until_lsn is None or self.lsn < until_lsn):
            for group in segment.groups(self.offset):
                if group.first_lsn != self.lsn + 1:
                    raise self.damage(f"record {self.lsn + 1} should be here, not {group.first_lsn}")
                yield segment, group
                self.lsn, self.last_offset, self.offset = group.last_lsn, group.offset, group.end
                header = group.data[group.start : group.start + GROUP_HEADER_BYTES]
                self._last_group = segment, group.offset, header
                if until_lsn is not None and self.lsn >= until_lsn:
                    return
            successor, first_lsn = self._next_in_use()
            if successor is None:
                return
            if first_lsn == self.lsn + 1:
                self.segment, self.offset, self.last_offset = successor, HEADER_BYTES, HEADER_BYTES
            elif looked_again_at == self.lsn:
                raise self.damage(f"records {self.lsn + 1} to {first_lsn - 1} cannot be read")
            else:
                looked_again_at = self.lsn  # a live writer may have finished this segment just now

    def still_stands(self) -> bool:
        """False if a later writer has cut the last group read, and so gives its LSNs to other records."""
        if self._last_group is None:
            return True
        segment, offset, header = self._last_group
        return segment not in self._segments.logs or segment.file.read(offset, len(header)) == header

    def later_segments(self) -> list[Segment]:
        logs = self._segments.logs
        return logs[logs.index(self.segment) + 1 :] if self.segment else []

    def damage(self, problem: str) -> Damaged:
        """Names the place where the next group should be: here, or at the start of a later segment."""
        if self.segment is None:
            return Damaged(str(self._segments.disk.folder), self.offset, problem)
        if not self.segment.rest(self.offset):
            later = next((each for each in self.later_segments() if each.rest(HEADER_BYTES)), None)
            if later and next(later.groups(), None) is None:
                return Damaged(later.path, HEADER_BYTES, problem)
        return Damaged(self.segment.path, self.offset, problem)

    def _next_in_use(self) -> tuple[Segment | None, int]:
        for segment in self.later_segments():
            for group in segment.groups():
                return segment, group.first_lsn
        return None, 0
