import json
import shlex
import subprocess
import sys

import mcp

from atticd.apps import running_chat
from atticd.mcp.server import Adapter
from atticd.mcp.tools import Tools


async def session_of(client, text, **meta):
    return (await client.call_tool("memory_save", {"text": text}, meta=meta)).structured_content["session"]


async def test_each_of_codexs_threads_is_its_own_chat(memory, shop):
    async with mcp.Client(Adapter(Tools(memory, shop, "codex"), memory.folder)) as client:
        await client.call_tool("session_start", {}, meta={"threadId": "one"})
        assert [await session_of(client, chat, threadId=chat) for chat in ("one", "two")] == ["one", "two"]
        await client.call_tool("session_start", {"session": "joined"}, meta={"threadId": "one"})
        assert [await session_of(client, f"{chat}!", threadId=chat) for chat in ("one", "two")] == [
            "joined",
            "two",
        ]


async def test_the_adapter_follows_the_chat_that_its_apps_hook_last_started(memory, shop):
    program = [sys.executable, "-P", "-m", "atticd"]
    options = ["--app", "claude-code", "--dir", str(memory.folder)]
    hook = shlex.join([*program, "hook", "start", *options]) + "; true"  # which keeps the shell in between
    adapter = mcp.StdioServerParameters(
        command=program[0],
        args=[*program[1:], "mcp", *options],
        cwd=shop,
        env={"CLAUDE_CODE_SESSION_ID": "at-launch"},
    )
    stale = memory.folder / running_chat.FOLDER / "99999999.claude-code.1"
    async with mcp.Client(adapter) as client:
        assert await session_of(client, "before any hook") == "at-launch"
        stale.parent.mkdir()
        stale.touch()
        event = json.dumps({"session_id": "cleared", "cwd": str(shop), "source": "clear"})
        subprocess.run(hook, shell=True, input=event, text=True, capture_output=True, check=True)
        another_app = [sys.executable, "-c", "import os, sys; os.system(sys.argv[1])", hook]
        subprocess.run(another_app, input=event.replace("cleared", "other"), text=True, capture_output=True)
        assert await session_of(client, "after /clear") == "cleared"
    assert not stale.exists()
