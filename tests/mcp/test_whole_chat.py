"""The real `atticd mcp` process, driven by the official client."""

import json
import os
import subprocess
import sys

import mcp
import pytest

from atticd.client.stop import stop
from support.projects import make_repository, processes_naming, starts_logged
from support.server import wait_until


def chat(folder, store, app, **options):
    arguments = ["-P", "-m", "atticd", "mcp", "--dir", str(store), "--app", app]
    adapter = mcp.StdioServerParameters(
        command=sys.executable, args=arguments, cwd=folder, env=dict(os.environ)
    )
    return mcp.Client(adapter, **options)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def test_a_second_chat_in_another_app_picks_up_where_the_first_stopped(shop, unserved):
    (shop / "package.json").write_text('{"dependencies": {"express": "5"}, "scripts": {"test": "vitest"}}')
    async with chat(shop, unserved, "claude-code", mode="legacy") as first:
        assert "memory_save" in first.instructions
        assert (await call(first, "session_start"))["space"] == "repo/shop"
        assert "Express" in (await call(first, "repo_scan"))["stack"]
        await call(first, "fact_set", key="tests", text="Run tests with make test. Never npm test.")
        mongo = await call(first, "memory_save", text="Keep orders in MongoDB", kind="decision")
        await call(
            first, "memory_save", text="Keep orders in Postgres", kind="decision", supersedes=mongo["id"]
        )
        stop(unserved)  # the adapter outlives its server
        finished = await call(first, "memory_save", text="Write the schema", kind="task")
        await call(first, "memory_save", text="Migrate old orders", kind="task")
        await call(first, "memory_update", id=finished["id"], state="done")
        await call(first, "session_end", summary="The schema is in. Next: the migration.")

    async with chat(shop, unserved, "codex") as second:
        block = (await second.call_tool("session_start", {})).content[0].text
        expected = [
            "Never npm test.",
            "The schema is in.",
            "Migrate old",
            "Express",
            "Postgres",
        ]
        assert sorted(expected, key=block.index) == expected
        assert "MongoDB" not in block
        assert "Write the schema" not in block
        hits = (await call(second, "memory_search", query="how do I run the tests?"))["results"]
        assert hits[0]["key"] == "repo/shop/tests"


APP = """
import subprocess, sys
adapter = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, text=True)
print(sys.argv[1], file=adapter.stdin, flush=True)
adapter.wait()
"""


@pytest.mark.parametrize("count", [3, pytest.param(30, marks=pytest.mark.soak)])
def test_adapters_that_start_at_once_share_one_server_and_end_with_their_apps(shop, unserved, count):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "app", "version": "1"},
    }
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    command = [
        sys.executable,
        "-c",
        APP,
        request,
        sys.executable,
        "-P",
        "-m",
        "atticd",
        "mcp",
        "--dir",
        unserved,
    ]
    apps = [subprocess.Popen(command, cwd=shop, stdout=subprocess.PIPE) for _ in range(count)]
    try:
        for app in apps:
            assert json.loads(app.stdout.readline())["result"]["serverInfo"]["name"] == "atticd"
        wait_until((unserved / "atticd.sock").exists, 60)
    finally:
        for app in apps:
            app.kill()
            app.communicate()
    wait_until(lambda: not processes_naming("atticd mcp", unserved), 60)
    assert len(processes_naming("atticd serve", unserved)) == starts_logged(unserved) == 1


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_roots_may_be_bare_paths(tmp_path, scratch_home, server, version):
    """The official client cannot send these, so this speaks the protocol itself."""
    roots = {"roots": [{"uri": "not a path"}, {"uri": str(make_repository(tmp_path / "my%20shop #1"))}]}
    command = [sys.executable, "-P", "-m", "atticd", "mcp", "--dir", server.folder, "--app", "cursor"]
    with subprocess.Popen(
        command, cwd=scratch_home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as adapter:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=adapter.stdin, flush=True)

        def ask(**message):
            send(**message)
            return json.loads(adapter.stdout.readline())

        save = {"name": "memory_save", "arguments": {"text": "x"}}
        if version < "2026":
            app = {"name": "app", "version": "1"}
            hello = {"protocolVersion": version, "capabilities": {"roots": {}}, "clientInfo": app}
            ask(id=1, method="initialize", params=hello)
            send(method="notifications/initialized")
            reply = ask(id=ask(id=2, method="tools/call", params=save)["id"], result=roots)
        else:
            save["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientCapabilities": {"roots": {}},
            }
            question = ask(id=1, method="tools/call", params=save)["result"]
            save |= {"inputResponses": dict.fromkeys(question["inputRequests"], roots)}
            reply = ask(id=2, method="tools/call", params={**save, "requestState": question["requestState"]})
    assert reply["result"]["structuredContent"]["space"] == "repo/my%20shop #1"
