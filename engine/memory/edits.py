"""Combines, field by field, edits of a note that were made unaware of each other.

A revision holds the whole note, so what it changed is where it differs from the revisions that it replaced.
The outcome depends only on which revisions a store has, and not on the order in which they came.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import json, msgpack
from msgspec.structs import replace

from atticd.engine import limits
from atticd.engine.base.spaces import ME
from atticd.engine.memory.records import LostEdit, Note

_WHOLE_FIELDS = (
    *("text", "at", "kind", "session", "role", "agent", "importance"),
    *("tags", "files", "source", "supersedes"),
)
_META = "meta."  # each of its keys is a field, since unrelated parts of atticd keep things there
_ABSENT = object()

# For each field, the revisions whose change of it no other has replaced, by their position in the history
Writers = dict[str, set[int]]


def combine(revisions: Iterable[Note]) -> Note:
    """The newest revision, with each field as it was last changed, and the changes that lost to those."""
    history = _History(sorted(revisions, key=lambda note: note.version))
    notes, heads = history.notes, history.heads
    writers = history.inherited(heads)
    values = {field: history.value(max(writers[field]), field) for field in sorted(writers)}
    if len(json.encode(_meta(values))) > limits.META_BYTES_MAX:  # no store would take the next revision
        values |= {field: history.value(heads[-1], field) for field in values if field.startswith(_META)}
    conflicts = [
        LostEdit(field, notes[writer].version, notes[writer].editor or notes[writer].author or ME)
        for field, value in values.items()
        for writer in sorted(writers[field])
        if history.value(writer, field) != value
    ]
    state, superseded_by = values["state"]
    return replace(
        notes[-1],
        **{field: values[field] for field in _WHOLE_FIELDS},
        state=state,
        superseded_by=superseded_by,
        meta=_meta(values) or None,
        redacted=any(notes[head].redacted for head in heads),
        editor=notes[max(writers["text"])].editor or notes[-1].editor,
        outdated=False,
        combines=[notes[head].version for head in heads],
        conflicts=conflicts,
    )


class _History:
    """Works out, oldest first, which revision each one has each of its fields from."""

    def __init__(self, notes: Sequence[Note]) -> None:
        self.notes = notes
        self._versions = [note.version for note in notes]
        self._values = [*map(_fields, notes)]
        self._writers: list[Writers] = []
        self._ancestors: list[int] = []  # of each, as one bit for each position
        heads = set[int]()
        for position in range(len(notes)):
            parents = self._parents(position)
            self._add(position, parents)
            heads = heads - parents | {position}
        self.heads = sorted(heads)

    def value(self, position: int, field: str) -> Any:
        return self._values[position].get(field, _ABSENT)

    def inherited(self, parents: Iterable[int]) -> Writers:
        found: Writers = {}
        for parent in parents:
            for field, writers in self._writers[parent].items():
                found.setdefault(field, set()).update(writers)
        for field, writers in found.items():
            replaced = 0
            for writer in writers:
                replaced |= self._ancestors[writer]
            found[field] = {writer for writer in writers if not replaced >> writer & 1}
        return found

    def _parents(self, position: int) -> set[int]:
        """The last revision before a missing one stands in for it, and the very first for a second import."""
        parents = set()
        for version in self.notes[position].replaces:
            found = bisect_left(self._versions, version)
            parents.add(found if self._versions[found] == version else max(found - 1, 0))
        return (parents or {0}) - {position}

    def _add(self, position: int, parents: set[int]) -> None:
        writers = self.inherited(parents)
        for field in writers.keys() | self._values[position].keys():
            # A revision that follows a conflict has settled it, whichever value it kept.
            before = [self.value(writer, field) for writer in writers.get(field, ())] or [_ABSENT]
            if any(value != self.value(position, field) for value in before):
                writers[field] = {position}
        ancestors = 0
        for parent in parents:
            ancestors |= self._ancestors[parent] | 1 << parent
        self._writers.append(writers)
        self._ancestors.append(ancestors)


def _meta(values: dict[str, Any]) -> dict[str, Any]:
    found = ((field, value) for field, value in values.items() if field.startswith(_META))
    return {
        field.removeprefix(_META): msgpack.decode(value) for field, value in found if value is not _ABSENT
    }


def _fields(note: Note) -> dict[str, Any]:
    return {
        **{field: getattr(note, field) for field in _WHOLE_FIELDS},
        "state": (note.state, note.superseded_by),
        # Encoded, since Python takes 1 and True for equal.
        **{_META + key: msgpack.encode(value) for key, value in (note.meta or {}).items()},
    }
