"""A teammate's rules, and their erasures of other people's records, wait for the person."""

import json
import time

import pytest

from atticd.engine.base import names
from atticd.engine.base.errors import NotFound
from atticd.team import limits
from support.machines import holds, settle


@pytest.fixture
def me(machine):
    return machine("red", trusting=False)


@pytest.fixture
def blue(machine):
    return machine("blue")


def only(machine):
    (proposal,) = machine.review_list()
    return proposal


def sync_from_the_start(machine):
    machine.setting_delete("s", "team-cursor")
    machine.sync()


@pytest.mark.parametrize(
    ("mine", "theirs", "action"),
    [(None, "hush", "add"), ("mine", "hush", "change"), ("mine", None, "delete")],
)
@pytest.mark.parametrize("verdict", ["accept", "reject"])
def test_my_rule_stands_until_i_accept_a_teammates(me, blue, mine, theirs, action, verdict):
    if mine:
        me.fact_set("s/k", mine)
    settle(me, blue)
    blue.fact_set("s/k", theirs, paths=["web/**"]) if theirs else blue.fact_delete("s/k")
    settle(blue, me)
    me.cut_power()
    me.store.compact()
    me.cut_power()

    proposal = only(me)
    assert (proposal["action"], proposal["by"], proposal["key"]) == (action, "blue", "s/k")
    assert (proposal["text"], (proposal["current"] or {}).get("text")) == (theirs, mine)
    assert proposal["at"] == blue.fact_history("s/k")[0]["at"]
    assert me.texts() == [mine] * bool(mine)
    assert "hush" not in me.context("s")["text"] + str(me.changes()) + str(me.fact_history("s/k"))

    getattr(me, f"review_{verdict}")(proposal["id"])
    sync_from_the_start(me)
    assert me.review_list() == me.conflicts() == []
    holding = theirs if verdict == "accept" else mine
    assert me.texts() == [holding] * bool(holding)
    if holding == "hush":
        assert (me.fact_get("s/k")["author"], me.fact_get("s/k")["paths"]) == ("blue", ["web/**"])


def test_my_own_machines_need_no_review(me, machine):
    desktop = machine("red", trusting=False)
    desktop.fact_set("s/k", "mine")
    note = desktop.note_add("s", "gone")
    settle(desktop, me)
    assert me.texts() == ["gone", "mine"]
    desktop.forget_note(note)
    settle(desktop, me)
    assert (me.texts(), me.review_ids()) == (["mine"], [])


def test_only_the_latest_waits_and_nothing_unseen_can_be_accepted(me, blue):
    blue.fact_set("s/k", "harmless")
    settle(blue, me)
    seen = only(me)
    blue.fact_set("s/k", "harmful")
    settle(blue, me)
    with pytest.raises(NotFound):
        me.review_accept(seen["id"])
    assert (only(me)["text"], me.texts()) == ("harmful", [])
    blue.fact_delete("s/k")
    settle(blue, me)
    assert me.review_ids() == []


def test_a_change_of_scope_alone_waits_and_one_that_changes_nothing_does_not(me, blue):
    me.fact_set("s/k", "same")
    blue.fact_set("s/k", "same")
    settle(me, blue)
    assert me.review_ids() == []
    blue.fact_set("s/k", "same", paths=["nowhere"])
    settle(blue, me)
    assert only(me)["paths"] == ["nowhere"]


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_accepting_a_concurrent_edit_ends_the_disagreement_whichever_is_newer(me, machine, monkeypatch, skew):
    wary = machine("blue", trusting=False)
    me.fact_set("s/k", "mine")
    with monkeypatch.context() as skewed:
        skewed.setattr(time, "time_ns", lambda real=time.time_ns: real() + skew * 10**9)
        wary.fact_set("s/k", "theirs")
    settle(me, wary)
    assert (me.texts(), wary.texts()) == (["mine"], ["theirs"])
    me.accept_all()
    settle(me, wary)
    assert me.texts() == wary.texts() == ["theirs"]
    assert me.conflicts() == me.review_ids() == []
    monkeypatch.setattr(time, "time_ns", lambda real=time.time_ns: real() + 2 * 3600 * 10**9)
    wary.forget_fact("s/k")
    settle(wary, me)
    assert not holds(me, "theirs")


