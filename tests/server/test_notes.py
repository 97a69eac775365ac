import json

import pytest
from redis import ResponseError


@pytest.fixture
def call(server):
    return server.redis(decode_responses=True).execute_command


def texts(records):
    return [json.loads(record)["text"] for record in records]


def test_a_note_keeps_every_field_through_restart_and_compaction(server, call):
    options = ["KIND", "bug", "SESSION", "s", "AGENT", "a", "ROLE", "user", "IMPORTANCE", 5, "AT", 7]
    options += ["TAG", "x", "TAG", "y", "FILE", "a b.py", "META", '{"n": [1, 2.5, null], "é": {}}']
    text = "数据库\0\r\n" + "a long line that compresses " * 500
    note_id = call("NOTE", "ADD", "repo/shop", text, *options)
    record = call("NOTE", "GET", note_id)
    expected = {
        "id": note_id,
        "type": "note",
        "space": "repo/shop",
        "text": text,
        "rev": 1,
        "at": 7,
        "kind": "bug",
    }
    expected |= {"state": "open", "importance": 5, "session": "s", "agent": "a", "role": "user"}
    expected |= {"tags": ["x", "y"], "files": ["a b.py"], "meta": {"n": [1, 2.5, None], "é": {}}}
    assert json.loads(record).items() >= expected.items()
    server.kill()
    assert server.start().raw().call("NOTE", "GET", note_id).decode() == record
    assert server.raw().call("COMPACT") == b"OK"
    assert server.restart().raw().call("NOTE", "GET", note_id).decode() == record


def test_latest_orders_by_time_then_arrival_and_filters_before_the_cut(call):
    ids = {}
    for text, at, kind, session in [
        ("b", 2, "task", "s"),
        ("d", 3, "note", "s"),
        ("a", 1, "task", "t"),
        ("c", 2, "task", "s"),
    ]:
        ids[text] = call("NOTE", "ADD", "p", text, "AT", at, "KIND", kind, "SESSION", session)
    call("NOTE", "UPDATE", ids["b"], "STATE", "DONE")
    assert texts(call("LATEST", "p")) == list("dcba")
    assert texts(call("LATEST", "p", "BEFORE", ids["c"])) == list("ba")
    assert texts(call("LATEST", "p", "KIND", "task", "COUNT", 2)) == list("cb")
    assert texts(call("LATEST", "p", "KIND", "task", "STATE", "open")) == list("ca")
    assert texts(call("LATEST", "p", "KIND", "task", "SESSION", "s", "BEFORE", ids["d"])) == list("cb")
    assert call("LATEST", "p", "COUNT", 0) == call("LATEST", "elsewhere") == []
    assert [json.loads(chat)["notes"] for chat in call("SESSIONS", "p")] == [3, 1]
    for number in range(25):
        call("NOTE", "ADD", "p", number)
    assert texts(call("LATEST", "p")) == [str(number) for number in range(24, 4, -1)]


def test_update_keeps_history_and_honours_ifrev(call):
    note_id = call("NOTE", "ADD", "p", "old", "TAG", "a", "IMPORTANCE", 2)
    assert call("NOTE", "UPDATE", note_id, "TEXT", "new", "IFREV", 1) == 2
    with pytest.raises(ResponseError, match="CONFLICT the current revision is 2"):
        call("NOTE", "UPDATE", note_id, "TEXT", "stale", "IFREV", 1)
    assert json.loads(call("NOTE", "GET", note_id)).items() >= {"tags": ["a"], "importance": 2}.items()
    assert call("NOTE", "UPDATE", note_id, "TAG", "") == 3
    assert "tags" not in json.loads(call("NOTE", "GET", note_id))
    assert texts(call("NOTE", "HISTORY", note_id)) == ["new", "new", "old"]


def test_unique_finds_only_an_open_note_of_the_same_space_kind_and_text(call):
    def add(space="p", text="same", kind="decision"):
        return call("NOTE", "ADD", space, text, "KIND", kind, "UNIQUE")

    first = add()
    assert add() == first
    assert len({first, add(space="q"), add(kind="bug"), add(text="Same")}) == 4
    call("NOTE", "UPDATE", first, "TEXT", "edited")
    assert add(text="edited") == first
    second = add()
    call("NOTE", "UPDATE", second, "STATE", "done")
    assert add() not in (first, second)
    assert call("NOTE", "ADD", "p", "edited", "KIND", "decision") != first


def test_superseding_links_both_ways_or_changes_nothing(call):
    old = [call("NOTE", "ADD", "p", text) for text in ("8443", "8444")]
    with pytest.raises(ResponseError, match="no note"):
        call("NOTE", "ADD", "p", "9443", "SUPERSEDES", old[0], "SUPERSEDES", "missing")
    assert len(call("LATEST", "p", "STATE", "open")) == 2
    new = call("NOTE", "ADD", "p", "9443", "SUPERSEDES", old[0], "SUPERSEDES", old[1])
    assert texts(call("LATEST", "p", "STATE", "open")) == ["9443"]
    assert json.loads(call("NOTE", "GET", new))["supersedes"] == old
    assert json.loads(call("NOTE", "GET", old[0]))["superseded_by"] == new
    call("NOTE", "UPDATE", old[0], "STATE", "open")
    assert "superseded_by" not in json.loads(call("NOTE", "GET", old[0]))


