"""Search, over facts and notes."""

from collections.abc import Coroutine, Sequence
from typing import Any

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.search.query import Query
from atticd.server.commands.facts import checked_count
from atticd.server.commands.notes import STATE
from atticd.server.search.queries import Queries
from atticd.server.session import Session
from atticd.server.table import memory_command


@memory_command(
    "SEARCH",
    "readonly",
    "query [IN space]... [COUNT n] [OFFSET n] [MODE hybrid|words|meaning] [ORDER best|newest] [KIND word]... "
    f"{STATE}... [TAG tag]... [WHERE field value]... [AUTHOR name] [SINCE ms] [UNTIL ms] [EXPLAIN] [HIGHLIGHT] "
    "[NOTOUCH]",
    "Gives current facts, and notes that are not superseded, with their score; 10 by default. "
    "ORDER best matches any word, and newest needs them all. Filters apply before the cut. "
    "With NOTOUCH the hits do not count as used.",
)
def search(
    client: Session,
    text: str,
    in_: Sequence[str] = (),
    kind: Sequence[str] = (),
    state: Sequence[str] = (),
    tag: Sequence[str] = (),
    where: Sequence[tuple[str, str]] = (),
    author: str | None = None,
    notouch: bool = False,
    **options: Any,
) -> Coroutine[Any, Any, list[bytes]]:
    fields = (*where, *([("author", author)] if author is not None else []))
    query = Query(text, (*in_,), kinds=(*kind,), states=(*state,), tags=(*tag,), where=fields, **options)
    checked_count(query.count)
    if query.offset > limits.SEARCH_OFFSET_MAX:
        raise Refused(f"OFFSET must be at most {limits.SEARCH_OFFSET_MAX}; narrow the search with UNTIL")
    return _records(client, query, not notouch)


async def _records(client: Session, query: Query, touch: bool) -> list[bytes]:
    return (await client.server.service(Queries).find(query, touch)).records
