"""The block that a new chat starts with."""

from starlette.responses import PlainTextResponse, Response

from atticd.agent import chat
from atticd.studio.visit import Visit, record_link


def start(visit: Visit) -> Response:
    space = visit.space()
    place = visit.place(space)
    block = chat.preview(visit.client, place)
    # An item's line names its id before its text, which could name any.
    links = {f" id {record['id']}): ": record_link(record) for record in block["shown"]}

    def link_of(line: str) -> str | None:
        found = [(line.find(mark), target) for mark, target in links.items() if mark in line]
        return min(found)[1] if found and line.startswith("- ") and line[2] != '"' else None

    lines = [(line, link_of(line)) for line in block["text"].splitlines(keepends=True)]
    rules = sum(record["type"] == "fact" for record in block["shown"])
    return visit.page("start", space, block=block, lines=lines, place=place, rules=rules)


def text(visit: Visit) -> Response:
    return PlainTextResponse(chat.preview(visit.client, visit.place(visit.space()))["text"])
