import errno

import pytest

from atticd.engine.base.errors import NotFound
from atticd.engine.log import manifest
from atticd.engine.log.segment import Segment
from atticd.engine.upkeep.verify import verify
from support.simulated_disk import os_error
from support.stores import (
    add_note,
    delete,
    flip,
    locate,
    named,
    open_store,
    overwrite,
    set_key,
    set_rule,
    writing,
)


def test_a_sound_store_has_every_record_counted_and_is_left_alone(aged):
    before = dict(aged.contents())
    found = verify(aged.disk())
    assert (found.damage, found.remarks) == ([], [])
    assert found.records == 1 + 24 + 24 + 12 + 12  # the space, rules, notes, the snapshot and later effects
    assert dict(aged.contents()) == before


def test_a_flip_anywhere_in_use_is_named_with_its_file_and_offset(aged):
    disk = aged.disk()
    for info in manifest.load(disk).segments:
        used = max((group.end for group in Segment(disk, info).groups()), default=0)
        for offset in (*range(0, 90, 7), *range(4000, used, 197)):
            flip(aged, info.name, offset)
            places = [one.offset for one in verify(disk).damage if one.file.endswith(info.name)]
            assert places and min(places) <= offset, (info.name, offset)
            assert info.role != "log" or offset - min(places) < 512
            flip(aged, info.name, offset)


@pytest.mark.parametrize("role", ["log", "archive", "snapshot"])
def test_a_missing_or_shortened_segment_is_named(aged, role):
    name = named(aged, role)[0]
    del aged.files[name].cached[4200:]
    assert any(one.file.endswith(name) and one.offset == 4200 for one in verify(aged.disk()).damage)
    delete(aged, name)
    assert any(one.file.endswith(name) and "missing" in one.problem for one in verify(aged.disk()).damage)


def test_it_goes_on_past_the_first_damage(aged):
    for role in ("archive", "snapshot"):
        flip(aged, named(aged, role)[0], 4200)
    flip(aged, "manifest", 40)
    files = {one.file.rpartition("/")[2].partition("-")[0] for one in verify(aged.disk()).damage}
    assert files == {"manifest", "archive", "snapshot"}


def test_a_bad_checkpoint_is_a_remark(aged):
    flip(aged, manifest.load(aged.disk()).checkpoint, 40)
    found = verify(aged.disk())
    assert not found.damage and "rebuilt" in found.remarks[0]


def test_a_torn_write_is_a_remark_but_a_published_one_is_damage(drive):
    with writing(drive, clean=False) as store:
        lsn = set_rule(store, "user/a", "acknowledged")
    name, offset, _ = locate(drive, lsn)
    overwrite(drive, name, offset + 512, b"half a group")
    found = verify(drive.disk())
    assert not found.damage and "unfinished write" in found.remarks[0]
    flip(drive, name, offset)
    assert "cannot be read" in verify(drive.disk()).damage[0].problem


def test_a_sector_that_the_device_cannot_read_is_damage(aged):
    name, disk = named(aged, "archive")[0], aged.disk()

    def fail(call, file):
        if (call, file) == ("read", name):
            raise os_error(errno.EIO)

    disk.before_call = fail
    assert {one.file for one in verify(disk).damage} == {disk.path(name)}


@pytest.mark.parametrize("every", [1, 2, 3, 7])
def test_a_live_writer_causes_no_false_alarm(aged, every):
    store, disk = open_store(aged), aged.disk()

    def write(call, name):
        if disk.calls % every == 0 and disk.calls < 150:
            add_note(store, "x" * 700)
            set_key(store, b"key", b"y" * 3000)
            if disk.calls % 21 == 0:
                store.compact()

    disk.before_call = write
    assert verify(disk).damage == []


def test_a_folder_with_no_store_is_refused(drive):
    with pytest.raises(NotFound, match="no store"):
        verify(drive.disk())
