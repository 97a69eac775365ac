import subprocess
import sys

import pytest

import atticd
from atticd import Conflict, NotFound, Refused


def test_setting_a_fact_returns_what_it_replaced(memory):
    first, nothing = memory.fact_set("user/style", "brief", agent="me")
    second, replaced = memory.fact_set("user/style", "简短", if_rev=first["rev"])
    assert (nothing, replaced) == (None, first)
    assert memory.fact_get("user/style") == second
    assert [fact["text"] for fact in memory.fact_history("user/style")] == ["简短", "brief"]
    assert (memory.fact_delete("user/style"), memory.fact_delete("user/style")) == (True, False)
    assert memory.fact_get("user/style") is None


def test_error_replies_become_the_engines_exceptions(memory):
    memory.fact_set("user/a", "one")
    with pytest.raises(Conflict, match=r"^the current revision is 1$"):
        memory.fact_set("user/a", "two", if_rev=0)
    with pytest.raises(NotFound):
        memory.note_update("0" * 20, state="done")
    with pytest.raises(Refused, match="not UTF-8") as refusal:
        memory.note_add("user", "half a pair \udc80")
    assert refusal.value.code == "ERR"
    assert memory.fact_get("user/a")["text"] == "one"


def test_a_list_of_facts_is_not_cut_at_a_page(memory):
    memory.pipeline([("FACT", "SET", f"user/{number:04}", "rule") for number in range(2100)])
    assert [fact["key"] for fact in memory.fact_list("user/")] == [
        f"user/{number:04}" for number in range(2100)
    ]


def test_a_note_keeps_every_field(memory):
    fields = {"kind": "task", "session": "s", "agent": "a", "role": "user", "importance": 5, "at": 0}
    fields |= {"tags": ["x", "y"], "files": ["a.py"], "meta": {"é": [1]}}
    id = memory.note_add("repo/shop", "ONCE", **fields)
    assert memory.note_get(id).items() >= fields.items()
    assert memory.note_update(id, state="done") == 2
    assert [note["state"] for note in memory.note_history(id)] == ["done", "open"]
    assert memory.latest("repo/shop", state="open") == []
    assert [chat["session"] for chat in memory.sessions("repo/shop")] == ["s"]


def test_adding_many_notes_reports_each_by_itself(memory):
    turn = {"space": "user", "text": "hello", "source": "chat:1"}
    added, refused, known = memory.note_add_many([turn, {"space": "user", "text": ""}, turn])
    assert memory.note_get(added)["text"] == "hello"
    assert isinstance(refused, Refused)
    assert known is None


def test_forgetting_counts_what_went(memory):
    ids = [memory.note_add("repo/a", "text", session=session) for session in "xyyz"]
    memory.fact_set("repo/a/key", "text")
    assert memory.forget_note(ids[0]) == memory.forget_fact("repo/a/key") == 1
    assert memory.forget_session("repo/a", "y") == 2
    assert memory.forget_space("repo/a") == 1


def test_a_pipeline_larger_than_every_buffer_completes(memory):
    value = b"\xff" * 100_000
    assert memory.pipeline([("ECHO", value)] * 100) == [value] * 100


def test_the_client_loads_nothing_slow():
    program = "import sys, atticd, atticd.agent.chat; atticd.Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    assert not {"asyncio", "redis", "typer", "rich", "msgspec", "mcp", "subprocess"} & set(loaded)
    assert not hasattr(atticd, "no_such_name")
