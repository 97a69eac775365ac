"""Every face takes the same filters, for searching and for listing."""

import json
from datetime import datetime, timedelta

import mcp
import pytest

import atticd
from atticd.engine.base.errors import Refused
from atticd.mcp.server import Adapter
from atticd.mcp.tools import Tools
from support.searching import SPACE, days_ago, prelude


@pytest.fixture
def server(start_server):
    return start_server(prelude=prelude())


async def test_each_face_lists_by_time_tag_file_and_branch(server, memory, cli, shop):
    cli("note", "add", "makes the space", "--kind", "turn", "--json")
    memory.execute("FORGET", "NOTE", memory.latest(SPACE)[0]["id"])
    old = memory.note_add(SPACE, "walrus one", at=days_ago(40), tags=["db"], files=["src/db/pool.py"])
    middle = memory.note_add(SPACE, "walrus two", at=days_ago(5), tags=["db"], meta={"branch": "fix"})
    new = memory.note_add(SPACE, "walrus three", files=["src/db/models.py"])
    month_ago = datetime.now() - timedelta(30)
    cases = [
        ("tag", "db", [middle, old]),
        ("file", "src/db/pool.py", [old]),
        ("file", str(shop / "src/db/pool.py"), [old]),
        ("file", "src/db", [new, old]),
        ("file", "src/d", []),
        ("file", ".", [new, old]),
        ("file", "src/**/p*.py", [old]),
        ("branch", "fix", [middle]),
        ("since", "yesterday", [new]),
        ("since", "7d", [new, middle]),
        ("until", month_ago.date().isoformat(), [old]),
        ("until", f"{month_ago:%Y%m%d}", [old]),
        ("until", "two days ago", [middle, old]),
    ]
    with atticd.open(server.folder) as embedded:
        async with mcp.Client(Adapter(Tools(memory, shop, "codex"), memory.folder)) as agent:
            for name, value, expected in cases:
                answers = [
                    *(face.latest(SPACE, **{name: value}) for face in (memory, embedded)),
                    *(face.search(**{name: value}) for face in (memory, embedded)),
                    memory.search("walrus", order="newest", **{name: value}),
                    *(cli(verb, f"--{name}", value, "--json") for verb in ("latest", "search")),
                    map(json.loads, memory.execute("LATEST", SPACE, name, value)),
                    map(json.loads, memory.execute("SEARCH", "", name, value)),
                ]
                for tool in ("memory_recent", "memory_search"):
                    answers.append((await agent.call_tool(tool, {name: value})).structured_content["results"])
                for face, records in enumerate(answers):
                    ids = [record["id"][:8] for record in records]
                    assert ids == [id[:8] for id in expected], (name, value, face)
            assert len((await agent.call_tool("memory_search", {})).structured_content["results"]) == 3
    assert [note["id"] for note in memory.latest(SPACE, since=month_ago)] == [new, middle]
    assert memory.latest(SPACE, tag="db") == memory.latest(SPACE)[1:]
    assert memory.search("") == []
    assert [note["id"] for note in memory.latest(SPACE, file=shop / "src/db/pool.py")] == [old]

    same_time = [
        memory.note_add(SPACE, str(n), at=days_ago(1) // 10**6 * 10**6, tags=["x"]) for n in range(5)
    ]
    page = memory.latest(SPACE, tag="x", count=2, before=same_time[3])
    assert [note["id"] for note in page] == [same_time[2], same_time[1]]
    for option, value, cause in (
        ("SINCE", "soon", "SINCE: 'soon' is not a time"),
        ("ZONE", "Mars", "time zone"),
    ):
        with pytest.raises(Refused, match=cause):
            memory.execute("LATEST", SPACE, option, value)
    with pytest.raises(TypeError, match="tags"):
        memory.latest(SPACE, tags=["x"])
