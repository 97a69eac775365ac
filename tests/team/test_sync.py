"""What travels, and what it looks like where it lands."""

import time

import pytest

from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import DiskFull, Refused
from atticd.team import HubError, member
from atticd.team import limits as team_limits
from support.machines import as_everyone_sees_it, settle
from support.stores import set_key

YEAR = 365 * 24 * 3600


def test_rules_and_notes_arrive_whole_with_their_history_and_author(red, blue):
    red.fact_set("s/tests", "npm test", agent="codex", files=["package.json"])
    red.fact_set("s/tests", "make test")
    old = red.note_add("s", "Port 8443")
    text = 'Port 9443 \0 数据库 🙂 \'; DROP TABLE atticd.changes; -- \\N {"a",b}'
    fields = {
        "kind": "decision",
        "session": "c",
        "tags": ["api"],
        "meta": {"n": [1.5, None]},
        "importance": 5,
    }
    new = red.note_add("s", text, supersedes=[old], **fields)
    assert red.status().to_send == 5
    assert (red.sync().sent, blue.sync().received, red.status().to_send) == (5, 5, 0)

    assert [rule["text"] for rule in blue.fact_history("s/tests")] == ["make test", "npm test"]
    assert blue.note_get(new) == red.note_get(new) | {"author": "red"}
    assert blue.note_get(old)["superseded_by"] == new
    assert as_everyone_sees_it(blue, "blue") == as_everyone_sees_it(red, "red")


def test_nothing_leaves_until_it_is_named(hub, machine):
    red = machine("red", space=None)
    for space in ("s", "s2", "user"):
        red.note_add(space, f"note of {space}.")
    red.note_add("s", "a raw turn", kind="turn")
    assert red.syncer.round() == []
    assert "note of" not in hub.dump()

    red.share("s")
    red.sync()
    assert [body for (body,) in hub.sql("SELECT body::json->>'text' FROM atticd.changes")] == ["note of s."]


def test_asking_for_turns_sends_the_earlier_ones_too(red, blue):
    red.note_add("s", "a raw turn", kind="turn")
    red.note_add("s", "a note")
    settle(red, blue)
    red.share("s", turns=True)
    assert (red.sync().sent, blue.sync().received) == (1, 1)
    assert blue.texts() == ["a note", "a raw turn"]


@pytest.mark.parametrize("other_role", ["blue", "red"], ids=["own role", "shared role"])
def test_the_user_space_follows_one_person_only(machine, other_role):
    laptop, desktop = (machine("red", "first", "user") for _ in range(2))
    teammate = machine(other_role, "second", "user")
    laptop.fact_set("user/style", "Be brief")
    teammate.fact_set("user/style", "Explain everything")
    settle(laptop, desktop, teammate)
    assert "author" not in desktop.fact_get("user/style")
    assert desktop.texts("user") == laptop.texts("user") == ["Be brief"]
    assert len(teammate.fact_history("user/style")) == 1


def test_clones_of_one_remote_meet_and_namesakes_stay_apart(machine):
    def clone(role, folder, remote):
        new = machine(role, space=None)
        new.share(new.space_resolve(folder, checkout=f"checkout:{role}", origin=f"remote:{remote}"))
        return new

    red, blue, green = clone("red", "api", "h/a"), clone("blue", "work", "h/a"), clone("green", "api", "h/b")
    red.fact_set("repo/api/db/port", "5432")
    settle(red, blue, green)
    assert blue.fact_get("repo/work/db/port")["text"] == "5432"
    assert green.fact_list() == []


def test_a_repository_with_no_remote_needs_a_name_to_meet_under(red, blue):
    for each in (red, blue):
        each.space_resolve("api", checkout="checkout:1", origin=None)
        with pytest.raises(Refused, match="--as NAME"):
            each.share("repo/api")
        each.share("repo/api", named="api")
    red.share("repo/api", turns=True)  # the name is remembered
    red.note_add("repo/api", "found")
    settle(red, blue)
    assert blue.texts("repo/api") == ["found"]
    with pytest.raises(Refused, match="already shared"):
        red.share("other", named="api")
    with pytest.raises(Refused, match="your own machines"):
        red.share("user", named="everyone")


