"""Plans for tidying a space, and for undoing that. They change nothing: a client carries them out.

A note that tidying changes carries a mark in its `meta`, written in the same revision. So there is no journal
that a crash could part from the changes.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from msgspec import Struct, ValidationError, convert, to_builtins

from atticd.engine import limits
from atticd.engine.base import names
from atticd.engine.base.kinds import CAPTURED
from atticd.engine.base.search_settings import NoModel
from atticd.engine.memory.entries import NoteEntry
from atticd.engine.memory.records import Note
from atticd.engine.search.likeness.groups import Grouping, contradictions, groups
from atticd.engine.search.searcher import Searcher

_MARK = "tidied"
_WORK_KINDS = ("task", "bug")
_DAY_MS = 86_400_000

Change = dict[str, Any]  # the `note` as it is, and the `state`, `meta` and perhaps `by` that it is to get


class _Mark(Struct):
    at: int  # when the plan was made, which names the run
    version: str  # the revision that it changed; a later edit voids the mark


class Planner:
    def __init__(self, searcher: Searcher, space: str) -> None:
        searcher.live.refresh()
        self._searcher = searcher
        self._memory = memory = searcher.live.memory
        self._now = names.now_ms()
        timelines = memory.timelines(space)
        self._entries = [
            entry for entry in reversed(timelines.all if timelines else []) if entry.kind not in CAPTURED
        ]

    def plan(self, days: int, importance: int) -> dict[str, Any]:
        entries = [entry for entry in self._entries if entry.state == "open"]
        own = [entry for entry in entries if not entry.theirs]  # the others are for their authors to tidy
        stale = {entry.id for entry in own if entry.importance <= importance and self._is_idle(entry, days)}
        pairs = list(self._duplicates(own))
        stale -= {kept.id for copy, kept in pairs if copy.id not in stale}
        folded = {copy.id for copy, _ in pairs}
        archived = [entry for entry in own if entry.id in stale and entry.id not in folded]
        fold = [
            self._change(copy, "superseded", by=kept.id) for copy, kept in pairs[: limits.TIDY_CHANGES_MAX]
        ]
        archive = [
            self._change(entry, "archived") for entry in archived[: limits.TIDY_CHANGES_MAX - len(fold)]
        ]
        staying = [entry for entry in entries if entry.id not in stale and entry.id not in folded]
        return {
            "fold": fold,
            "archive": archive,
            "left": len(pairs) + len(archived) - len(fold) - len(archive),
            "tasks": self._groups([entry for entry in staying if entry.kind in _WORK_KINDS], groups),
            "contradictions": self._groups(
                [entry for entry in staying if entry.kind not in (*_WORK_KINDS, "summary")], contradictions
            ),
        }

    def undo_plan(self) -> list[Change]:
        """Reopens what the last run changed, but for notes that were edited since."""
        runs = defaultdict(list)
        for entry in self._entries:
            if entry.state in ("archived", "superseded"):
                note = self._memory.note_at(entry.lsn)
                meta = dict(note.meta or {})
                with suppress(KeyError, ValidationError):
                    mark = convert(meta.pop(_MARK), _Mark)
                    if mark.version in note.replaces:
                        runs[mark.at].append({"note": self._brief(note), "state": "open", "meta": meta})
        return runs[max(runs)] if runs else []

    def _is_idle(self, entry: NoteEntry, days: int) -> bool:
        """Neither saved, used nor edited within so many days."""
        since = self._now - days * _DAY_MS
        use = self._searcher.uses.get(entry.id)
        if entry.at > since or (use and use.last_at > since):
            return False
        return not entry.older or names.clock_of(self._memory.note_at(entry.lsn).version) // 1000 <= since

    def _duplicates(self, entries: list[NoteEntry]) -> Iterator[tuple[NoteEntry, NoteEntry]]:
        """Each copy, with the note that stays: the most important, then the newest, that has all it has."""
        same = defaultdict(list)
        for entry in entries:
            same[entry.kind, entry.text_hash].append(entry)
        for candidates in (each for each in same.values() if len(each) > 1):
            kept: list[tuple[NoteEntry, Note]] = []
            for entry in sorted(candidates, key=lambda entry: -entry.importance):
                note = self._memory.note_at(entry.lsn)
                if original := next((other for other, whole in kept if _covers(whole, note)), None):
                    yield entry, original
                elif len(kept) < limits.TIDY_GROUP_NOTES_MAX:
                    kept.append((entry, note))

    def _groups(self, entries: list[NoteEntry], grouping: Grouping) -> list[list[dict[str, Any]]]:
        entries = entries[: limits.TIDY_COMPARED_MAX]
        notes = [self._memory.note_at(entry.lsn) for entry in entries]
        try:
            vectors = self._searcher.meaning.vectors_of(entries)
        except NoModel:
            vectors = np.zeros((len(entries), 1), np.float32)
        found = islice(grouping(notes, vectors), limits.TIDY_GROUPS_MAX)
        return [[self._brief(note) for note in group] for group in found]

    def _change(self, entry: NoteEntry, state: str, **more: str) -> Change:
        note = self._memory.note_at(entry.lsn)
        meta = {**(note.meta or {}), _MARK: to_builtins(_Mark(self._now, note.version))}
        return {"note": self._brief(note), "state": state, "meta": meta, **more}

    def _brief(self, note: Note) -> dict[str, Any]:
        shown = self._memory.view(note)
        shown.pop("meta", None)
        if len(note.text) > limits.TIDY_TEXT_CHARACTERS_MAX:
            shown["text"] = note.text[: limits.TIDY_TEXT_CHARACTERS_MAX] + "…"
        return shown


def _covers(kept: Note, copy: Note) -> bool:
    return (
        kept.text == copy.text
        and set(kept.tags) >= set(copy.tags)
        and set(kept.files) >= set(copy.files)
        and (kept.meta or {}).items() >= (copy.meta or {}).items()
    )
