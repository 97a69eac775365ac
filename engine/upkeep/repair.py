"""Rebuilds a damaged store from every record that can still be read.

The original is copied aside first. The new segments then take over in one swap of the manifest, so after a
crash the store is either as it was or repaired.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from heapq import merge

from atticd.engine import limits
from atticd.engine.base.errors import Damaged
from atticd.engine.base.files import TEMPORARY_SUFFIX
from atticd.engine.base.progress import Progress, no_progress
from atticd.engine.disk import Disk
from atticd.engine.log import durable_mark, frames, manifest
from atticd.engine.log.manifest import Manifest, Role, SegmentInfo
from atticd.engine.log.packer import Packer
from atticd.engine.log.recovery import TORN_PREFIX
from atticd.engine.memory import records, views
from atticd.engine.memory.records import Fact, Note
from atticd.engine.upkeep import remnants
from atticd.engine.upkeep.backup import claim
from atticd.engine.upkeep.files import WINDOW_BYTES, StoreFiles, read_around_errors
from atticd.engine.upkeep.history import Gap, History
from atticd.engine.upkeep.key_rescue import KeyRescue
from atticd.engine.upkeep.memory_rescue import MemoryRescue
from atticd.engine.upkeep.originals import HELD_BACK, REPORT, is_part
from atticd.engine.upkeep.report import Doubts, Report
from atticd.engine.upkeep.salvage import Found, records_in
from atticd.engine.upkeep.verify import verify

# With no manifest, this tells the original's files from those of a repair that was cut short.
_ORIGINALS = f"{manifest.NAME}-repair{TEMPORARY_SUFFIX}"


def repair(
    disk: Disk,
    kept: Disk,
    hold_back: Callable[[Doubts], bool] = lambda doubts: False,
    progress: Progress = no_progress,
) -> Report | None:
    """None if there is no damage. `hold_back` is asked, before anything changes, only if there are doubts."""
    with suppress(Damaged):
        StoreFiles.listed(disk).close()  # so that locking makes no folder where there is no store
    with ExitStack() as stack:
        disk.lock()
        stack.callback(disk.unlock)
        report = Report(verify(disk, progress).damage)
        if not report.damage:
            return None
        files = stack.enter_context(closing(_open(disk)))
        rebuild = _Rebuild(files, report, progress)
        rebuild.read()
        report.held_back = bool(report.doubts.by_kind()) and hold_back(report.doubts)

        claim(kept, disk)
        stack.callback(kept.unlock)
        _copy_original(files, kept, progress)
        if files.is_guessed:
            disk.write_file(_ORIGINALS, "\n".join(file.info.name for file in files.all).encode())
            disk.sync_folder()
        try:
            repaired = rebuild.write()
            if rebuild.held_back:
                kept.write_file(HELD_BACK, rebuild.held_back)
            kept.write_file(REPORT, report.text().encode(errors="backslashreplace"))
            kept.sync_folder()
            disk.sync_folder()
        except Exception:
            with suppress(OSError):
                disk.remove_all(rebuild.created)
            raise
        _switch(disk, repaired)
        return report


def _open(disk: Disk) -> StoreFiles:
    try:
        return StoreFiles.listed(disk)
    except Damaged:
        names = disk.names()
        return StoreFiles.found(
            disk, disk.read_file(_ORIGINALS).decode().split() if _ORIGINALS in names else names
        )


def _copy_original(files: StoreFiles, kept: Disk, progress: Progress) -> None:
    disk, segments, done = files.disk, {file.info.name for file in files.all}, 0
    for name in disk.names():
        if name in segments or (is_part(name) and not manifest.SEGMENT_NAME.fullmatch(name)):
            with closing(disk.open(name)) as source, closing(kept.edit(name)) as copy:
                for offset in range(0, source.size(), WINDOW_BYTES):
                    copy.write(offset, read_around_errors(source, offset, WINDOW_BYTES))
                    progress("Keeping the original", min(done + offset, files.size), files.size)
                copy.sync()
                done += source.size()
    kept.sync_folder()


def _switch(disk: Disk, repaired: Manifest) -> None:
    manifest.save(disk, repaired)
    with closing(disk.edit(durable_mark.NAME)) as file:  # in place, since followers hold it open
        file.write(0, durable_mark.encode(repaired.settled_lsn, repaired.generation))
    torn = [name for name in disk.names() if name.startswith(TORN_PREFIX)]
    disk.remove_all([*manifest.unlisted(disk, repaired), *torn])


class _Rebuild:
    """Reads the damaged files twice: to decide what stands, and to write that."""

    def __init__(self, files: StoreFiles, report: Report, progress: Progress) -> None:
        self._files = files
        self._report = report
        self._progress = progress
        self._history = History(files)
        self._memory = MemoryRescue(self._history.checkpoint, self._history.end_lsn, report)
        self._keys = KeyRescue(report)
        self.created: list[str] = []
        self.held_back = bytearray()

    def read(self) -> None:
        history = self._history
        self._read_snapshot()
        for event in history.events(self._progress, "Reading"):
            if isinstance(event, Gap):
                self._skip(event)
            elif event.kind == frames.MEMORY:
                self._memory.add(event.lsn, event.payload)
            elif event.lsn > history.snapshot_lsn:
                self._keys.add(event.payload)
        self._memory.finish()
        self._keys.finish()

    def _read_snapshot(self) -> None:
        snapshot, offsets = self._history.snapshot, set[int]()
        for event in records_in(snapshot) if snapshot else ():
            if isinstance(event, Found):
                self._keys.add(event.payload)
                continue
            self._keys.skip(None)
            if not offsets:
                self._report.lost.append(f"Redis keys that {event.path} held at offset {event.offset}")
            offsets.add(event.offset)

    def _skip(self, gap: Gap) -> None:
        lsns, where = gap.lsns, f", at offset {gap.offset} of {gap.path}" if gap.path else ""
        if not gap.in_log:
            self._report.lost.append(f"the archived records among {lsns[0]} to {lsns[-1]}{where}")
        elif len(lsns) == 1:
            self._report.lost.append(f"record {lsns[0]}{where}")
        else:
            self._report.lost.append(f"records {lsns[0]} to {lsns[-1]}{where}")
        self._memory.losses.note_gap(gap)
        for lsn in lsns if gap.in_log else ():
            remains = gap.remnants.get(lsn, b"")
            if lsn > self._history.snapshot_lsn and not (remains and remnants.of_memory(remains)):
                self._keys.skip(remnants.of_effect(remains) if remains else None)

    def write(self) -> Manifest:
        report, catalog = self._report, self._memory.catalog
        archives = self._pack("archive", self._standing_memory(), limits.ARCHIVE_BYTES_MAX)
        if report.held_back:
            self._keys.hold_back()
        end_lsn, keyspace = self._memory.end_lsn, self._keys.keyspace
        snapshots = self._pack("snapshot", ((end_lsn, effect) for effect in keyspace.dump()), float("inf"))
        left_out = self._memory.doubtful if report.held_back else set()
        facts = (fact for space in catalog.spaces.values() for fact in space.facts.values())
        report.rules = sum(fact.live and fact.lsn not in left_out for fact in facts)
        report.notes = sum(note.lsn not in left_out for note in catalog.notes.values())
        report.keys = sum(len(database.values) for database in keyspace.databases)
        return Manifest(
            store_id=secrets.token_hex(8),  # which tells followers and caches that they hold another store
            generation=secrets.randbits(48),
            settled_lsn=end_lsn,
            folded_lsn=end_lsn,
            erased_lsn=catalog.tombstone_lsn,
            archives=tuple(archives),
            snapshot=snapshots[0] if snapshots else None,
        )

    def _standing_memory(self) -> Iterator[tuple[int, bytes]]:
        memory, catalog = self._memory, self._memory.catalog
        events = self._history.events(self._progress, "Writing")
        surviving = ((e.lsn, e.payload) for e in events if isinstance(e, Found) and e.kind == frames.MEMORY)
        inserted = sorted((lsn, records.encode(record)) for lsn, record in memory.inserted.items())
        withdrawals = []
        for lsn, payload in merge(surviving, inserted):
            if lsn in catalog.doomed:
                continue
            withdrawal = memory.withdrawal(lsn, payload)
            if self._report.held_back and lsn in memory.doubtful:
                for record in (records.decode(payload), withdrawal):
                    if isinstance(record, Note | Fact):
                        self.held_back += (
                            views.encode(views.view(record, catalog.spaces[record.space].name)) + b"\n"
                        )
                continue
            yield lsn, payload
            if withdrawal:
                withdrawals.append(withdrawal)
        for withdrawal in withdrawals:
            memory.append(withdrawal)
            yield memory.end_lsn, records.encode(withdrawal)

    def _pack(self, role: Role, payloads: Iterator[tuple[int, bytes]], size_max: float) -> list[SegmentInfo]:
        packed = []
        while first := next(payloads, None):
            with closing(Packer(self._files.disk, role)) as packer:
                self.created.append(packer.info.name)
                packer.add(*first)
                while packer.size < size_max and (following := next(payloads, None)):
                    packer.add(*following)
                packed.append(packer.finish())
        return packed
