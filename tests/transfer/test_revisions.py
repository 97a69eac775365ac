import json
import random

import pytest

from atticd.agent.place import locate
from atticd.client import Client
from support.projects import make_repository
from support.transcripts import TALK, append, claude_code

TEXTS = ("plain", "two\r\nlines\n", "字 \u2028 \x1b[31m \x9b 😀", '"quoted" \\')


@pytest.fixture
def other(start_server, store_folder):
    with Client(start_server(folder=store_folder.with_name("other")).folder) as client:
        yield client


@pytest.fixture
def carry(cli):
    def carry(source, target, *options):
        exported = cli("export", "--dir", source.folder).out.encode()
        return cli("import", "-", "--dir", target.folder, "--json", "--yes", *options, stdin=exported)

    return carry


def live(memory, dice, steps):
    for _ in range(steps):
        space, text = dice.choice(("repo/shop", "user")), dice.choice(TEXTS)
        key, notes = f"{space}/{dice.randrange(4)}", [note["id"] for note in memory.latest(space)]
        some = dice.choice(notes) if notes else memory.note_add(space, text)
        match dice.randrange(9):
            case 0 | 1:
                memory.fact_set(key, text, agent="a", files=["a.py"])
            case 2:
                memory.fact_delete(key)
            case 3:
                memory.forget_fact(key)
            case 4:
                memory.note_update(some, text=text, state=dice.choice(("done", "open")), tags=["t"])
            case 5:
                memory.note_add(space, text, supersedes=[some])
            case 6:
                memory.forget_note(some)
            case _:
                memory.note_add(
                    space, text, kind="task", session="s", meta={"n": [1.5, None]}, at=dice.randrange(9)
                )


def test_an_import_into_an_empty_store_gives_the_same_export(cli, carry, memory, other, tmp_path):
    locate(memory, make_repository(tmp_path / "a/shop", "https://example.com/shop"))
    live(memory, random.Random(1), 300)
    memory.compact()
    live(memory, random.Random(2), 100)
    exported = cli("export").out
    assert len(exported.splitlines()) == exported.count("\n") and "\x9b" not in exported

    assert carry(memory, other, "--dry-run")["added"] == exported.count("\n") and other.spaces() == []
    assert carry(memory, other)["added"] == exported.count("\n")
    assert cli("export", "--dir", other.folder).out == exported
    assert carry(memory, other)["added"] == carry(other, memory)["added"] == 0
    assert {json.loads(line)["space"] for line in cli("export", "--space", "user").out.splitlines()} == {
        "user"
    }


def test_a_used_store_keeps_what_is_newer_and_forgetting_travels(cli, carry, memory, other, shop, tmp_path):
    chat = str(append(tmp_path / "chat.jsonl", claude_code(TALK, shop)))
    cli("import", chat)
    memory.forget_session("repo/shop", "chat")
    edited, revived, dropped = (memory.note_add("user", text) for text in ("edited", "revived", "dropped"))
    carry(memory, other)
    memory.fact_set("user/a", "old")
    memory.note_update(edited, text="old")
    memory.forget_note(revived)
    memory.forget_note(dropped)
    other.fact_set("user/a", "new")
    other.fact_set("user/b", "old")
    for note in (edited, revived):
        other.note_update(note, text="new")
    memory.fact_set("user/b", "new")

    assert carry(memory, other)["erased"] == 1
    assert [record["text"] for record in (*other.fact_list(), *other.latest("user"))] == ["new"] * 4
    assert cli("import", chat, "--dir", other.folder, "--json")["added"] == 0


def test_a_rule_that_an_import_erases_is_named(carry, memory, other):
    for key in ("user/gone", "user/kept"):
        other.fact_set(key, "set here")
        memory.fact_set(key, "set there")
        memory.forget_fact(key)
    other.fact_set("user/kept", "set later")
    for options in (["--dry-run"], []):
        report = carry(memory, other, *options)
        assert report["erased"] == 1 and "user/gone" in report["remarks"][0]
    assert [rule["key"] for rule in other.fact_list()] == ["user/kept"]


def test_a_repositorys_records_follow_its_remote_whatever_its_space_is_called(carry, memory, other, tmp_path):
    clones = [make_repository(tmp_path / name / "api", f"https://example.com/{name}") for name in "ab"]
    for clone in clones:
        memory.fact_set(f"{locate(memory, clone).space}/whose", clone.parent.name)
    locate(other, clones[1])
    carry(memory, other)
    assert [other.fact_get(f"{locate(other, clone).space}/whose")["text"] for clone in clones] == ["a", "b"]


def test_bad_lines_are_named_and_the_rest_is_taken(cli, memory, tmp_path):
    note = {
        "type": "note",
        "id": "a" * 20,
        "space": "user",
        "text": "x",
        "at": 1,
        "version": f"{1:015x}-{1:08x}",
    }
    odd = {"type": "tombstone", "space": "user", "notes": [7]}
    lines = [
        "\ufeff",
        note,
        "\r\n",
        {**note, "id": "7"},
        odd,
        {**note, "id": "b" * 20},
        json.dumps(note)[:50],
    ]
    errors = cli("import", str(append(tmp_path / "cut.jsonl", lines)), code=1).err
    assert "line 3: '7' is not an id" in errors and "line 4: " in errors
    assert "line 6: it is not JSON" in errors and "cut short" in errors
    assert len(memory.latest("user")) == 2


def test_a_time_in_seconds_is_kept_and_pointed_out(cli, memory, other):
    id = memory.note_add("user", "Old.")
    line = json.loads(cli("export").out)
    said = cli("import", "-", "--dir", other.folder, stdin=json.dumps(line | {"at": 1_700_000_000}).encode())
    assert "stdin, line 1: `at` is read as milliseconds" in said.out
    assert other.note_get(id)["at"] == 1_700_000_000
    assert "milliseconds" not in cli("import", "-", stdin=json.dumps(line).encode()).out
