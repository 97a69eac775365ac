"""Search over facts and notes, and what stands on it."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Refused
from atticd.engine.search.query import Query
from atticd.server import limits
from atticd.server.dispatch.session import Session
from atticd.server.dispatch.table import memory_command
from atticd.server.memory_commands.filters import FILTERS, NARROWING, query_fields
from atticd.server.memory_commands.notes import STATE
from atticd.server.memory_commands.pages import checked_count


@memory_command(
    "SEARCH",
    "readonly embedded",
    "query [IN space]... [COUNT n] [OFFSET n] [MODE hybrid|words|meaning] [ORDER best|newest] [KIND word]... "
    f"{STATE}... {FILTERS} [WHERE field value]... [AUTHOR name] [EXPLAIN] [HIGHLIGHT] [NOTOUCH]",
    "Gives current facts, and notes that are not superseded, with their score; 10 by default. "
    "ORDER best matches any word, and newest needs them all. Filters apply before the cut, and with no "
    "query they list the newest. With NOTOUCH the hits do not count as used.",
)
async def search(
    client: Session,
    text: str,
    in_: Sequence[str] = (),
    kind: Sequence[str] = (),
    state: Sequence[str] = (),
    notouch: bool = False,
    **options: Any,
) -> list[bytes]:
    query = Query(text, (*in_,), kinds=(*kind,), states=(*state,), **query_fields(**options))
    checked_count(query.count)
    if not text.strip() and (kind or state or not NARROWING.isdisjoint(options)):
        query = replace(query, order="newest")
    if query.offset > limits.SEARCH_OFFSET_MAX:
        raise Refused(f"OFFSET must be at most {limits.SEARCH_OFFSET_MAX}; narrow the search with UNTIL")
    return (await client.server.queries.find(query, not notouch)).records


@memory_command(
    "COMPLETE",
    "readonly",
    "start [IN space]...",
    "Gives the commonest stored word that begins so, for search as you type. Null if there is none, "
    "or if the start is a stored word itself.",
)
async def complete(client: Session, start: str, in_: Sequence[str] = ()) -> str | None:
    return await client.server.queries.complete(start, (*in_,))


@memory_command(
    "NOTE RELATED",
    "readonly",
    "id [COUNT n] [CLOSE]",
    f"Gives the open notes of its space that are most like this one; {limits.RELATED_COUNT_DEFAULT} by default. "
    "With CLOSE, only those that it may replace.",
)
async def note_related(
    client: Session, note_id: str, count: int = limits.RELATED_COUNT_DEFAULT, close: bool = False
) -> list[bytes]:
    note_id = client.memory.note_entry(note_id).id
    return (await client.server.queries.related(note_id, checked_count(count), close)).records


@memory_command(
    "TIDY PLAN",
    "readonly",
    "space [DAYS n] [IMPORTANCE n]",
    "Gives, as JSON, the copies to fold, the idle notes to archive, and groups of related tasks and of likely "
    "contradictions. It changes nothing.",
)
async def tidy_plan(
    client: Session,
    space: str,
    days: int = base_limits.TIDY_DAYS_DEFAULT,
    importance: int = base_limits.TIDY_IMPORTANCE_DEFAULT,
) -> bytes:
    return await client.server.queries.tidy_plan(space, days, importance)


@memory_command(
    "TIDY LAST",
    "readonly",
    "space",
    "Gives, as JSON, the changes that would undo the last tidying. It changes nothing.",
)
async def tidy_last(client: Session, space: str) -> bytes:
    return await client.server.queries.undo_plan(space)