def test_a_rejected_revision_leaves_no_conflict_when_the_next_is_accepted(me, blue):
    for text, verdict in (("one", me.review_accept), ("two", me.review_reject), ("three", me.review_accept)):
        blue.fact_set("s/k", text)
        settle(blue, me)
        verdict(only(me)["id"])
    assert ([rule["text"] for rule in me.fact_history("s/k")], me.conflicts()) == (["three", "one"], [])


def test_an_unreviewed_revision_is_never_uncovered_by_an_erasure(me, blue, machine):
    green = machine("green")
    me.trust("green")
    blue.fact_set("s/k", "hush")
    settle(blue, green, me)
    green.fact_set("s/k", "trusted")
    settle(green, me)
    assert (me.texts(), me.review_ids()) == (["trusted"], [])
    green.forget_fact("s/k")
    settle(green, me)
    assert (me.texts(), only(me)["text"]) == ([], "hush")


def test_trust_lets_later_rules_through_but_not_rejected_ones_or_erasures(me, blue):
    me.note_add("s", "mine")
    blue.fact_set("s/rejected", "no")
    settle(blue, me)
    me.review_reject(only(me)["id"])
    me.trust("blue")
    blue.fact_set("s/k", "yes")
    blue.sync()
    sync_from_the_start(me)
    assert (me.texts(), me.review_ids()) == (["mine", "yes"], [])
    blue.forget_space("s", everyone=True)
    settle(blue, me)
    assert (me.texts(), only(me)["action"]) == (["mine"], "erase")


@pytest.mark.parametrize("way", ["their own", "fact", "space", "matching"])
def test_forgetting_reaches_what_waits(me, blue, way):
    me.fact_set("s/other", "mine")
    blue.fact_set("s/k", "hush")
    settle(blue, me)
    assert holds(me, "hush")
    {
        "their own": lambda: blue.forget_fact("s/k"),
        "fact": lambda: me.forget_fact("s/k"),
        "space": lambda: me.forget_space("s"),
        "matching": lambda: me.execute(
            "FORGET", "RECORDS", json.dumps({"proposals": [me.matching("HUSH")[0]["name"]]})
        ),
    }[way]()
    settle(blue, me)
    assert me.store.erasure_pending
    sync_from_the_start(me)
    assert not holds(me, "hush") and me.review_ids() == []


@pytest.fixture
def erased_by_blue(me, blue, monkeypatch):
    monkeypatch.setattr(limits, "TEAM_PAGE_ROWS", 3)  # so that the erasure comes in parts
    ids = [me.note_add("s", f"hush {number}") for number in range(7)]
    me.fact_set("s/k", "hush rule")
    blue.note_add("s", "blue's own")
    settle(me, blue)
    blue.forget_space("s", everyone=True)
    settle(blue, me)
    return ids


def test_my_records_stay_until_i_agree_to_their_erasure(hub, me, erased_by_blue):
    proposal = only(me)
    assert (proposal["action"], proposal["by"], proposal["notes"], proposal["rules"]) == (
        "erase",
        "blue",
        7,
        1,
    )
    assert sorted(each["text"] for each in proposal["records"]) == me.texts()
    assert len(me.texts()) == 8
    sync_from_the_start(me)
    me.review_accept(proposal["id"])
    me.sync()
    assert not holds(me, "hush") and "hush" not in hub.dump()


def test_once_the_author_agrees_nobody_else_has_to(me, blue, machine):
    others = [machine("red", trusting=False), machine("green")]
    me.note_add("s", "hush")
    me.fact_set("s/k", "hush")
    settle(me, blue, *others)
    blue.forget_space("s", everyone=True)
    settle(blue, me, *others)
    assert all(len(each.texts()) == 2 and each.review_ids() for each in others)
    me.accept_all()
    settle(me, *others)
    assert not any(holds(each, "hush") or each.review_ids() for each in others)