@pytest.mark.parametrize("skew", [0, -YEAR, YEAR])
@pytest.mark.parametrize("order", [1, -1])
def test_offline_edits_have_one_winner_and_conflict_until_the_rule_is_set(
    red, blue, monkeypatch, skew, order
):
    red.fact_set("s/port", "80")
    settle(red, blue)
    red.fact_set("s/port", "8443")
    with monkeypatch.context() as skewed:
        skewed.setattr(time, "time_ns", lambda real=time.time_ns: real() + skew * 10**9)
        blue.fact_set("s/port", "9443")
    settle(*[red, blue][::order])
    assert as_everyone_sees_it(red, "red") == as_everyone_sees_it(blue, "blue")
    (conflict,) = member.status(red).conflicts
    assert {conflict["current"]["text"], conflict["lost"][0]["text"]} == {"8443", "9443"}
    assert len(red.fact_history("s/port")) == 3

    red.fact_set("s/port", "443")
    settle(red, blue)
    assert blue.texts() == ["443"]
    assert not red.conflicts() and not blue.conflicts()


def test_an_edit_of_a_teammates_note_says_who_made_it(red, blue, machine):
    note = red.note_add("s", "Add an index", kind="task")
    settle(red, blue)
    blue.note_update(note, state="done")
    green = machine("green")
    settle(blue, red, green)
    seen = [(each.note_get(note).get("author"), each.note_get(note)["editor"]) for each in (red, blue, green)]
    assert seen == [(None, "blue"), ("red", "me"), ("red", "blue")]


def test_a_teammates_record_that_was_imported_is_not_sent_in_their_name(red, blue):
    record = {"type": "note", "id": "a" * 20, "space": "s", "version": f"{1:015x}-00000000", "at": 1}
    assert red.merge_many([record | {"text": "from an export", "author": "green"}]) == [1]
    settle(red, blue)
    assert blue.texts() == []


def test_pages_are_bounded_by_rows_and_by_bytes(red, blue, monkeypatch):
    monkeypatch.setattr(team_limits, "TEAM_PAGE_ROWS", 7)
    monkeypatch.setattr(team_limits, "TEAM_PAGE_BYTES", 2000)
    for number in range(30):
        red.note_add("s", f"{number} " * (2000 if number in (11, 12) else 1))
    settle(red, blue)
    assert blue.texts() == red.texts()
    assert [len(blue.syncer.hub.page("space:s", after, 30)) for after in (0, 9, 12)] == [7, 3, 1]


def test_the_largest_text_travels(red, blue):
    note = red.note_add("s", "\x01" * base_limits.TEXT_BYTES_MAX)
    settle(red, blue)
    assert len(blue.note_get(note)["text"]) == base_limits.TEXT_BYTES_MAX


def test_an_idle_round_asks_one_question_and_writes_nothing(machine, relay):
    red = machine("red", port=relay.port)
    red.share("other")
    red.note_add("s", "x")
    settle(red)
    packets, lsn = [], red.store.log.lsn
    relay.tap = packets.append
    red.sync()
    assert sum(packet.count(b"FROM atticd.changes") for packet in packets) == 1
    assert len(packets) == 2 and red.store.log.lsn == lsn


def test_passing_over_unshared_writes_is_saved_now_and_then_and_comes_to_rest(red, monkeypatch):
    monkeypatch.setattr(team_limits, "TEAM_PAGE_ROWS", 5)
    for number in range(100):
        red.note_add("other", f"{number}")
    saved = set()
    for _ in range(30):
        for number in range(10):
            set_key(red.store, b"key", b"%d" % number)
        red.sync()
        saved.add(red.setting_get("s", "team-cursor"))
    assert len(saved) <= 2 and None not in saved


def test_a_full_disk_loses_no_row(red, blue, monkeypatch):
    red.note_add("s", "x")
    red.sync()
    with monkeypatch.context() as full, pytest.raises(HubError, match="disk is full"):
        full.setattr(blue, "merge_many", lambda records: [DiskFull() for _ in records])
        blue.sync()
    assert member.status(blue).failing
    assert (blue.sync().received, blue.status().rejected, member.status(blue).failing) == (1, 0, False)


def test_leaving_keeps_memory_and_joining_again_shares_nothing(hub, red, blue, machine):
    blue.note_add("s", "theirs")
    settle(blue, red)
    red.note_add("s", "unsent")
    assert [each.to_send for each in member.leave(red)] == [1]
    assert red.texts() == ["theirs", "unsent"]
    assert not member.status(red).joined
    member.join(red, blue.syncer.hub.link.given | {"user": "red"})
    assert red.syncer.round() == []


def test_the_rules_of_private_files_stay_here(red, blue):
    red.fact_set("s/claude-local-md/me", "hush", agent="import")
    red.fact_delete("s/claude-local-md/me")
    red.fact_set("s/mine/agents-md/general", "hush", agent="import", meta={"private_to": "/code/s"})
    red.fact_set("s/claude-md/tests", "make test", agent="import")
    assert (red.status().to_send, red.sync().sent, blue.sync().received) == (1, 1, 1)
