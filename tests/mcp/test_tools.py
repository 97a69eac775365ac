import json

import mcp
import pytest

from atticd import Client
from atticd.apps.guidance import INSTRUCTIONS


async def test_the_tools_are_brief_typed_and_marked(connect):
    async with connect() as agent:
        tools = (await agent.client.list_tools()).tools
    described = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
        for tool in tools
    ]
    assert len(json.dumps(described)) < 9000
    assert "anyOf" not in json.dumps(described)
    assert len(INSTRUCTIONS.encode()) < 2000
    assert len(tools) == 14
    assert "<" not in INSTRUCTIONS + json.dumps(described)  # Gemini escapes angle brackets
    assert all(tool.output_schema["type"] == "object" for tool in tools)
    writers = {tool.name for tool in tools if not tool.annotations.read_only_hint}
    assert writers == {
        "session_end",
        "memory_save",
        "memory_update",
        "memory_tidy",
        "fact_set",
        "fact_delete",
        "other_project",
    }


async def test_the_same_decision_twice_is_one_note(connect, memory):
    async with connect() as agent:
        first = await agent("memory_save", text="Use Postgres", kind="decision")
        second = await agent("memory_save", text="Use Postgres", kind="Decision")
        assert len((await agent("memory_search", query="postgres", kind="Decision"))["results"]) == 1
    assert [note["id"] for note in memory.latest("repo/shop")] == [first["id"]] == [second["id"]]


async def test_a_reversal_is_stored_too_and_its_saver_is_told_of_the_older(connect):
    async with connect() as agent:
        await agent("memory_save", text="The test server needs port 8443 open")
        older = await agent("memory_save", text="Use make test, never npm test")
        newer = await agent("memory_save", text="Use npm test, never make test")
        assert [(note["id"], note["state"]) for note in newer["similar"]] == [(older["id"], "open")]
        last = await agent("memory_save", text="Use just test", supersedes=[older["id"], newer["id"]])
        assert (await agent("memory_get", id=older["id"]))["superseded_by"] == last["id"]


async def test_of_two_agents_that_read_a_rule_and_set_it_the_second_gets_a_conflict(connect, memory):
    memory.fact_set("repo/shop/tests", "original")
    async with connect() as one, connect(app="gemini") as two:
        await one("fact_get", key="tests")
        await two("session_start")
        assert (await one("fact_set", key="tests", text="from one"))["replaced"]["text"] == "original"
        assert "from one" in await two.error("fact_set", key="tests", text="from two")
        assert (await two("fact_set", key="tests", text="merged"))["replaced"]["agent"] == "codex"
        assert "merged" in await one.error("fact_delete", key="tests")
        assert await one("fact_delete", key="tests") == {"key": "repo/shop/tests", "deleted": True}


@pytest.mark.parametrize("apart_by", ["agent", "thread"])
async def test_agents_that_share_an_adapter_get_that_conflict_too(connect, memory, apart_by):
    memory.fact_set("repo/shop/tests", "original")
    async with connect() as shared:

        async def fails(who, tool, **arguments):
            named = {"agent": who} if apart_by == "agent" and tool != "fact_get" else {}
            meta = {"threadId": who if apart_by == "thread" else "both"}
            result = await shared.client.call_tool(tool, {"key": "tests", **named, **arguments}, meta=meta)
            return result.is_error

        assert not await fails("one", "fact_get")
        assert not await fails("two", "fact_get")
        assert not await fails("one", "fact_set", text="from one")
        assert not await fails("one", "fact_set", text="from one, again")
        assert await fails("two", "fact_set", text="from two")
        assert not await fails("two", "fact_set", text="merged")
        assert await fails("one", "fact_delete")
    assert memory.fact_get("repo/shop/tests")["text"] == "merged"


async def test_a_rule_can_be_read_by_the_id_that_the_block_shows(connect, memory):
    rule, _ = memory.fact_set("user/style", "Answer briefly.")
    async with connect() as agent:
        assert (await agent("memory_get", id=rule["id"]))["key"] == "user/style"


async def test_agents_in_one_chat_each_sign_their_records(connect):
    async with (
        connect() as lead,
        connect(app=None, client_info=mcp.Implementation(name="zed", version="1")) as other,
    ):
        session = (await lead("session_start"))["session"]
        await other("session_start", session=session)
        await lead("memory_save", text="one", agent="reviewer")
        await other("memory_save", text="two")
        notes = (await lead("memory_recent", session=session))["results"]
    assert [note["agent"] for note in notes] == ["zed", "codex/reviewer"]


