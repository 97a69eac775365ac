"""Searching for the rules and notes that bear on a prompt or a task."""

from msgspec import json

from atticd.engine import limits as engine_limits
from atticd.engine.base.kinds import CAPTURED
from atticd.engine.memory.reader import MemoryReader
from atticd.engine.search.query import FACT, Query
from atticd.server import limits
from atticd.server.block.lines import Item
from atticd.server.children.search.queries import Queries
from atticd.server.recall import scope


def ends_of(prompt: str) -> list[str]:
    """Where it may name files. In a long prompt, the request stands before or after what was pasted."""
    size = limits.PROMPT_END_CHARACTERS
    return [prompt] if len(prompt) <= size else [prompt[:size], prompt[-size:]]


async def clear_matches(queries: Queries, memory: MemoryReader, space: str, prompt: str) -> list[Item]:
    """The few that clearly bear on the prompt, best first. Most prompts have none."""
    if len(prompt) > (size := engine_limits.QUERY_CHARACTERS_MAX):
        prompt = prompt[: size // 2] + prompt[-size // 2 :]
    return await _find(queries, memory, space, prompt, limits.RECALL_ITEMS_MAX, clear=True)


async def matches(queries: Queries, memory: MemoryReader, space: str, task: str) -> list[Item]:
    """What an agent gets when it asks, which need not be so sure."""
    text = task[: engine_limits.QUERY_CHARACTERS_MAX]
    return await _find(queries, memory, space, text, limits.BLOCK_ABOUT_HITS_MAX, clear=False)


def as_now(memory: MemoryReader, hits: list[Item]) -> list[Item]:
    """The hits that nobody has changed or forgotten since the search."""
    items = []
    for hit in hits:
        record = memory.fact(hit["key"]) if hit["type"] == FACT else memory.note(hit["id"])
        if record and record.version == hit["version"]:
            items.append(hit)
    return items


async def _find(
    queries: Queries, memory: MemoryReader, space: str, text: str, count: int, clear: bool
) -> list[Item]:
    kinds = scope.kinds(memory, space).difference(scope.NOT_UNASKED if clear else CAPTURED)
    query = Query(
        text,
        scope.spaces(space),
        count,
        kinds=(FACT, *kinds),
        states=("open", "done"),
        turns=False,
        patient=False,
        clear=clear,
    )
    return [json.decode(record) for record in (await queries.find(query, touch=not clear)).records]
