import pytest

from atticd.engine import limits
from atticd.engine.base.sizes import KIB
from support.simulated_disk import Drive
from support.stores import add_note, set_key, set_rule, writing


@pytest.fixture
def small_files(monkeypatch):
    monkeypatch.setattr(limits, "LOG_SEGMENT_BYTES_MIN", 16 * KIB)
    monkeypatch.setattr(limits, "LOG_SEGMENT_BYTES_MAX", 16 * KIB)
    monkeypatch.setattr(limits, "LOG_HEADROOM_BYTES", 2 * KIB)
    monkeypatch.setattr(limits, "RESERVE_BYTES_MIN", 16 * KIB)
    monkeypatch.setattr(limits, "PACK_BYTES_MAX", 400)


@pytest.fixture
def drive(small_files):
    return Drive()


@pytest.fixture
def aged(small_files):
    """A cleanly stopped store with an archive, a snapshot, a checkpoint and several log segments."""
    drive = Drive()
    with writing(drive) as store:
        for number in range(24):
            set_rule(store, f"user/rule{number % 16}", f"rule text {number}")
            add_note(store, f"note text {number}")
            set_key(store, b"key%d" % (number % 16), b"value %d" % number)
            if number == 11:
                store.compact()
    return drive