async def test_results_are_bounded_and_the_rest_can_be_fetched(connect, memory):
    text = '连接"\x01' * 3000
    ids = memory.note_add_many({"space": "repo/shop", "text": text} for _ in range(30))
    keys = [f"{space}/{number:02}" for space in ("repo/shop", "user") for number in range(60)]
    memory.pipeline([("FACT", "SET", key, "rule") for key in keys])

    async def everything(tool, field):
        found, cursor = [], {}
        while True:
            page = await agent(tool, limit=1000, **cursor)
            found += [record[field] for record in page["results"]]
            if "hint" not in page:
                return found
            cursor = dict([page["hint"].split()[-1].rstrip(".").split("=")])

    async with connect() as agent:
        assert await everything("memory_recent", "id") == ids[::-1]
        assert await everything("fact_list", "key") == keys
        read, part = "", {"next_offset": 0}
        while "next_offset" in part:
            part = await agent("memory_get", id=ids[0], offset=part["next_offset"])
            read += part["text"]
    assert read == text


async def test_tools_flag_a_note_whose_file_has_changed(connect, shop):
    (shop / "src").mkdir()
    (shop / "src/auth.py").write_text("one")
    async with connect(shop / "src") as agent:
        saved = await agent(
            "memory_save", text="about auth", files=[str(shop / "src/auth.py"), "auth.py", "src/auth.py"]
        )
        assert (saved["files"], saved.get("warning")) == (["src/auth.py"], None)
        (shop / "src/auth.py").write_text("two")
        assert (await agent("memory_recent"))["results"][0]["warning"] == "changed since saved: src/auth.py"


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("memory_save", {}, "text: Field required"),
        ("memory_save", {"text": " "}, "the text is empty"),
        (
            "memory_save",
            {"text": "x", "importance": 9},
            "importance: Input should be less than or equal to 5",
        ),
        ("memory_save", {"text": "x", "supersedes": "nope"}, "memory_search"),
        ("memory_save", {"text": "x", "files": ["a\0b"]}, "not a path"),
        ("memory_update", {"id": "nope"}, "nothing to change"),
        ("memory_update", {"id": "nope", "state": "closed"}, "'done'"),
        ("memory_search", {"query": "x", "since": "last spring"}, "such as 2026-01-31"),
        ("fact_get", {"key": "tests"}, "no rule repo/shop/tests"),
        ("fact_set", {"key": "", "text": "x"}, "lacks a name"),
        ("fact_set", {"key": "repo/tests", "text": "x"}, "such as tests or repo/shop/tests"),
        ("fact_set", {"key": "repo/shop", "text": "x"}, "lacks a name"),
        ("fact_set", {"key": "/tests", "text": "x"}, "write repo/shop/tests"),
        ("fact_set", {"key": " tests ", "text": "x"}, "write repo/shop/tests"),
        ("memory_save", {"text": "x", "tags": "db"}, "tags: Input should be a valid list"),
        ("memory_get", {"id": "nope"}, "no note nope"),
        ("session_start", {"cwd": "/no/such"}, "absolute path"),
    ],
)
async def test_bad_input_gets_an_error_that_says_how_to_recover(connect, memory, tool, arguments, words):
    async with connect() as agent:
        assert words in await agent.error(tool, **arguments)
    assert memory.latest("repo/shop") == memory.fact_list() == []


async def test_a_null_is_not_given_and_an_unknown_argument_is_reported(connect):
    async with connect() as agent:
        result = await agent.client.call_tool("memory_save", {"text": "x", "kind": None, "tag": "db"})
    assert result.structured_content["kind"] == "note"
    assert "no argument tag" in result.structured_content["warning"]
    assert "no argument tag" in result.content[0].text


async def test_every_tool_reports_an_ignored_argument_in_its_structured_result(connect, memory):
    id = memory.note_add("repo/shop", "x")
    needed = {"text": "x", "query": "x", "summary": "x", "id": id, "key": "tests"}
    needed |= {"project": "user", "tool": "fact_list"}
    async with connect() as agent:
        for tool in (await agent.client.list_tools()).tools:
            memory.fact_set("repo/shop/tests", "x")
            await agent("fact_get", key="tests")
            given = {name: needed[name] for name in tool.input_schema.get("required", ())}
            given |= {"state": "done"} if tool.name == "memory_update" else {}
            assert "no argument colour" in (await agent(tool.name, colour="red", **given))["warning"]


