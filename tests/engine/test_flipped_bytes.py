"""One wrong byte anywhere gives a rebuild or an error that names the file, and never a wrong answer."""

import random
from collections import Counter
from contextlib import closing

import pytest

from atticd.engine.base.errors import Corrupt, Damaged, UnknownFormat
from atticd.engine.follower import Follower
from atticd.engine.log import frames, manifest
from atticd.engine.log.segment import HEADER_BYTES, Segment
from support.crashes.model import memory_of
from support.stores import contents, copy_of, delete, flip, open_store, set_rule, writing

ENVELOPE_BYTES = 24
FRAME_BYTES = frames.GROUP_HEADER_BYTES + frames.RECORD_HEADER_BYTES


def places(drive, name):
    """Every byte of the first headers, and some of each other region. Each comes with its group."""
    size, chance = len(drive.files[name].cached), random.Random(0)
    spread = [chance.randrange(size) for _ in range(12)]
    yield from ((offset, None) for offset in (*range(min(ENVELOPE_BYTES + 4, size)), size - 1))
    info = next((info for info in manifest.load(drive.disk()).segments if info.name == name), None)
    if info is None:
        yield from ((offset, None) for offset in spread)
        return
    groups = list(Segment(drive.disk(), info).groups())
    yield from ((offset, None) for offset in (HEADER_BYTES - 1, min(groups[-1].end, size - 1)))
    for group in groups[:1] + groups[len(groups) // 2 :][:1] + groups[-1:]:
        starts = range(FRAME_BYTES) if group is groups[0] else (0, 8, 12, 20, 28, 29, 37, 41, 49, 50)
        inside = (*starts, *(chance.randrange(group.size) for _ in range(4)), group.size - 1)
        yield from ((group.offset + start, group) for start in inside)
        yield group.end - 1, None


def read_as_writer(drive):
    with closing(open_store(drive)) as store:
        return memory_of(store.memory), contents(store)


def read_as_follower(drive):
    with closing(Follower(drive.disk())) as follower:
        follower.refresh()
        return memory_of(follower.memory)


def compact_and_read(drive):
    """Compaction must not give a wrong byte a right checksum."""
    with closing(open_store(drive)) as store:
        store.compact()
    return read_as_writer(drive)


@pytest.mark.parametrize("read", [read_as_writer, read_as_follower, compact_and_read])
@pytest.mark.parametrize(
    "prefix", ["manifest", "log", "archive", "snapshot", "checkpoint", "durable", "reserve"]
)
def test_after_a_clean_stop(aged, prefix, read):
    expected, outcomes = read(copy_of(aged)), Counter()
    names = [name for name in aged.files if name.startswith(prefix)]
    for name in names[:1] + names[1:][-1:]:
        for offset, _ in places(aged, name):
            flip(drive := copy_of(aged), name, offset, 1 << offset % 8)
            try:
                assert read(drive) == expected, f"{name} at {offset}"
                outcomes["right"] += 1
            except (Damaged, UnknownFormat) as error:
                assert name in str(error)
                outcomes["named"] += 1
    is_cache = prefix in ("checkpoint", "durable", "reserve")
    assert outcomes["right"] if is_cache else outcomes["named"]
    assert not (is_cache and outcomes["named"])


def test_an_archive_with_no_checkpoint_is_checked_at_the_start(aged):
    current = manifest.load(aged.disk())
    delete(aged, current.checkpoint)
    name = current.archives[0].name
    for offset, group in places(aged, name):
        if group:
            flip(drive := copy_of(aged), name, offset)
            with pytest.raises(Damaged, match=f"{name} is damaged at offset {group.offset}"):
                open_store(drive)


def test_after_a_crash_only_the_last_group_is_cut_and_that_is_reported(aged):
    with writing(aged, clean=False) as store:
        set_rule(store, "user/late", "first")
        without_last = contents(store)
        last_lsn = set_rule(store, "user/late", "last")
    name = store.segments.logs[-1].info.name
    for offset, group in places(aged, name):
        if group:
            flip(drive := copy_of(aged), name, offset)
            if group.last_lsn == last_lsn:
                store = open_store(drive)
                assert [tail.offset for tail in store.torn_tails] == [group.offset]
                assert contents(store) == without_last
            else:
                with pytest.raises(Damaged, match=f"{name} is damaged at offset {group.offset}"):
                    open_store(drive)


def test_a_byte_that_flips_under_a_running_store_is_named_when_read(aged):
    store = open_store(aged)
    for segment in (store.segments.archives[0], store.segments.logs[0]):
        flip(aged, segment.info.name, segment.table.offsets[0] + frames.RECORD_HEADER_BYTES)
        with pytest.raises(
            Corrupt, match=f"{segment.info.name} is damaged at offset {segment.table.offsets[0]}"
        ):
            store.memory.record(segment.table.lsns[0])