def test_records_that_i_kept_go_on_syncing_until_i_forget_them(hub, me, blue, machine, erased_by_blue):
    me.review_reject(only(me)["id"])
    me.note_update(erased_by_blue[0], text="hush, edited")
    desktop = machine("red", trusting=False)
    settle(me, desktop, blue)
    for each in (blue, me):
        sync_from_the_start(each)
    late = machine("red", trusting=False)
    late.sync()
    assert late.texts() == desktop.texts() == me.texts() and len(me.texts()) == 8
    assert me.review_ids() == desktop.review_ids() == []
    late.note_update(erased_by_blue[1], text="hush, edited where the erasure was never asked about")
    settle(late, me)
    assert late.texts() == me.texts()

    me.forget_space("s")
    settle(me, desktop)
    assert desktop.texts() == [] and "hush" not in hub.dump()


def test_what_was_written_unaware_of_a_rejected_erasure_arrives_in_its_order(me, blue, machine):
    everyone = me, desktop, green = me, machine("red", trusting=False), machine("green")
    note = me.note_add("s", "Port 80")
    for key in ("s/changed", "s/deleted"):
        me.fact_set(key, "old")
    settle(blue, *everyone, blue)
    me.fact_set("s/changed", "new")
    me.fact_delete("s/deleted")
    settle(me, blue)
    desktop.note_update(note, text="Port 8443")
    green.note_update(note, importance=5)
    blue.forget_space("s", everyone=True)
    blue.sync()
    for each in (desktop, green, me):
        each.sync()
        for id in each.review_ids():
            each.review_reject(id)
        each.sync()
    settle(*everyone)
    for each in everyone:
        assert (each.texts(), each.note_get(note)["importance"]) == (["Port 8443", "new"], 5)


def test_a_rejection_holds_when_my_other_machine_carries_the_erasure_out(me, blue, machine):
    desktop = machine("red", trusting=False)
    me.note_add("s", "kept")
    me.fact_set("s/k", "kept too")
    settle(me, blue, desktop)
    blue.forget_space("s", everyone=True)
    settle(blue, me, desktop)
    me.review_reject(only(me)["id"])
    me.sync()
    desktop.accept_all()  # as a machine on the first release does unasked
    settle(desktop, me)
    assert (me.texts(), desktop.texts()) == (["kept", "kept too"], [])


def test_an_erasure_dated_ahead_cannot_quietly_keep_a_later_rule_off_the_hub(hub, me, blue):
    ahead = f"{time.time_ns() // 1000 + 10**12:015x}-00000000"
    erased = {"digest": names.digest("/k"), "version": ahead, "author": "red"}
    blue.merge_many(
        [{"type": "tombstone", "space": "s", "version": ahead, "facts": [erased], "everyone": True}]
    )
    settle(blue, me)
    assert me.review_ids() == []
    me.fact_set("s/k", "for the team")
    me.review_reject(only(me)["id"])
    me.sync()
    assert "for the team" in hub.dump()


def test_a_teammate_cannot_erase_my_note_by_making_it_theirs_first(me, blue):
    for each in (me, blue):
        (note,) = each.note_add_many([{"space": "s", "text": "imported", "source": "chat#1"}])
    settle(me, blue)
    blue.forget_note(note)
    settle(blue, me)
    assert (me.texts(), only(me)["action"]) == (["imported"], "erase")


def test_a_teammates_denial_waits_even_if_the_text_is_the_same(me, blue):
    me.fact_set("s/k", "same", deny=["npm test"])
    settle(me, blue)
    assert blue.fact_get("s/k")["deny"] == ["npm test"]
    blue.fact_set("s/k", "same", deny=["make"], deny_edit=["**"])
    settle(blue, me)
    assert (only(me)["deny"], only(me)["deny_edit"]) == (["make"], ["**"])
    assert me.fact_get("s/k")["deny"] == ["npm test"]
    me.review_accept(only(me)["id"])
    assert (me.fact_get("s/k")["deny"], me.fact_get("s/k")["deny_edit"]) == (["make"], ["**"])
