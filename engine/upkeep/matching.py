"""Finds every record that holds some text, in any revision and any field, so that it can be forgotten."""

import time
import unicodedata
from collections.abc import Iterator
from typing import Any

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory.reader import MemoryReader
from atticd.engine.memory.records import Fact, MemoryRecord, Note, Setting, Space

# What nearly every record has is not its content: forgetting "user" must not take all that the user said.
_STOCK_WORDS = {
    "kind": {"note", "turn", "decision", "task", "bug", "lesson", "summary"},
    "role": {"user", "assistant"},
}
_FIELDS: dict[type, tuple[str, ...]] = {
    Note: ("text", "tags", "files", "meta", "kind", "session", "agent", "role", "source", "author", "editor"),
    Fact: ("text", "name", "files", "meta", "agent", "author"),
    Setting: ("value",),
    Space: ("name", "bindings"),
}
_BEFORE_CHARACTERS = 30  # of an excerpt


def fold(text: str) -> str:
    """Letter case, Unicode form and the kind of line end make no difference."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\r\n", "\n")


class Needle:
    def __init__(self, text: str) -> None:
        if not text.strip():
            raise Refused("the text to look for is empty")
        self.folded = fold(text)

    def excerpt(self, value: Any) -> str | None:
        """Some of the text around the first place where a JSON-like value holds it."""
        for text in _texts(value):
            folded = fold(text)
            if (found := folded.find(self.folded)) >= 0:
                shown = text if len(text) == len(folded) else folded
                start = max(found - _BEFORE_CHARACTERS, 0)
                return "…" * bool(start) + shown[start : start + limits.EXCERPT_CHARACTERS_MAX]
        return None


def scan(memory: MemoryReader, needle: Needle, after_lsn: int) -> tuple[int, list[dict[str, Any]]]:
    """One short turn: how far it came, and a match for each revision on the way. At the end it stays put."""
    matches, cursor, ends_at = [], after_lsn, 0.0
    for lsn, record in memory.changes(after_lsn):
        cursor, ends_at = lsn, ends_at or time.monotonic() + limits.SCAN_TURN_SECONDS
        for field in _FIELDS.get(type(record), ()):
            value = getattr(record, field)
            if not value or (field in _STOCK_WORDS and value in _STOCK_WORDS[field]):
                continue
            if (excerpt := needle.excerpt(value)) is not None:
                matches.append(_identify(memory, record) | {"field": field, "excerpt": excerpt})
                break
        if time.monotonic() > ends_at:
            break
    return cursor, matches


def _identify(memory: MemoryReader, record: MemoryRecord) -> dict[str, Any]:
    assert isinstance(record, Note | Fact | Setting | Space)
    space = memory.catalog.spaces[record.id if isinstance(record, Space) else record.space].name
    if isinstance(record, Note):
        return {"type": "note", "space": space, "name": record.id, "rev": record.rev}
    if isinstance(record, Fact):
        return {"type": "fact", "space": space, "name": space + record.name, "rev": record.rev}
    if isinstance(record, Setting):
        return {"type": "setting", "space": space, "name": record.name}
    return {"type": "space", "space": space, "name": space}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
