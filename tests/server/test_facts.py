import json

import pytest
from redis import ResponseError


@pytest.fixture
def call(server):
    return server.redis(decode_responses=True).execute_command


def texts(records):
    return [json.loads(record)["text"] for record in records]


def test_a_fact_has_one_current_text_and_a_history(call):
    assert call("FACT", "SET", "repo/shop/tests", "npm test") == 1
    new, old = map(json.loads, call("fact", "set", "repo/shop/tests", "make test", "agent", "codex", "full"))
    assert (old["text"], old["rev"], old["id"]) == ("npm test", 1, new["id"])
    assert new.items() >= {"type": "fact", "space": "repo/shop", "key": "repo/shop/tests", "rev": 2}.items()
    assert new["replaces"] == [old["version"]]
    assert call("FACT", "GET", "repo/shop/tests") == "make test"
    assert json.loads(call("FACT", "GET", "repo/shop/tests", "FULL")) == new
    assert texts(call("FACT", "HISTORY", "repo/shop/tests")) == ["make test", "npm test"]
    assert texts(call("FACT", "HISTORY", "repo/shop/tests", "COUNT", 1)) == ["make test"]


def test_a_deleted_key_never_falls_back_or_reuses_a_revision(server, call):
    call("FACT", "SET", "user/editor", "vi")
    call("FACT", "SET", "user/editor", "ed")
    assert [call("FACT", "DEL", "user/editor") for _ in range(2)] == [1, 0]
    server.restart()
    call = server.redis(decode_responses=True).execute_command
    assert call("FACT", "GET", "user/editor") is None
    assert call("FACT", "LIST", "user/") == []
    assert call("FACT", "SET", "user/editor", "nano", "IFREV", 0) == 4
    assert call("FORGET", "FACT", "user/editor") == 1
    call("COMPACT")
    assert call("FACT", "HISTORY", "user/editor") == []
    assert call("FACT", "SET", "user/editor", "joe") == 5


def test_the_second_of_two_writers_gets_a_conflict(call):
    call("FACT", "SET", "user/port", "1", "IFREV", 0)
    call("FACT", "SET", "user/port", "2", "IFREV", 1)
    for command in (
        ("SET", "user/port", "3", "IFREV", 1),
        ("SET", "user/port", "3", "IFREV", 0),
        ("DEL", "user/port", "IFREV", 1),
    ):
        with pytest.raises(ResponseError, match="CONFLICT the current revision is 2"):
            call("FACT", *command)
    assert call("FACT", "GET", "user/port") == "2"


def test_list_pages_in_key_order_across_spaces(call):
    keys = ["repo/a/x", "repo/a/y/z", "repo/ab/x", "repo/b/x", "solo", "user/é"]
    for key in reversed(keys):
        call("FACT", "SET", key, key)
    assert texts(call("FACT", "LIST", "")) == keys
    assert texts(call("FACT", "LIST", "repo/a/")) == keys[:2]
    assert texts(call("FACT", "LIST", "repo/", "AFTER", "repo/a/x", "COUNT", 2)) == keys[1:3]
    assert texts(call("FACT", "LIST", "user", "AFTER", "a")) == ["user/é"]
    spaces = [json.loads(record)["space"] for record in call("FACT", "LIST", "")]
    assert spaces == ["repo/a", "repo/a", "repo/ab", "repo/b", "solo", "user"]


def test_a_resent_write_gets_its_first_reply_even_after_a_crash(server, call):
    first = call("FACT", "SET", "user/a", "one", "FULL", "ONCE", "t1")
    call("FACT", "SET", "user/a", "two")
    assert call("FACT", "DEL", "user/b", "ONCE", "t2") == 0
    call("FACT", "SET", "user/b", "set since")
    server.kill()
    call = server.start().redis(decode_responses=True).execute_command
    assert call("fact", "set", "user/a", "one", "once", "t1", "full") == first
    assert call("FACT", "DEL", "user/b", "ONCE", "t2") == 0
    assert texts(call("FACT", "LIST", "user/")) == ["two", "set since"]
    with pytest.raises(ResponseError, match="different request"):
        call("FACT", "SET", "user/a", "other", "ONCE", "t1")


def test_a_resent_write_does_not_reveal_what_was_forgotten_since(call):
    call("FACT", "SET", "user/a", "private", "FULL", "ONCE", "t")
    call("FORGET", "FACT", "user/a")
    assert call("FACT", "SET", "user/a", "private", "FULL", "ONCE", "t") == [None, None]
    call("COMPACT")
    assert call("FACT", "SET", "user/a", "private", "FULL", "ONCE", "t") == [None, None]
    assert call("FACT", "GET", "user/a") is None


def test_redis_commands_do_not_reach_facts(call):
    call("FACT", "SET", "user/a", "kept")
    assert [call("GET", "user/a"), call("DEL", "user/a"), call("DBSIZE")] == [None, 0, 0]
    call("FLUSHALL")
    assert call("FACT", "GET", "user/a") == "kept"
