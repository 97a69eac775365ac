import pytest

from atticd.engine import limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.sizes import KIB, MIB
from atticd.engine.log import frames
from support.stores import add_note, locate, open_store, reopened, set_key, writing


def test_waiting_commands_share_one_write_and_one_sync(drive):
    store, calls = open_store(drive), []
    set_key(store, b"first", b"")
    store.disk.before_call = lambda call, name: calls.append(call)
    for number in range(20):
        store.keyspace.databases[0].set(b"%d" % number, b"value")
        store.log.end_command()
    store.log.commit()
    assert calls == ["write", "sync"]


def test_a_group_ends_at_its_cap_but_only_between_commands(drive, monkeypatch):
    monkeypatch.setattr(limits, "GROUP_BYTES_MAX", 1000)
    store = open_store(drive)
    for _ in range(3):
        for number in range(5):
            store.keyspace.databases[0].set(b"%d" % number, bytes(300))
        store.log.end_command()
    store.log.commit()
    assert [(group.first_lsn, group.last_lsn) for group in store.segments.logs[0].groups()] == [
        (1, 5),
        (6, 10),
        (11, 15),
    ]


def test_a_huge_transaction_stays_one_group_and_takes_room_in_proportion(drive, monkeypatch):
    monkeypatch.setattr(limits, "GROUP_BYTES_MAX", 4 * KIB)
    store = open_store(drive)
    for number in range(1000):
        store.keyspace.databases[0].set(b"%d" % number, bytes(1000))
    store.log.commit()
    assert store.log.syncs == 1
    assert sum(log.info.size for log in store.segments.logs) < 5 * MIB
    drive.cut_power()
    assert len(reopened(drive)) == 1000


def test_a_group_too_large_to_read_back_is_refused(drive, monkeypatch):
    monkeypatch.setattr(limits, "COMMAND_LOG_BYTES_MAX", 100_000)
    with writing(drive) as store, pytest.raises(Refused, match="at most 100000 bytes"):
        set_key(store, b"key", bytes(100_000))
    assert reopened(drive) == {}


def test_groups_share_no_sector(drive):
    with writing(drive) as store:
        lsns = [set_key(store, b"key", b"value") for _ in range(3)]
    starts = [locate(drive, lsn)[1] - frames.GROUP_HEADER_BYTES for lsn in lsns]
    assert [start % frames.SECTOR_BYTES for start in starts] == [0, 0, 0]


def test_a_long_text_is_compressed(drive):
    with writing(drive) as store:
        note_id = add_note(store, text := "the same words " * 1000)
        lsn = store.log.lsn
    assert locate(drive, lsn)[2] < len(text) // 10
    assert reopened(drive) == {note_id: text}