async def test_a_rules_paths_are_shown_and_their_loss_is_told(connect, shop):
    async with connect() as agent:
        await agent("fact_set", key="api", text="x", paths=[f"{shop}/src/api/**", "*.sql"])
        assert (await agent("fact_list"))["results"][0]["paths"] == ["src/api/**", "*.sql"]
        assert "outside the project" in await agent.error("fact_set", key="api", text="x", paths=["/etc/*"])
        assert "now holds for every file" in (await agent("fact_set", key="api", text="y"))["hint"]


async def test_without_a_server_the_agent_is_told_to_go_on(connect, tmp_path):
    async with connect(store=Client(tmp_path / "none", start=False)) as agent:
        assert "atticd doctor" in await agent.error("session_start")


async def test_search_filters_by_author_and_names_teammates(connect, memory):
    memory.note_add("repo/shop", "deploy on Monday")
    theirs = {"type": "note", "id": "a" * 20, "space": "repo/shop", "version": f"{1:015x}-00000000", "at": 1}
    memory.merge_many([theirs | {"text": "deploy on Friday", "author": "blue", "editor": "green"}])
    async with connect() as agent:
        (hit,) = (await agent("memory_search", query="deploy", author="blue"))["results"]
        assert (hit["text"], hit["author"], hit["editor"]) == ("deploy on Friday", "blue", "green")
        (hit,) = (await agent("memory_search", query="deploy", author="me"))["results"]
        assert hit["text"] == "deploy on Monday"


async def test_an_agent_can_add_a_denial_but_never_lift_one(connect, memory):
    async with connect() as agent:
        await agent("fact_set", key="t", text="x", deny=["npm test"], deny_edit=["*.lock"], paths=["web/**"])
        await agent("fact_set", key="t", text="reworded", deny=[], deny_edit=[])
        rule = await agent("fact_set", key="t", text="reworded", deny=["jest"], deny_edit=["dist/**"])
        assert (rule["deny"], rule["deny_edit"]) == (["npm test", "jest"], ["*.lock", "dist/**"])
        assert rule["paths"] == ["web/**"]
        for change in ({"paths": ["nowhere/**"]}, {"deny_edit": ["!uv.lock"]}):
            assert "only the person" in await agent.error("fact_set", key="t", text="x", **change)
        assert "only the person" in await agent.error("fact_delete", key="t")
    assert memory.fact_get("repo/shop/t")["rev"] == rule["rev"]


async def test_the_start_of_an_id_is_enough(connect):
    async with connect() as agent:
        rule, old = await agent("fact_set", key="t", text="x"), await agent("memory_save", text="old")
        new = await agent("memory_save", text="new", supersedes=old["id"][:8])
        assert new["supersedes"] == [old["id"]]
        assert (await agent("memory_update", id=new["id"][:9], state="done"))["id"] == new["id"]
        for record in (rule, old):
            assert (await agent("memory_get", id=record["id"][:8].upper()))["id"] == record["id"]


async def test_session_start_about_sends_only_what_is_new(connect, memory, shop):
    memory.fact_set("repo/shop/tests", "Run make test.")
    memory.note_add("repo/shop", "Refunds go through Stripe", kind="decision")
    (shop / "refund.py").write_text("one")
    async with connect(app="claude-desktop") as agent, connect() as other:
        started = await agent("session_start", cwd=str(shop))
        await other("memory_save", text="Refunds fail after ninety days", files=["refund.py"])
        (shop / "refund.py").write_text("two")
        memory.fact_set("user/tone", "Be brief.")

        async def told(**arguments):
            text = (await agent("session_start", about="refunds", **arguments))["context"]
            return [
                each for each in ("make test", "Stripe", "ninety", "changed since", "brief") if each in text
            ]

        assert await told(session=started["session"]) == ["ninety", "changed since", "brief"]
        assert await told(session=started["session"]) == []
        # This app's next chat comes through the same adapter, and has had nothing.
        assert len(await told()) == 5
