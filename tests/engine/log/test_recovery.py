"""What a start makes of each way that the log can end."""

import errno

import pytest

from atticd.engine.base.errors import Damaged, ReadOnly, Refused, SyncFailed, UnknownFormat
from atticd.engine.log import envelope, frames, manifest
from atticd.engine.log.recovery import TORN_PREFIX
from atticd.engine.upkeep.repair import repair
from support.simulated_disk import Drive, os_error
from support.stores import (
    contents,
    delete,
    elsewhere,
    flip,
    locate,
    named,
    open_store,
    overwrite,
    reopened,
    set_rule,
    wipe,
    writing,
)


def write_rules(drive, count, clean):
    with writing(drive, clean) as store:
        return [set_rule(store, f"user/{number}", f"text {number}") for number in range(count)]


def rules(count):
    return {f"user/{number}": f"text {number}" for number in range(count)}


def group_of(drive, lsn):
    name, offset, _ = locate(drive, lsn)
    return name, offset - offset % frames.SECTOR_BYTES


def bytes_of(drive):
    return {name: bytes(inode.cached) for name, inode in drive.files.items()}


def refusal(drive, kind=Damaged):
    """A start that is refused changes nothing, and lets go of the folder."""
    before = bytes_of(drive)
    with pytest.raises(kind) as caught:
        open_store(drive)
    assert bytes_of(drive) == before
    assert drive.locker is None
    return caught.value


def fail_on(disk, call, prefix, number=errno.EIO):
    calls = []

    def before_call(made, name):
        if made == call and name.startswith(prefix):
            calls.append(name)
            raise os_error(number)

    disk.before_call = before_call
    return calls


def test_a_torn_tail_is_cut_kept_aside_and_reported(drive):
    name, offset = group_of(drive, write_rules(drive, 3, clean=False)[-1])
    flip(drive, name, offset + 40)
    torn = bytes(drive.files[name].cached[offset : offset + frames.SECTOR_BYTES])

    store = open_store(drive)
    (tail,) = store.torn_tails
    assert contents(store) == rules(2)
    assert all(part in str(tail) for part in (name, str(offset), tail.kept_as))
    drive.cut_power()
    assert drive.files[tail.kept_as].cached == torn
    assert not any(drive.files[name].cached[offset:])
    assert not open_store(drive).torn_tails


def test_a_group_that_lost_its_first_sector_is_a_torn_tail(drive):
    with writing(drive, clean=False) as store:
        set_rule(store, "user/0", "text 0")
        name, offset = group_of(drive, set_rule(store, "user/long", "long " * 150))
    overwrite(drive, name, offset, bytes(frames.SECTOR_BYTES))
    store = open_store(drive)
    assert (contents(store), len(store.torn_tails)) == (rules(1), 1)


def test_writes_after_a_cut_tail_survive(drive):
    name, offset = group_of(drive, write_rules(drive, 3, clean=False)[-1])
    flip(drive, name, offset)
    set_rule(open_store(drive), "user/2", "again")
    drive.cut_power()
    assert reopened(drive) == rules(2) | {"user/2": "again"}


def test_a_copy_of_a_group_at_another_offset_is_not_a_group(drive):
    name, offset = group_of(drive, write_rules(drive, 2, clean=False)[-1])
    group = drive.files[name].cached[offset : offset + frames.SECTOR_BYTES]
    overwrite(drive, name, offset + frames.SECTOR_BYTES, group)
    store = open_store(drive)
    assert (contents(store), len(store.torn_tails)) == (rules(2), 1)


@pytest.mark.parametrize("count", [3, 60], ids=["in its segment", "in a later segment"])
@pytest.mark.parametrize("zeroed", [False, True])
def test_a_bad_group_before_a_good_one_is_refused(drive, count, zeroed):
    name, offset = group_of(drive, write_rules(drive, count, clean=False)[1])
    overwrite(drive, name, offset, bytes(frames.SECTOR_BYTES)) if zeroed else flip(drive, name, offset + 40)
    message = str(refusal(drive))
    assert f"{name} is damaged at offset {offset}" in message
    assert "`atticd repair`" in message


def test_a_bad_last_group_before_a_clean_stop_is_refused(drive):
    lsn = write_rules(drive, 3, clean=True)[-1]
    name, offset = group_of(drive, lsn)
    wipe(drive, lsn)
    assert f"{name} is damaged at offset {offset}" in str(refusal(drive))


def test_a_group_that_a_start_has_settled_is_never_cut_later(drive):
    name, offset = group_of(drive, write_rules(drive, 3, clean=False)[-1])
    open_store(drive).disk.kill()
    flip(drive, name, offset + 40)
    assert refusal(drive).offset == offset


@pytest.mark.parametrize("prefix", ["log", "archive", "snapshot"])
@pytest.mark.parametrize("place", [0, -1])
def test_a_missing_segment_is_refused(aged, prefix, place):
    delete(aged, name := named(aged, prefix)[place])
    assert f"{name} is damaged at offset 0: the file is missing" in str(refusal(aged))


def test_a_missing_manifest_is_not_taken_for_a_new_store(aged):
    delete(aged, manifest.NAME)
    assert refusal(aged).file.endswith(manifest.NAME)


