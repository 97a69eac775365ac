"""Edits of one note that were made unaware of each other."""

import pytest

from atticd.team import member
from atticd.transfer.revisions import export_lines
from support.machines import settle


@pytest.fixture
def note(red, blue):
    note = red.note_add("s", "Port 8443", tags=["api"], meta={"a": 1, "b": 1, "c": 1})
    settle(red, blue)
    return note


def fields(machine, note, *names):
    return tuple(map(machine.note_get(note).get, names))


@pytest.mark.parametrize("order", [1, -1])
def test_changes_of_different_fields_all_hold(red, blue, machine, note, order):
    green = machine("green")
    green.sync()
    edits = [
        lambda: red.note_update(note, text="Port 9443", meta={"a": True, "b": 1, "c": 1}),
        lambda: blue.note_update(note, importance=5) and blue.note_update(note, meta={"a": 1, "b": 2}),
        lambda: green.note_update(note, state="done", tags=["net"]),
    ]
    for edit in edits[::order]:
        edit()
    everyone = red, blue, green, machine("red")
    settle(*everyone[::order])
    for each in everyone:
        found = fields(each, note, "text", "importance", "state", "tags", "meta", "conflicts")
        assert found == ("Port 9443", 5, "done", ["net"], {"a": True, "b": 2}, None)
        assert each.note_get(note)["meta"]["a"] is True

    blue.note_update(note, importance=2)
    settle(blue, *everyone)
    assert {fields(each, note, "text", "importance", "conflicts") for each in everyone} == {
        ("Port 9443", 2, None)
    }


def test_two_changes_of_one_field_are_a_conflict_until_the_note_is_updated(red, blue, note):
    red.note_update(note, text="Port 1", importance=5)
    lost = red.note_get(note)["version"]
    blue.note_update(note, text="Port 2")
    settle(red, blue)
    red.store.compact()
    red.cut_power()
    for each, loser in ((red, "me"), (blue, "red")):
        assert fields(each, note, "text", "importance") == ("Port 2", 5)
        (contested,) = member.status(each).note_conflicts
        assert contested["conflicts"] == [{"field": "text", "version": lost, "by": loser}]
    assert [each["text"] for each in red.note_history(note)] == ["Port 2", "Port 2", "Port 1", "Port 8443"]
    assert red.note_get(note)["editor"] == "blue"

    red.note_update(note, text="Port 2")
    settle(red, blue)
    assert red.note_conflicts() == blue.note_conflicts() == []


def test_the_same_change_twice_is_no_conflict(red, blue, note):
    red.note_update(note, state="done")
    blue.note_update(note, state="done")
    settle(red, blue)
    assert fields(red, note, "state", "conflicts") == ("done", None)


def test_a_teammates_later_import_of_the_same_source_keeps_my_correction(red, blue):
    imported = [{"space": "s", "text": "typo", "source": "chat#1", "at": 1_700_000_000_000}]
    (note,) = red.note_add_many(imported)
    red.note_update(note, text="corrected")
    blue.note_add_many(imported)
    settle(red, blue)
    assert red.texts() == blue.texts() == ["corrected"]


def test_metas_too_large_to_combine_leave_a_note_that_still_syncs(red, blue, note):
    red.note_update(note, meta={"red": "x " * 30_000})
    blue.note_update(note, meta={"blue": "x " * 30_000})
    settle(red, blue)
    assert [each["field"] for each in red.note_get(note)["conflicts"]] == ["meta.red"]
    red.note_update(note, text="later")
    settle(red, blue)
    assert blue.texts() == ["later"]


def test_an_export_of_combined_edits_gives_the_same_store(red, blue, blank, note):
    red.note_update(note, text="Port 9443")
    blue.note_update(note, importance=5)
    settle(red, blue)
    new = blank()
    new.merge_many(red.changes()[1])
    assert new.note_history(note) == red.note_history(note)
    assert b"combines" not in b"".join(export_lines(red))
