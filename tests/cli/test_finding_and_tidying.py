import mcp
import pytest

from atticd.engine.base.errors import Refused
from atticd.mcp.server import Adapter
from atticd.mcp.tools import Tools
from support.searching import SPACE, prelude


@pytest.fixture
def server(start_server):
    return start_server(prelude=prelude())


def states(memory):
    return {
        note["id"]: (note["state"], note["text"], note.get("meta") or None) for note in memory.latest(SPACE)
    }


def test_a_reversal_is_stored_reported_ranked_first_and_pointed_to(cli, memory):
    old = cli("note", "add", "Use make test, never npm test", "--json")["id"]
    new = cli("note", "add", "Use npm test, never make test", "--json")
    assert [note["id"] for note in new["similar"]] == [old]
    assert [hit["id"] for hit in cli("search", "how do I run the tests?", "--json")] == [new["id"], old]
    assert cli("note", "add", new["text"], "--json")["id"] == new["id"]
    assert f"see {new['id']}" in cli("note", "update", old, "--superseded-by", new["id"]).out
    assert [hit["id"] for hit in cli("search", "test", "--json")] == [new["id"]]
    assert cli("search", "test", "--state", "superseded", "--json")[0]["superseded_by"] == new["id"]
    elsewhere = memory.note_add("user", "x")
    for by, cause in (
        (old, "superseded itself"),
        (new["id"], "itself"),
        (elsewhere, "space"),
        ("0", "no note"),
    ):
        with pytest.raises(Refused, match=cause):
            memory.note_update(new["id"], superseded_by=by)


def test_the_value_that_was_said_last_comes_first(cli):
    def first():
        return cli("search", "which port does the API listen on?", "--json")[0]["text"][-4:]

    one, other = (cli("note", "add", f"The API listens on {port}", "--json")["id"] for port in (8443, 9443))
    cli("note", "update", one, "--importance", "4")
    assert first() == "9443"
    assert cli("note", "add", "The API listens on 8443", "--json")["id"] == one
    assert first() == "8443"
    cli("note", "update", other, "--text", "The API listens on 7443")
    cli("note", "update", one, "--tag", "network")
    assert first() == "7443"


def test_search_shows_passages_and_explains_scores(cli, memory):
    memory.note_add(SPACE, "Filler. " * 300 + "The walrus is here. " + "More. " * 300)
    out = cli("search", "walrus", "--explain", "--author", "me").out
    assert "…The walrus is here." in out
    assert "score 1.050 = words +1.000  recency +0.050  (from bm25" in out


def test_tidy_plans_applies_and_undoes(cli, memory, server):
    idle = memory.note_add(SPACE, "The walrus is on staging", importance=1, at=1, meta={"branch": "main"})
    read = memory.note_add(SPACE, "Otters like the mirror", importance=1, at=1)
    copy, kept = (memory.note_add(SPACE, "Use pnpm") for _ in range(2))
    near_duplicates = [memory.note_add(SPACE, f"The API listens on {port}") for port in (8443, 9443)]
    memory.note_get(read)
    before = states(memory)
    out = cli("tidy").out
    assert all(
        text in out
        for text in ("Would fold 1 note", "Would archive 1 note", "Likely contradiction", *near_duplicates)
    )
    assert states(memory) == before

    assert "Archived 1 note" in cli("tidy", "--apply").out
    after = {note: state for note, (state, *_) in states(memory).items() if state != "open"}
    assert after == {idle: "archived", copy: "superseded"}
    assert memory.note_get(copy)["superseded_by"] == kept
    assert "walrus" in cli("search", "walrus").out
    assert "walrus" not in cli("context").out + cli("context", "--about", "walrus").out
    assert cli("tidy", "--json")["archive"] == []

    memory.compact()
    server.restart()
    assert "Reopened 2 notes" in cli("tidy", "--undo").out
    assert states(memory) == before
    assert "no tidying to undo" in cli("tidy", "--undo").err


def test_tidying_leaves_alone_what_changed_meanwhile(memory):
    edited, later, first = (
        memory.note_add(SPACE, word, importance=1, at=1) for word in ("one", "two", "three")
    )
    copy, kept = (memory.note_add(SPACE, "Use pnpm") for _ in range(2))
    plan = memory.tidy_plan(SPACE)
    memory.note_update(edited, text="one, corrected")
    memory.note_update(kept, superseded_by=copy)
    done = memory.tidy_apply(plan)
    assert ([change["note"]["id"] for change in done["archive"]], done["fold"], done["left"]) == (
        [first, later],
        [],
        2,
    )
    memory.note_update(later, state="open")
    memory.note_update(later, state="archived")  # now by choice
    second = memory.note_add(SPACE, "four", importance=1, at=1)
    memory.tidy_apply(memory.tidy_plan(SPACE))
    for expected in ([second], [first], []):
        assert [change["note"]["id"] for change in memory.tidy_undo(SPACE)] == expected


def test_about_puts_relevant_notes_and_rules_first(memory):
    memory.fact_set(f"{SPACE}/hooks", "Verify every webhook's signature")
    lesson = memory.note_add(SPACE, "Webhooks arrive twice", kind="lesson", importance=1, at=1)
    fixed = memory.note_add("user", "A webhook timed out behind the proxy", kind="bug")
    memory.note_update(fixed, state="done")
    memory.note_add(SPACE, "webhook webhook", kind="turn", at=1)
    for number in range(40):
        memory.fact_set(f"{SPACE}/{number}", f"Rule number {number}")
        memory.note_add(SPACE, f"Lesson number {number}", kind="lesson", importance=5)
    assert "ebhook" not in memory.context(SPACE, budget=3000)["text"].replace("webhook webhook", "")
    assert "signature" in memory.context(SPACE, budget=3000, about="webhook")["text"]
    block = memory.context(SPACE, about="webhook")
    notes = [item["id"] for item in block["shown"] if item["type"] == "note"]
    assert notes[:2] == [lesson, fixed]
    assert len(set(notes)) == len(notes)
    assert memory.context(SPACE, about="zebra")["text"] == memory.context(SPACE)["text"]


async def test_agents_recall_tidy_and_merge(memory, shop):
    idle = memory.note_add(SPACE, "Filler. " * 400 + "The walrus is here.", importance=1, at=1)
    tasks = [
        memory.note_add(SPACE, f"Fix the login redirect {where}", kind="task")
        for where in ("now", "in Safari")
    ]
    async with mcp.Client(Adapter(Tools(memory, shop, "codex"), memory.folder)) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        plan = await call("memory_tidy")
        assert [[note["id"] for note in group] for group in plan["tasks"]] == [tasks[::-1]]
        assert (await call("memory_tidy", action="apply"))["archive"][0]["state"] == "archived"
        assert [note["id"] for note in (await call("memory_tidy", action="undo"))["reopened"]] == [idle]
        merged = await call("memory_save", text="Fix the login redirect", kind="task", supersedes=tasks)
        assert merged["supersedes"] == tasks
        assert [(await call("memory_get", id=task))["superseded_by"] for task in tasks] == [merged["id"]] * 2
        (hit,) = (await call("memory_search", query="walrus"))["results"]
        assert (hit["text"], hit["offset"]) == ("The walrus is here.", 3200)
        assert "bears on the task" in (await call("session_start", about="login"))["context"]
        retired = await call("memory_update", id=idle, superseded_by=merged["id"])
        assert (retired["state"], retired["superseded_by"]) == ("superseded", merged["id"])
