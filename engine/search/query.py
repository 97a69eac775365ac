"""What a search asks for, and the labels by which its filters find records."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, json
from xxhash import xxh3_64_intdigest

from atticd.engine.base import limits
from atticd.engine.base.kinds import CAPTURED
from atticd.engine.base.spaces import ME
from atticd.engine.memory.entries import NoteEntry
from atticd.engine.memory.records import Fact, Note

FACT = "fact"  # the kind under which facts are filtered
TURN = "turn"

Mode = Literal["hybrid", "words", "meaning"]
Order = Literal["best", "newest"]


class Query(Struct, frozen=True):
    text: str
    spaces: tuple[str, ...] = ()  # names; none means all
    count: int = 10
    offset: int = 0
    mode: Mode = "hybrid"
    order: Order = "best"
    kinds: tuple[str, ...] = ()  # any of them
    states: tuple[str, ...] = ()  # any of them; none means all but superseded
    tags: tuple[str, ...] = ()  # all of them
    where: tuple[tuple[str, str], ...] = ()  # all of them
    files: tuple[str, ...] = ()  # any of them
    author: str | None = None  # a teammate's name in any case, or "me"
    since: int = 0
    until: int = limits.AT_MS_MAX
    before: tuple[int, int] | None = None  # the time and LSN of a listing's last note
    zone: str | None = None  # in which the text's times are meant; none is the local one
    literal: bool = False  # no times, paths or pastes are looked for in the text, and no successors are given
    superseded: bool = False  # with no `states`, such notes pass too
    turns: bool = True  # False leaves raw turns out, and the fixes that were learnt with them
    explain: bool = False
    highlight: bool = False
    patient: bool = True  # False goes by words alone if the model is slow to load
    clear: bool = False  # only hits that beyond doubt bear on the text, and no wait for the model


def label(field: str, value: str) -> int:
    return xxh3_64_intdigest(f"{field}\0{value}".encode())


def labels_of(entry: NoteEntry, record: Note | Fact) -> set[int]:
    pairs = [("space", entry.space), ("kind", entry.kind), ("state", entry.state)]
    pairs.append(("author", (record.author or ME).casefold()))
    fields: dict[str, Any] = {"agent": record.agent, "author": record.author, "file": record.files}
    if isinstance(record, Note):
        pairs += [("tag", tag) for tag in record.tags]
        fields |= {"session": record.session, "role": record.role, "importance": record.importance}
    for name, value in fields.items():
        if value:
            pairs += _fields(f"where {name}", value)
    for name, value in (record.meta or {}).items():
        pairs += _fields(f"where {name}", value)
    return {label(*pair) for pair in pairs}


def _fields(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _fields(f"{path}.{name}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(path, inner)
    else:
        yield path, value if isinstance(value, str) else json.encode(value).decode()


def searched_text(record: Note | Fact) -> str:
    """A record is found by its text, its key or tags, and its files."""
    names = [record.name] if isinstance(record, Fact) else record.tags
    return " ".join([record.text or "", *names, *record.files])


class Filter:
    """A query's filters, for a catalog entry and as labels for an index."""

    def __init__(self, query: Query, space_ids: frozenset[str] | None) -> None:
        self.query = query
        self.space_ids = space_ids
        # What a catalog entry cannot tell. A record needs one label of each tuple.
        self.record_labels: list[tuple[int, ...]] = [
            *((label("tag", tag),) for tag in query.tags),
            *((label(f"where {field.removeprefix('meta.')}", value),) for field, value in query.where),
        ]
        if query.files:
            self.record_labels.append(tuple(label("where file", name) for name in query.files))
        if query.author is not None:
            self.record_labels.append((label("author", query.author.casefold()),))
        choices = {"space": space_ids or (), "kind": query.kinds, "state": query.states}
        # A record needs one label of each tuple, and none of the excluded.
        self.required = [
            *(
                tuple(label(field, value) for value in sorted(any_of))
                for field, any_of in choices.items()
                if any_of
            ),
            *self.record_labels,
        ]
        self.excluded = [] if query.states or query.superseded else [label("state", "superseded")]
        if not query.turns:
            self.excluded += [label("kind", kind) for kind in CAPTURED]
        self.timed = query.since > 0 or query.until < limits.AT_MS_MAX

    def admits(self, entry: NoteEntry) -> bool:
        """All but `record_labels`."""
        query = self.query
        return (
            (self.space_ids is None or entry.space in self.space_ids)
            and (
                entry.state in query.states
                if query.states
                else query.superseded or entry.state != "superseded"
            )
            and (not query.kinds or entry.kind in query.kinds)
            and (query.turns or entry.kind not in CAPTURED)
            and query.since <= entry.at <= query.until
            and (query.before is None or (entry.at, entry.lsn) < query.before)
        )
