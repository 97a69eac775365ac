"""The real disk, which the simulation stands in for."""

import os
import random
import resource
import shutil
from contextlib import closing

import pytest

from atticd.engine.base import limits
from atticd.engine.base.errors import Locked
from atticd.engine.base.sizes import MIB
from atticd.engine.disk import BLOCK_BYTES, Disk
from atticd.engine.store import Store
from support.stores import contents, set_key, set_rule


@pytest.fixture(autouse=True)
def no_wait_for_the_lock(monkeypatch):
    monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 0)


def test_a_second_writer_is_refused_until_the_first_closes(store_folder):
    with closing(Store(Disk(store_folder))), pytest.raises(Locked, match=str(store_folder)):
        Store(Disk(store_folder))
    Store(Disk(store_folder)).close()


def test_deleting_files_does_not_defeat_the_lock(store_folder):
    with closing(Store(Disk(store_folder))) as store:
        store.log.disk_space.wait()
        for path in store_folder.iterdir():
            path.unlink()
        with pytest.raises(Locked):
            Store(Disk(store_folder))


@pytest.mark.parametrize("displace", [shutil.rmtree, lambda folder: folder.rename(folder.with_name("moved"))])
def test_a_writer_that_lost_its_folder_leaves_the_next_store_there_alone(store_folder, displace):
    old = Store(Disk(store_folder))
    set_rule(old, "user/old", "text")
    old.log.disk_space.wait()
    displace(store_folder)
    with closing(Store(Disk(store_folder))) as new:
        set_rule(new, "user/new", "text")
    old.close()
    with closing(Store(Disk(store_folder))) as new:
        assert contents(new) == {"user/new": "text"}


def test_a_fresh_store_is_private_and_takes_a_few_mib(store_folder):
    with closing(Store(Disk(store_folder))) as store:
        set_rule(store, "user/rule", "text")
        store.log.disk_space.wait()
        files = [path.stat() for path in store_folder.iterdir()]
    assert sum(file.st_blocks for file in files) * 512 < 8 * MIB
    assert {file.st_mode & 0o777 for file in files} == {0o600}
    assert store_folder.stat().st_mode & 0o777 == 0o700


def test_a_store_with_more_segments_than_the_soft_limit_on_files_opens(store_folder, small_files):
    with closing(Store(Disk(store_folder))) as store:
        for number in range(30):
            set_key(store, b"key", b"%d" % number * 9000)
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 10, before[1]))
    try:
        with closing(Store(Disk(store_folder))) as store:
            assert len(store.segments.logs) > 20
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_an_appender_keeps_what_shares_a_block_with_each_write(tmp_path):
    chance, disk, written = random.Random(0), Disk(tmp_path), b""
    for _ in range(5):
        with closing(disk.appender("file")) as file:
            for size in chance.sample([512, 512, 1536, 3584, BLOCK_BYTES, 4608, 256 * 1024, 600 * 1024], 8):
                file.write(len(written), data := chance.randbytes(size))
                written += data
    stored = disk.read_file("file")
    assert stored == written.ljust(len(stored), b"\0")


def test_a_file_is_named_as_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        Store(Disk(tmp_path / "file"))
