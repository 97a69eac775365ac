"""Puts what the files of a damaged store still hold in order, and says which LSNs are missing."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from atticd.engine import checkpoint
from atticd.engine.base.progress import Progress
from atticd.engine.log.segment import Group
from atticd.engine.memory.catalog import Catalog
from atticd.engine.upkeep.files import SegmentFile, StoreFiles
from atticd.engine.upkeep.salvage import Found, Scar, records_in


class Gap(NamedTuple):
    lsns: range
    in_log: bool  # each of them was then a record. An archive has memory records only, and skips LSNs
    path: str
    offset: int
    remnants: dict[int, bytes]


class History:
    def __init__(self, files: StoreFiles) -> None:
        self._files = files
        self.checkpoint = _newest_checkpoint(files)
        known_lsn = self.checkpoint.lsn if self.checkpoint else 0
        self._archives, self._logs = files.of_role("archive"), files.of_role("log")
        spans = {file: span for file in files.all if (span := _span(file))}
        # A group past this point was never known to be durable, and recovery too would cut it.
        self.end_lsn = max(files.durable_lsn, known_lsn, *(span[1] for span in spans.values()), 0)
        self.snapshot = next(iter(files.of_role("snapshot")), None)
        self.folded_lsn = self.snapshot_lsn = files.manifest.folded_lsn
        if files.is_guessed:
            self._guess_fold(spans, known_lsn)

    def _guess_fold(self, spans: dict[SegmentFile, tuple[int, int]], known_lsn: int) -> None:
        """Works out, with no manifest, where compaction ended. An unfinished one may have left files too."""
        logs_after = min((spans[log][0] - 1 for log in self._logs if log in spans), default=self.end_lsn)
        # A snapshot is whole if the log before it is gone, or if the checkpoint after it was written.
        snapshots = [
            (spans.get(file, (0, 0))[0], file)
            for file in self._files.of_role("snapshot")
            if file.size and spans.get(file, (0, 0))[0] <= max(logs_after, known_lsn)
        ]
        self.snapshot_lsn, self.snapshot = max(snapshots, key=lambda pair: pair[0], default=(0, None))
        archived = max((spans[file][1] for file in self._archives if file in spans), default=0)
        self.folded_lsn = max(self.snapshot_lsn, min(archived, logs_after))

    def events(self, progress: Progress, stage: str) -> Iterator[Found | Gap]:
        """The archives' and the log's records, each LSN once, with the gaps between them."""
        lsn, scars = 0, list[Scar]()
        for event in self._in_order():
            if isinstance(event, Scar):
                scars.append(event)
            elif lsn < event.lsn <= self.end_lsn:
                if event.lsn > lsn + 1:
                    yield from self._gaps(lsn + 1, event.lsn, scars)
                yield event
                lsn, scars = event.lsn, []
                progress(stage, lsn, self.end_lsn)
        yield from self._gaps(lsn + 1, self.end_lsn + 1, scars)

    def _in_order(self) -> Iterable[Found | Scar]:
        if not self._files.is_guessed:
            archived = chain.from_iterable(map(records_in, self._archives))
            return chain(archived, *(self._of_log(log) for log in self._logs))
        merged = heapq.merge(*map(self._placed, (*self._archives, *self._logs)), key=lambda pair: pair[0])
        return (event for _, event in merged)

    def _of_log(self, log: SegmentFile) -> Iterator[Found | Scar]:
        yield from records_in(log, self.folded_lsn)
        if log.size < log.info.size:
            yield Scar(log.path, log.size, {})

    def _placed(self, file: SegmentFile) -> Iterator[tuple[float, Found | Scar]]:
        """A scar sorts just before the file's next record or, with none, just after its last."""
        lsn, scars = self.folded_lsn, list[Scar]()
        for event in records_in(file):
            if isinstance(event, Scar):
                scars.append(event)
                continue
            yield from ((event.lsn - 0.5, scar) for scar in scars)
            yield event.lsn, event
            lsn, scars = event.lsn, []
        yield from ((lsn + 0.5, scar) for scar in scars)

    def _gaps(self, start: int, stop: int, scars: list[Scar]) -> Iterator[Gap]:
        log_paths = {log.path for log in self._logs} if scars else set()
        for in_log, lsns in (
            (False, range(start, min(stop, self.folded_lsn + 1))),
            (True, range(max(start, self.folded_lsn + 1), stop)),
        ):
            here = [scar for scar in scars if (scar.path in log_paths) == in_log]
            if lsns and (here or in_log):
                path, offset, _ = here[0] if here else ("", 0, {})
                remnants = {lsn: data for scar in here for lsn, data in scar.remnants.items() if lsn in lsns}
                yield Gap(lsns, in_log, path, offset, remnants)


def _span(file: SegmentFile) -> tuple[int, int] | None:
    """The first and last LSN of its valid groups."""
    lsns = [(found.first_lsn, found.last_lsn) for found in file.walk() if isinstance(found, Group)]
    return (lsns[0][0], lsns[-1][1]) if lsns else None


def _newest_checkpoint(files: StoreFiles) -> Catalog | None:
    """It has no texts, but knows what every record up to its LSN was."""
    names = [files.manifest.checkpoint]
    if files.is_guessed:
        names = [name for name in files.disk.names() if name.startswith("checkpoint-")]
    loaded = (checkpoint.load(files.disk, replace(files.manifest, checkpoint=name)) for name in names)
    return max((saved[0] for saved in loaded if saved), key=lambda catalog: catalog.lsn, default=None)