def test_a_shortened_segment_is_refused(aged):
    name = named(aged, "log")[-1]
    del aged.files[name].cached[-512:]
    assert refusal(aged).offset == len(aged.files[name].cached)


def test_segments_that_swapped_names_are_refused(aged):
    first, second = named(aged, "log")[:2]
    aged.files[first], aged.files[second] = aged.files[second], aged.files[first]
    assert "not the segment that the manifest names" in str(refusal(aged))


@pytest.mark.parametrize("prefix", ["manifest", "log", "archive", "snapshot"])
def test_an_unknown_version_is_refused_and_never_cut(aged, prefix, monkeypatch):
    name = (named(aged, prefix) or [prefix])[-1]
    data = bytes(aged.files[name].cached)
    body = envelope.unwrap(data[:8], data, name)
    with monkeypatch.context() as newer:
        newer.setattr(envelope, "FORMAT_VERSION", 7)
        overwrite(aged, name, 0, envelope.wrap(data[:8], body))
    assert "has format version 7" in str(refusal(aged, UnknownFormat))


@pytest.mark.parametrize("prefix", ["manifest", "log"])
def test_a_damaged_version_does_not_pass_for_a_newer_one(aged, prefix):
    expected = reopened(aged)
    overwrite(aged, (named(aged, prefix) or [prefix])[-1], 8, b"\x07")
    assert "at offset 8: it claims format version 7" in str(refusal(aged))
    repair(aged.disk(), elsewhere(Drive()))
    assert reopened(aged) == expected


@pytest.mark.parametrize("name", ["durable", "reserve", "index"])
def test_a_new_store_takes_over_no_file_that_was_there(drive, name):
    drive.disk().write_file(name, b"someone's own")
    assert f"has no store, but has {name}" in str(refusal(drive, Refused))


def test_a_store_that_lost_every_segment_and_its_manifest_does_not_start_empty(aged):
    delete(aged, manifest.NAME, *named(aged, ""))
    refusal(aged, Refused)


@pytest.mark.parametrize("fill", [b"\0", b"?"], ids=["zeroed", "garbled"])
def test_acknowledged_records_that_are_gone_from_the_end_are_reported(drive, fill):
    lsns = write_rules(drive, 4, clean=False)
    name, offset = group_of(drive, lsns[2])
    overwrite(drive, name, offset, fill * 2 * frames.SECTOR_BYTES)
    store = open_store(drive)
    assert (contents(store), store.lost_records) == (rules(2), 2)
    assert f"records {lsns[2]} to {lsns[3]} were acknowledged" in store.warnings()[-1]
    store.disk.kill()
    assert not open_store(drive).warnings()


@pytest.mark.parametrize(
    ("kind", "codec"), [(9, frames.PLAIN), (frames.MEMORY, 9), (frames.MEMORY, frames.PLAIN)]
)
def test_a_last_record_of_an_unknown_form_is_refused_and_never_cut(drive, kind, codec):
    lsn = write_rules(drive, 1, clean=False)[-1]
    name, offset = group_of(drive, lsn)
    offset += frames.SECTOR_BYTES
    frames.put_record(group := frames.new_group(), lsn + 1, kind, codec, b"\x91\x63")
    frames.close_group(group, lsn + 1, lsn + 1, True, manifest.load(drive.disk()).logs[0].salt, offset)
    overwrite(drive, name, offset, group)
    refusal(drive, UnknownFormat)


def test_a_store_that_cannot_be_written_starts_read_only(drive):
    name, offset = group_of(drive, write_rules(drive, 3, clean=False)[-1])
    flip(drive, name, offset)
    drive.read_only = True
    store = open_store(drive)
    assert contents(store) == rules(2)
    for write in (lambda: set_rule(store, "user/new", "text"), store.compact):
        with pytest.raises(ReadOnly, match="Read-only file system"):
            write()
    assert contents(store) == rules(2)
    store.close()
    assert not any(name.startswith(TORN_PREFIX) for name in drive.files)


def test_no_group_follows_one_that_was_not_written_whatever_the_reason(drive):
    def run_out_of_memory():
        raise MemoryError

    store = open_store(drive)
    set_rule(store, "user/0", "text 0")
    store.disk.fail_call(1, run_out_of_memory)
    for _ in range(2):
        with pytest.raises(SyncFailed):
            set_rule(store, "user/1", "text 1")
    store.close()
    assert reopened(drive) == rules(1)


def test_a_failed_sync_is_never_retried(drive):
    store = open_store(drive)
    lsn = set_rule(store, "user/0", "text 0")
    calls = fail_on(store.disk, "sync", "log-")
    for attempt in (lambda: set_rule(store, "user/1", "text"), store.log.commit, store.compact):
        with pytest.raises(SyncFailed):
            attempt()
    assert (len(calls), store.log.durable_lsn) == (1, lsn)


@pytest.mark.parametrize("seed", range(8))
def test_a_start_rewrites_the_group_that_a_failed_sync_left_in_the_cache(small_files, seed):
    store = open_store(drive := Drive(seed))
    set_rule(store, "user/0", "text 0")
    fail_on(store.disk, "sync", "log-")
    with pytest.raises(SyncFailed):
        set_rule(store, "user/1", "text 1")
    store.disk.kill()
    assert contents(open_store(drive)) == rules(2)
    drive.cut_power()
    assert reopened(drive) == rules(2)
