"""Agent frameworks and Node clients as their makers ship them, which `make test-clients` installs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.server import atticd

pytestmark = pytest.mark.clients

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / "build" / "clients"


def output(*command, **environment):
    done = subprocess.run(command, capture_output=True, text=True, timeout=150, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def url(server):
    return atticd("url", "--dir", server.folder, check=True).stdout.strip()


@pytest.mark.parametrize("framework", ["openai-agents", "langchain", "llama-index", "agno"])
def test_a_framework_reads_its_chat_back_after_a_kill(start_server, framework):
    server = start_server(tcp=True)
    command = [INSTALLED / "python" / "bin" / "python", HERE / "chats.py", framework]
    saved = output(*command, "save", url(server))
    server.kill()
    server.start()
    assert output(*command, "load", url(server)) == saved and len(saved) == 2


@pytest.mark.parametrize("library", ["redis", "ioredis"])
def test_a_node_client_uses_facts_and_search(start_server, library):
    server = start_server(tcp=True)
    modules = str(INSTALLED / "node" / "node_modules")
    assert output("node", HERE / "memory.cjs", library, url(server), NODE_PATH=modules) == {
        "revision": 1,
        "text": "Run tests with make test.",
        "keys": ["repo/shop/tests"],
        "turn": "2",
    }
