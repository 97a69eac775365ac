"""The filters that SEARCH and LATEST both take."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

from atticd.engine.base import limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.kinds import STATES
from atticd.engine.base.name_checks import check_time_filter
from atticd.engine.base.times import parse_time, parse_zone
from atticd.engine.search.query import Query
from atticd.server.dispatch import turns
from atticd.server.dispatch.session import Session
from atticd.server.memory_commands import pages

FILTERS = "[TAG tag]... [FILE path]... [BRANCH name] [SINCE time] [UNTIL time] [ZONE zone]"
OPTIONS = frozenset(("tag", "file", "branch", "since", "until", "zone"))
NARROWING = OPTIONS - {"zone"} | {"where", "author"}
_MILLISECONDS = re.compile(r"[0-9]{1,18}")
_PLAIN_DATE = re.compile(r"20[0-9]{6}")  # 20260131, which as milliseconds is in the first day of 1970


def query_fields(
    tag: Sequence[str] = (),
    file: Sequence[str] = (),
    branch: str | None = None,
    since: str | None = None,
    until: str | None = None,
    where: Sequence[tuple[str, str]] = (),
    **fields: Any,
) -> dict[str, Any]:
    """A command's options, as a `Query` holds them."""
    zone = parse_zone(fields.get("zone"))
    if since is not None:
        fields["since"] = _bound("SINCE", since, zone)
    if until is not None:
        fields["until"] = _bound("UNTIL", until, zone)
    if branch is not None:
        where = (*where, ("meta.branch", branch))
    return {**fields, "tags": (*tag,), "files": (*file,), "where": (*where,)}


async def filtered_latest(
    client: Session,
    space: str,
    count: int,
    kind: str | None = None,
    state: str | None = None,
    session: str | None = None,
    before: str | None = None,
    **filters: Any,
) -> list[bytes]:
    """Only the word index knows tags, files and branches without reading every note."""
    memory = client.memory
    fields = query_fields(where=[] if session is None else [("session", session)], **filters)
    if before is not None:
        last = memory.note_entry(before)
        fields |= {"before": (last.at, last.lsn), "until": min(last.at, fields.get("until", last.at))}
    timelines = memory.timelines(space)
    kinds = [each for each in timelines.by_kind if kind in (None, each)] if timelines else []
    if not kinds:
        return []
    states = (state,) if state else STATES
    query = Query("", (space,), count, order="newest", kinds=(*kinds,), states=states, **fields)
    ids = (await client.server.queries.find(query)).ids
    notes = memory.catalog.notes
    return await turns.call(
        client, lambda: pages.records(memory, [notes[id].lsn for id in ids if id in notes])
    )


def _bound(what: str, given: str, zone: tzinfo | None) -> int:
    if _MILLISECONDS.fullmatch(given) and not _PLAIN_DATE.fullmatch(given):
        check_time_filter(what, int(given))
        return int(given)
    try:
        at = parse_time(given, end_of_day=what == "UNTIL", zone=zone)
    except Refused as refusal:
        raise Refused(f"{what}: {refusal}") from None
    if at is None:
        raise Refused(f"{what} is empty")
    return min(at, limits.AT_MS_MAX)
