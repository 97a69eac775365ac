"""Rows that no atticd would write, put straight into the hub."""

import json

import pytest

from atticd.engine.base import limits as base_limits
from atticd.engine.base import names
from atticd.team import limits as team_limits
from support.machines import settle

VERSION = f"{10**15:015x}-00000000"
NOTE = "note:" + "a" * 20


def insert(hub, body, item=NOTE, version=VERSION, author="blue", erases=False, space="space:s"):
    hub.sql(
        """INSERT INTO atticd.changes (space, seq, mark, item, version, author, erases, body, sender, login)
        SELECT %s, coalesce(max(seq), 0) + 1, 'm', %s, %s, %s, %s, %s, 'blue', 'blue' FROM atticd.changes""",
        *(space, item, version, author, erases, json.dumps(body) if isinstance(body, dict) else body),
    )


def note(**fields):
    return {"text": "hush", "at": 1, **fields}


def rule(name):
    return {"body": note(id="b" * 20, name=name), "item": f"fact:{names.digest(name)}"}


BAD = [
    {"body": "hush, not JSON"},
    {"body": "[]"},
    {"body": '{"text": "x", "at": 1, "meta": ' + '{"a":' * 100_000 + "1" + "}" * 100_001},
    {"body": '{"text": "\\ud800", "at": 1}'},
    {"body": '{"text": "x", "at": NaN}'},
    {"body": note(text="")},
    {"body": note(text=7)},
    {"body": note(text="x" * (base_limits.TEXT_BYTES_MAX + 1))},
    {"body": note(state="hush")},
    {"body": note(kind="a\x1b[2J")},
    {"body": note(tags=[str(number) for number in range(base_limits.LIST_ITEMS_MAX + 1)])},
    {"body": note(supersedes=["hush"])},
    {"body": note(replaces=7)},
    {"body": note(), "item": "note:../hush"},
    {"body": note(), "item": "setting:stack"},
    {"body": note(), "version": "hush"},
    {"body": note(), "version": "f" * 15 + "-00000000"},
    {"body": note(), "author": "red"},
    {"body": note(), "author": "me"},
    {"body": note(), "author": ""},
    rule("2/outside"),
    rule("/k") | {"item": "fact:" + "c" * 20},
    rule("/k") | {"author": "red"},
    {"body": None, "erases": True, "item": "note:hush"},
    {"body": None, "erases": True, "version": "hush"},
    {"body": None, "erases": True, "author": "me"},
    {"body": None, "erases": True, "item": "fact:" + "c" * 20, "author": ""},
]


def test_bad_rows_are_reported_once_and_block_nothing(hub, red, blue):
    blue.note_add("s", "before")
    blue.sync()
    for row in BAD:
        insert(hub, **row)
        assert (red.sync().rejected, red.texts()) == (1, ["before"]), str(row)[:200]
        assert "hush" not in red.setting_get("s", "team-cursor")
    blue.note_add("s", "after")
    assert blue.sync().rejected == len(BAD)
    settle(blue, red)
    assert red.texts() == blue.texts() == ["after", "before"]
    assert [space["name"] for space in red.spaces()] == ["s", "user"]
    status = red.status()
    assert (status.rejected, len(status.rejections)) == (len(BAD), team_limits.TEAM_REJECTIONS_KEPT)
    assert (status.rejections[-1].seq, status.rejections[-1].sender) == (len(BAD) + 1, "blue")


def test_a_bad_erasure_does_not_spoil_its_neighbours(hub, red, blue):
    ids = [blue.note_add("s", text) for text in "ab"]
    settle(blue, red)
    for item in (ids[0], "bad", ids[1]):
        insert(hub, None, item=f"note:{item}", erases=True)
    assert (red.sync().rejected, red.texts()) == (1, [])


def test_a_row_past_the_limit_is_not_even_fetched(hub, red, blue, monkeypatch):
    monkeypatch.setattr(team_limits, "TEAM_ROW_BYTES_MAX", 1000)
    insert(hub, note(text="x" * 1000))
    assert red.sync().rejected == 1
    assert "longer than 1000 bytes" in red.status().rejections[0].reason
    assert red.syncer.hub.page("space:s", 0, 1)[0].row.body is None


def test_a_row_cannot_choose_its_space_its_author_or_its_rev(hub, red, blue):
    claims = {
        "space": "user",
        "key": "user/k",
        "author": None,
        "editor": "x",
        "rev": 2**53,
        "type": "tombstone",
    }
    insert(hub, note(id="d" * 20, **claims))
    insert(hub, **rule("/k") | {"body": rule("/k")["body"] | claims})
    red.sync()
    for record in (red.note_get("a" * 20), red.fact_get("s/k")):
        assert (record["space"], record["author"], record["rev"], record.get("editor")) == (
            "s",
            "blue",
            1,
            None,
        )
    assert red.texts("user") == []


def test_a_row_cannot_touch_a_note_of_an_unshared_space(hub, red, blue):
    private = red.note_add("diary", "mine")
    insert(hub, note(), item=f"note:{private}")
    insert(hub, None, item=f"note:{private}", author="", erases=True)
    assert (red.sync().rejected, red.texts("diary")) == (1, ["mine"])


@pytest.mark.usefixtures("blue")
def test_a_teammates_row_in_ones_own_space_is_refused(hub, machine):
    keeper = machine("keeper", space="user")  # from whom no policy hides the row
    insert(hub, **rule("/style"), space="user:keeper")
    assert (keeper.sync().rejected, keeper.texts("user")) == (1, [])


def test_a_secret_is_redacted_on_the_way_in(hub, red, blue):
    insert(hub, note(text="postgres://app:hunter2secret@db/app"))
    red.sync()
    assert red.note_get("a" * 20)["redacted"]
    assert not any(b"hunter2" in data for _, data in red.drive.contents())