def test_a_source_is_added_once_and_never_after_it_is_forgotten(call):
    note_id = call("NOTE", "ADD", "p", "hello", "SOURCE", "codex:1")
    assert call("NOTE", "ADD", "p", "hello", "SOURCE", "codex:1") is None
    assert call("FORGET", "NOTE", note_id) == 1
    call("COMPACT")
    assert call("NOTE", "ADD", "p", "hello", "SOURCE", "codex:1") is None
    assert call("LATEST", "p") == []


BAD_REQUESTS = [
    (("NOTE", "ADD", "p", b"\xff\xfe"), "text is not UTF-8"),
    (("NOTE", "ADD", "p", "t", "TAG", b"\xc3"), "TAG is not UTF-8"),
    (("NOTE", "ADD", "p", ""), "text is empty"),
    (("NOTE", "ADD", "", "t"), "space is empty"),
    (("NOTE", "ADD", "a\nb", "t"), "control character"),
    (("NOTE", "ADD", "p", "x" * (4 * 2**20 + 1)), "longer than"),
    (("NOTE", "ADD", "p", "t", "META", "{bad"), "META must be a JSON object"),
    (("NOTE", "ADD", "p", "t", "META", "[1]"), "META must be a JSON object"),
    (("NOTE", "ADD", "p", "t", "META", '{"a": NaN}'), "META must be a JSON object"),
    (("NOTE", "ADD", "p", "t", "META", '{"a": "\\ud800"}'), "META must be a JSON object"),
    (("NOTE", "ADD", "p", "t", "META", '{"a": 1' + "0" * 30 + "}"), "64 bits"),
    (("NOTE", "ADD", "p", "t", "META", '{"a":' + "[" * 40 + "]" * 40 + "}"), "nested deeper"),
    (("NOTE", "ADD", "p", "t", "META", '{"a":' + "[" * 30_000 + "]" * 30_000 + "}"), "nested deeper"),
    (("NOTE", "ADD", "p", "t", "IMPORTANCE", 6), "from 1 to 5"),
    (("NOTE", "ADD", "p", "t", "AT", "yesterday"), "AT must be a whole number"),
    (("NOTE", "ADD", "p", "t", "AT", 10**17), "year 9999"),
    (("NOTE", "ADD", "p", "t", "KIND"), "KIND needs a value"),
    (("NOTE", "ADD", "p", "t", "KIND", "a", "KIND", "b"), "given twice"),
    (("NOTE", "ADD", "p", "two", "words"), "'words' is not one of the options"),
    (("NOTE", "ADD", "p"), "wrong number of arguments"),
    (("NOTE", "UPDATE", "missing", "STATE", "done"), "no note"),
    (("NOTE", "UPDATE", "missing", "STATE", "gone"), "STATE must be one of"),
    (("NOTE", "UPDATE", "missing"), "nothing to change"),
    (("NOTE", "FROB"), "unknown subcommand"),
    (("NOTE", "ADD", "p", "t", "AT", 1_800_000_000 * 10**9), "AT is too large"),
    (("LATEST", "p", "COUNT", -1), "COUNT must be a whole number"),
    (("LATEST", "p", "COUNT", 10**9), "COUNT is at most"),
    (("LATEST", "p", "BEFORE", "missing"), "no note"),
    (("FACT", "SET", "user/k", b"\x80"), "text is not UTF-8"),
    (("FACT", "SET", "/k", "t"), "space is empty"),
    (("FACT", "SET", "k" * 2000, "t"), "key is longer than"),
    (("FACT", "GET", b"\x80"), "key is not UTF-8"),
    (("FACT", "GET", "k", "FULLY"), "FULL"),
    (("MERGE", '{"type": "note"}'), "not valid"),
]


def test_bad_input_names_its_cause_and_changes_nothing(server):
    raw = server.raw()
    for request, cause in BAD_REQUESTS:
        reply = raw.call(*request)
        assert isinstance(reply, Exception) and cause in str(reply), (request[:2], cause, reply)
    assert server.redis().info()["durable_lsn"] == 0


def test_a_secret_is_replaced_wherever_it_stands(call):
    key = "ghp" + "_" + "a1B2" * 9
    note_id = call(
        "NOTE", "ADD", "p", f"export API_KEY={key}", "TAG", key, "META", json.dumps({"env": [key]})
    )
    record = call("NOTE", "GET", note_id)
    assert key not in record
    assert json.loads(record)["redacted"] is True
    with pytest.raises(ResponseError, match="secret"):
        call("FACT", "SET", f"user/{key}", "text")
    call("SET", "token", key)
    assert call("GET", "token") == key
