from contextlib import asynccontextmanager

import mcp
import pytest

from atticd.mcp.server import Adapter
from atticd.mcp.tools import Tools


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert len(result.content[0].text.encode()) < 20_000
        return result.structured_content

    async def error(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@pytest.fixture
def connect(memory, shop):
    @asynccontextmanager
    async def connect(folder=shop, app="codex", store=memory, **options):
        async with mcp.Client(Adapter(Tools(store, folder, app), store.folder), **options) as client:
            yield Agent(client)

    return connect
