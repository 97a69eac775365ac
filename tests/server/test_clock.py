"""The order of writing holds when the clock steps back."""

import time

import pytest

from support.machines import Machine

HOUR_MS = 3_600_000


@pytest.fixture
def machine(tmp_path):
    with Machine(tmp_path / "machine") as started:
        yield started


@pytest.fixture
def shift_clock(monkeypatch):
    def shift(hours, real=time.time_ns):
        monkeypatch.setattr(time, "time_ns", lambda: real() + hours * HOUR_MS * 10**6)

    return shift


@pytest.mark.parametrize("restart", [False, True])
def test_the_summary_written_last_is_the_last_chat(machine, shift_clock, restart):
    machine.note_add("s", "older", kind="summary", session="one")
    shift_clock(-2)
    for number in range(30):
        machine.note_add("s", f"turn {number}", kind="turn", session="two")
    if restart:
        machine.cut_power()
    machine.note_add("s", "newer", kind="summary", session="two")
    assert [note["text"] for note in machine.latest("s", kind="summary")] == ["newer", "older"]
    assert machine.latest("s", count=1)[0]["text"] == "newer"
    block = machine.context("s")["text"]
    assert '"newer"' in block.partition("Where the last chat stopped")[2].splitlines()[1]


def test_a_summary_from_under_a_clock_that_was_far_ahead_is_not_the_last_chat(machine, shift_clock):
    shift_clock(24 * 365)
    machine.note_add("s", "older", kind="summary", session="one")
    shift_clock(0)
    machine.note_add("s", "newer", kind="summary", session="two")
    assert (
        '"newer"' in machine.context("s")["text"].partition("Where the last chat stopped")[2].splitlines()[1]
    )


def test_a_note_dated_ahead_or_a_clock_that_was_far_out_misdates_nothing(machine, shift_clock):
    now = time.time_ns() // 10**6
    machine.note_add("s", "a reminder", at=now + 5 * HOUR_MS)
    shift_clock(24 * 365)
    machine.note_add("s", "under a wrong clock")
    shift_clock(0)
    assert machine.note_get(machine.note_add("s", "now"))["at"] < now + HOUR_MS
