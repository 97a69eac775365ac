"""What the tools return, and how it is kept small enough for a chat."""

import json
from collections.abc import Sequence
from typing import Any, NotRequired, cast

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from atticd.agent import files
from atticd.agent import limits as agent_limits
from atticd.agent.place import Place
from atticd.client import Memory, Record
from atticd.client.records import TidyPlan
from atticd.engine.base import limits as base_limits
from atticd.engine.base.times import format_time
from atticd.mcp import limits

_LABELS = ("key", "kind", "state", "session", "agent", "author", "editor", "role", "superseded_by")
_LABEL_BYTES_MAX = 200
_LISTED_LABELS_MAX = 10
_LISTED_PATTERNS_MAX = 30


class Result(TypedDict):
    """What a tool returns. A warning is a field of it, since some apps show the model nothing else."""

    warning: NotRequired[str]


class Item(Result):
    id: str
    type: str
    space: str
    text: str
    offset: NotRequired[int]  # the text starts here, where it matched
    next_offset: NotRequired[int]  # the text was cut here
    date: str
    rev: int
    key: NotRequired[str]
    kind: NotRequired[str]
    state: NotRequired[str]
    importance: NotRequired[int]
    session: NotRequired[str]
    agent: NotRequired[str]
    author: NotRequired[str]
    editor: NotRequired[str]
    role: NotRequired[str]
    superseded_by: NotRequired[str]
    supersedes: NotRequired[list[str]]
    instead_of: NotRequired[str]  # the text of the superseded note that a search matched
    tags: NotRequired[list[str]]
    files: NotRequired[list[str]]
    paths: NotRequired[list[str]]  # a rule holds only for the files that match
    deny: NotRequired[list[str]]  # commands that are refused
    deny_edit: NotRequired[list[str]]  # globs of files whose edits are refused
    redacted: NotRequired[bool]


class Started(Result):
    space: str
    session: str
    context: str


class Stored(Item):
    similar: NotRequired[list[Item]]
    replaced: NotRequired[Item]
    hint: NotRequired[str]


class Listed(Result):
    spaces: list[str]
    results: list[Item]
    hint: NotRequired[str]


class Tidied(Result):
    space: str
    hint: str
    fold: NotRequired[list[Item]]
    archive: NotRequired[list[Item]]
    reopened: NotRequired[list[Item]]
    tasks: NotRequired[list[list[Item]]]
    contradictions: NotRequired[list[list[Item]]]


class Deleted(Result):
    key: str
    deleted: bool


class Scanned(Result):
    space: str
    stack: str


def item(
    memory: Memory,
    place: Place,
    record: Record,
    text_bytes: int = agent_limits.TOOL_EXCERPT_BYTES_MAX,
    offset: int = 0,
) -> Item:
    """A record as an agent sees it."""
    files.flag(memory, place, [record])
    return _flagged_item(record, text_bytes, offset)


def _flagged_item(record: Record, text_bytes: int, offset: int = 0) -> Item:
    fields = cast(dict[str, Any], record)
    shown: dict[str, Any] = {
        name: fields[name]
        for name in ("id", "type", "space", "rev", "importance", "redacted")
        if name in fields
    }
    shown |= {
        name: _clip(fields[name], base_limits.NAME_BYTES_MAX if name == "key" else _LABEL_BYTES_MAX)
        for name in _LABELS
        if name in fields
    }
    for name in ("tags", "files", "supersedes"):
        if fields.get(name):
            shown[name] = [_clip(label, _LABEL_BYTES_MAX) for label in fields[name][:_LISTED_LABELS_MAX]]
    for name in ("paths", "deny", "deny_edit"):
        if patterns := fields.get(name):
            shown[name] = [_clip(each, _LABEL_BYTES_MAX) for each in patterns[:_LISTED_PATTERNS_MAX]]
            if len(patterns) > _LISTED_PATTERNS_MAX:
                shown[name].append(f"(and {len(patterns) - _LISTED_PATTERNS_MAX} more)")
    shown["date"] = format_time(record["at"])
    if old := record.get("instead_of"):
        shown["instead_of"] = _clip(old["text"], agent_limits.TOOL_EXCERPT_BYTES_MAX)
    if "passage_at" in record and _size(record["text"]) > text_bytes:
        offset = shown["offset"] = record["passage_at"]
    shown["text"] = _clip(record["text"][offset:], text_bytes)
    if (end := offset + len(shown["text"])) < len(record["text"]):
        shown["next_offset"] = end
    if warning := files.warning(record):
        shown["warning"] = _clip(warning, agent_limits.TOOL_EXCERPT_BYTES_MAX)
    return cast(Item, shown)


def whole_item(memory: Memory, place: Place, record: Record, offset: int) -> Item:
    return item(memory, place, record, limits.TOOL_RESULT_BYTES_MAX // 2, offset)


def items(
    memory: Memory, place: Place, records: Sequence[Record], room: int = limits.TOOL_RESULT_BYTES_MAX
) -> list[Item]:
    """As many of the first records as fit."""
    files.flag(memory, place, records)
    fitting: list[Item] = []
    for record in records:
        shown = _flagged_item(record, agent_limits.TOOL_EXCERPT_BYTES_MAX)
        room -= _size(shown)
        if room < 0 and fitting:
            break
        fitting.append(shown)
    return fitting


def tidied(memory: Memory, place: Place, plan: TidyPlan, applied: bool) -> Tidied:
    """The start of each list, and the whole counts."""
    fold, archive, tasks, contradictions = (
        plan["fold"],
        plan["archive"],
        plan["tasks"],
        plan["contradictions"],
    )
    hint = (
        f"{'Folded' if applied else 'Would fold'} {len(fold)} duplicates and "
        f"{'archived' if applied else 'archive'} {len(archive)} idle notes. "
        + ("Action undo takes that back." if applied else "Nothing was changed; action apply does it.")
    )
    if tasks or contradictions:
        hint += (
            f" {len(tasks)} groups of related tasks and {len(contradictions)} likely contradictions are for you "
            "to judge, newest first. To merge one, memory_save a note that supersedes its members."
        )
    room = limits.TOOL_RESULT_BYTES_MAX // 8
    return Tidied(
        space=place.space,
        hint=hint,
        fold=items(memory, place, [change["note"] for change in fold], room),
        archive=items(memory, place, [change["note"] for change in archive], room),
        tasks=_groups(memory, place, tasks, 3 * room),
        contradictions=_groups(memory, place, contradictions, 3 * room),
    )


def _groups(memory: Memory, place: Place, groups: list[list[Record]], room: int) -> list[list[Item]]:
    fitting: list[list[Item]] = []
    for group in groups:
        shown = items(memory, place, group, room)
        if fitting and (len(shown) < len(group) or _size(shown) > room):
            break
        fitting.append(shown)
        room -= _size(shown)
    return fitting


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def _clip(text: str, bytes_max: int) -> str:
    """The text's start, within a size that counts JSON's escapes."""
    text = text[:bytes_max]
    while (size := _size(text) - 2) > bytes_max:
        text = text[: len(text) * bytes_max // size]
    return text
