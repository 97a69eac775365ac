"""The block that a new chat starts with."""

import io
import re
from typing import NamedTuple

from starlette.responses import PlainTextResponse, Response

from atticd.agent import chat
from atticd.client import Memory, Record
from atticd.client.records import Block
from atticd.engine.base import limits
from atticd.engine.base.kinds import FIX, NOT_OTHER_NOTES, OPEN_WORK
from atticd.engine.base.spaces import USER
from atticd.studio.visit import Visit, link, record_link

# A line of a list is a record's, unless it is one quoted text and no more.
_RECORD_LINE = re.compile(r'- (?!"(?:[^"\\]|\\.)*+"…?$)')


class LeftOut(NamedTuple):
    name: str  # as the block counts them
    total: int
    first: list[Record]
    page: str  # where the rest are


def start(visit: Visit) -> Response:
    space = visit.space()
    place = visit.place(space)
    block = chat.preview(visit.client, place)
    links = map(record_link, block["shown"])  # which has the records in the order of their lines
    lines = [(line, next(links) if _RECORD_LINE.match(line) else None) for line in io.StringIO(block["text"])]
    rules = sum(record["type"] == "fact" for record in block["shown"])
    left_out = [_left_out(visit.client, space["name"], block, name) for name in block["left_out"]]
    return visit.page("start", space, block=block, lines=lines, place=place, rules=rules, left_out=left_out)


def text(visit: Visit) -> Response:
    return PlainTextResponse(chat.preview(visit.client, visit.place(visit.space()))["text"])


def _left_out(client: Memory, space: str, block: Block, name: str) -> LeftOut:
    shown, total = {record["id"] for record in block["shown"]}, block["left_out"][name]
    size = min(total, limits.LISTED_ITEMS_MAX)
    count, page = len(shown) + size, "timeline"
    found: list[Record] = []
    if name == "rules":
        page = "rules"
        for each in dict.fromkeys((space, USER)):
            found += filter(None, (client.fact_get(each), *client.fact_list(f"{each}/", count=count)))
    elif name == "user notes":
        space = USER
    elif kinds := _kinds(client, space, name):
        page = "tasks" if kinds == OPEN_WORK else page
        found = client.timeline(space, kinds=kinds, state="open", count=count)
    first = [record for record in found if record["id"] not in shown][:size]
    return LeftOut(name, total, first, link(page, space=space))


def _kinds(client: Memory, space: str, section: str) -> tuple[str, ...]:
    """The kinds of note in a section. The end of a chat has none, since it is read on the timeline."""
    if section == "other notes":
        return tuple(client.space_stats(space)["kinds"].keys() - {*NOT_OTHER_NOTES, FIX})
    return {"open tasks and bugs": OPEN_WORK, "decisions": ("decision",), "lessons": ("lesson",)}.get(
        section, ()
    )
