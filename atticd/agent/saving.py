"""Saving from a place, as the command line and the MCP tools both do."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Unpack

from atticd.agent import limits
from atticd.agent.files import digests
from atticd.agent.globs import from_top
from atticd.agent.place import Place
from atticd.client import Memory, Record, Unavailable
from atticd.client.records import NoteOptions
from atticd.engine.base.errors import Conflict, NotFound, Refused
from atticd.engine.base.names import split_key
from atticd.engine.base.spaces import USER

NOTHING_TO_CHANGE = "there is nothing to change: give a text, a state, an importance or tags"


class Saved(NamedTuple):
    note: Record
    already_there: bool
    similar: list[Record]  # open notes that the saver may want to supersede


class RuleChanged(Conflict):
    """Someone else changed a rule after it was read."""

    def __init__(self, key: str, current: Record | None) -> None:
        now = "it has no value (revision 0)"
        if current:
            by = f", by {current['agent']}" if "agent" in current else ""
            now = (
                f"it is at revision {current['rev']}{by}: {current['text'][: limits.TOOL_EXCERPT_BYTES_MAX]}"
            )
        super().__init__(f"{key} was not changed, because it is no longer as it was read. Now {now}")
        self.current = current


def save_note(memory: Memory, place: Place, text: str, **fields: Unpack[NoteOptions]) -> Saved:
    """Adds a note, with the branch and the state of its files."""
    _require_words(text)
    branch = {"branch": place.branch} if place.branch else {}
    meta = {**branch, **(fields.get("meta") or {}), **digests(place, fields.get("files", ()))}
    fields["meta"] = meta or None
    started_ms = time.time_ns() // 1_000_000
    note = get_note(memory, memory.note_add(place.space, text, **fields))
    similar: list[Record] = []
    if note["kind"] not in ("turn", "summary"):  # these tell what happened, and replace nothing
        with suppress(Refused, Unavailable):  # the note is stored, whatever state search is in
            similar = memory.note_related(note["id"], close=True)
    already_there = bool(fields.get("unique")) and note["at"] < started_ms
    if already_there and "author" not in note:
        note = _say_again(memory, place, note, similar, fields)
    return Saved(note, already_there, similar)


def _say_again(
    memory: Memory, place: Place, note: Record, similar: list[Record], given: NoteOptions
) -> Record:
    """The note gains the new tags and a higher importance, and outranks what has contradicted it since."""
    tags = note.get("tags", [])
    new_tags = [tag for tag in given.get("tags", ()) if tag not in tags]
    importance = max(note["importance"], given.get("importance") or 0)
    if new_tags or importance > note["importance"]:
        note = update_note(memory, place, note["id"], importance=importance, tags=[*tags, *new_tags])
    if any(other["at"] >= note["at"] or other["rev"] > 1 for other in similar):
        memory.note_update(note["id"], text=note["text"])
        note = get_note(memory, note["id"])
    return note


def update_note(
    memory: Memory,
    place: Place,
    id: str,
    *,
    text: str | None = None,
    state: str | None = None,
    superseded_by: str | None = None,
    importance: int | None = None,
    tags: Sequence[str] = (),
    if_rev: int | None = None,
) -> Record:
    if text is None and state is None and superseded_by is None and importance is None and not tags:
        raise Refused(NOTHING_TO_CHANGE)
    note = get_note(memory, id)
    meta = None
    if text is not None:
        _require_words(text)
        if note["space"] == place.space and (fresh := digests(place, note.get("files", ()))):
            meta = {**note.get("meta", {}), **fresh}  # the new text is about the files as they are now
    memory.note_update(
        id,
        text=text,
        state=state,
        superseded_by=superseded_by,
        importance=importance,
        tags=tags,
        meta=meta,
        if_rev=if_rev,
    )
    return get_note(memory, id)


def get_note(memory: Memory, id: str, *, touch: bool = False) -> Record:
    """`touch` is for a note that someone asked to read. That is a use, and lifts it in searches."""
    note = memory.note_get(id, touch=touch)
    if note is None:
        raise NotFound(f"there is no note {id[:100]}")
    return note


def set_rule(
    memory: Memory,
    place: Place,
    key: str,
    text: str,
    *,
    agent: str,
    files: Sequence[str],
    if_rev: int | None,
    paths: Sequence[str] = (),
) -> tuple[Record, Record | None]:
    """Returns the new rule and the one it replaced. The key is a real one."""
    _require_words(text)
    space, name = split_key(key)
    if not name or name.endswith("/"):
        raise Refused(
            f"the key {key} lacks a name at its end; write one such as tests or {place.space}/tests"
        )
    if name != f"/{name.strip().lstrip('/ ')}":  # it would stand beside the rule that it was meant to replace
        raise Refused(
            f"the key {key!r} has a stray slash or space; write {space}/{name.strip().lstrip('/ ')}"
        )
    with _showing_current(memory, key):
        return memory.fact_set(
            key,
            text,
            if_rev=if_rev,
            agent=agent,
            files=files,
            paths=paths,
            meta=digests(place, files) or None,
        )


def key_to_change(place: Place, key: str, how_to_name_project: str) -> str:
    """The real key for a write. A rule binds every project only when its key says so."""
    if place.is_nowhere and place.key(key) != key:
        raise Refused(
            f"no project is known here, so it is unclear whose rule {key[:200]} is. {how_to_name_project}, "
            f"or write {USER}/{key[:200]} for a rule that holds in every project"
        )
    return place.key(key)


def rule_paths(place: Place, key: str, globs: Sequence[str], folder: Path) -> list[str]:
    """The globs for the rule with this real key. Only one of this project's is placed by the folder."""
    is_own = split_key(key)[0] == place.space
    return from_top(globs, place.root, folder if is_own or not place.root else place.root)


def dropped_paths(new: Record, old: Record | None) -> str | None:
    """A warning for a rule that was limited to some paths, and was set again without any."""
    if not old or not old.get("paths") or new.get("paths"):
        return None
    return (
        f"The rule was limited to {', '.join(old['paths'])[:300]}, and now holds for every file. "
        "To keep the limit, set it again with those paths."
    )


def untold_here(place: Place, rule: Record) -> str | None:
    """A warning for a rule that was set in one project under the name of another, often by a slip."""
    if not place.root or rule["space"] in place.spaces:
        return None
    name = split_key(rule["key"])[1].removeprefix("/")
    return (
        f"Chats in this project, {place.space}, are not told the rules of {rule['space']}. "
        f"For a rule that holds here, use the key {name}."
    )


def delete_rule(memory: Memory, key: str, *, agent: str, if_rev: int | None) -> None:
    with _showing_current(memory, key):
        if not memory.fact_delete(key, if_rev=if_rev, agent=agent):
            raise NotFound(f"there is no rule {key}")


@contextmanager
def _showing_current(memory: Memory, key: str) -> Iterator[None]:
    try:
        yield
    except Conflict:
        raise RuleChanged(key, memory.fact_get(key)) from None


def _require_words(text: str) -> None:
    if not text.strip():
        raise Refused("the text is empty")
