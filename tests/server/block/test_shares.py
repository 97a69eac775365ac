"""What each part of the history gets of the room, and what an item's line tells."""

from collections import Counter

from atticd.engine.base.kinds import FIX

SHOP = "repo/shop"


def add(memory, kind, count, words=20, space=SHOP, **fields):
    notes = ({"space": space, "text": f"{kind} {n} " + "word " * words, "kind": kind} for n in range(count))
    memory.note_add_many(note | fields for note in notes)


def kinds(block):
    return Counter(item.get("kind", "rule") for item in block["shown"])


def line_of(block, text):
    (line,) = (line for line in block["text"].splitlines() if text in line)
    return line


def test_neither_tasks_nor_weightier_decisions_push_out_the_lessons(memory):
    add(memory, "lesson", 10, at=1)
    add(memory, "task", 23, words=80, importance=5)
    add(memory, "decision", 200, importance=5)
    shown = kinds(memory.context(SHOP))
    assert shown["lesson"] == 10 and shown["task"] >= 5 and shown["decision"] >= 10


def test_a_share_that_is_not_used_passes_to_the_others_evenly(memory):
    add(memory, "task", 100)
    alone = memory.context(SHOP)
    add(memory, "lesson", 100)
    both = memory.context(SHOP)
    assert alone["bytes"] > 8500 < both["bytes"]
    assert abs(kinds(both)["task"] - kinds(both)["lesson"]) <= 2


def test_in_little_room_each_part_is_cut_short_before_one_is_left_out(memory):
    for kind in ("summary", "task", "decision", "lesson"):
        add(memory, kind, 3, words=300)
    block = memory.context(SHOP, budget=1200)
    assert kinds(block).keys() == {"summary", "task", "decision", "lesson"}
    assert block["cut_notes"] == [item["id"] for item in block["shown"]]


def test_only_important_open_notes_of_the_person_appear(memory):
    add(memory, "task", 100)
    memory.note_add("user", "Is colour-blind", importance=4)
    memory.note_add("user", "Had tea")
    memory.note_add("user", "A chat at home", kind="summary", importance=5)
    memory.note_update(memory.note_add("user", "Is away", importance=5), state="archived")
    block = memory.context(SHOP)
    assert "Is colour-blind" in block["text"]
    assert sum(item["space"] == "user" for item in block["shown"]) == 1
    assert memory.context("user")["text"].count("Is colour-blind") == 1


def test_a_note_names_its_files_and_a_branch_that_is_not_the_chats(memory):
    files = ["src/a.py", "my b.py", "c.py", "d.py", "e.py"]
    memory.note_add(SHOP, "Keys rotate", kind="lesson", files=files, meta={"branch": "keys"})
    memory.note_add("user", "Elsewhere", importance=5, meta={"branch": "keys"})
    block = memory.context(SHOP, branch="main")
    assert 'branch keys, on src/a.py "my b.py" c.py and 2 more, id' in line_of(block, "Keys rotate")
    assert "branch" not in line_of(block, "Elsewhere")
    assert "branch" not in line_of(memory.context(SHOP, branch="keys"), "Keys rotate")


def test_what_was_learnt_from_failures_never_appears(memory):
    memory.note_add(SHOP, "Set up the walrus", session="one")
    for space in (SHOP, "user"):
        add(memory, FIX, 1, space=space, session="one", importance=5, text="No module named walrus")
    for about in (None, "walrus"):
        block = memory.context(SHOP, about=about)
        assert (kinds(block), block["left_out"]) == ({"note": 1}, {})
