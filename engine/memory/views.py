"""Records as the outside sees them: JSON objects that name their space, and hold no local position."""

from typing import Any, Literal

from msgspec import Struct, json
from msgspec.structs import asdict

from atticd.engine.memory.records import IMPORTANCE_DEFAULT, Fact, Note, Tombstone

_NOTE_EXTRAS = (
    *("session", "agent", "role", "tags", "meta", "files", "source"),
    *("supersedes", "superseded_by", "redacted", "author", "editor", "replaces"),
)
_FACT_EXTRAS = ("agent", "files", "paths", "meta", "redacted", "author", "replaces")

encode = json.Encoder().encode


def view(record: Note | Fact | Tombstone, space_name: str) -> dict[str, Any]:
    if isinstance(record, Tombstone):
        return {
            "type": "tombstone",
            "space": space_name,
            "version": record.version,
            "notes": record.notes,
            "facts": [
                {"digest": erased.digest, "version": erased.version, "author": erased.author}
                for erased in record.facts
            ],
            "everyone": record.everyone,
            "theirs": record.theirs,
        }
    shown: dict[str, Any] = {
        "id": record.id,
        "type": "note" if isinstance(record, Note) else "fact",
        "space": space_name,
        "text": record.text,
        "rev": record.rev,
        "at": record.at,
    }
    extras: tuple[str, ...]
    if isinstance(record, Note):
        shown["kind"], shown["state"], shown["importance"] = record.kind, record.state, record.importance
        extras = _NOTE_EXTRAS
        if len(record.combines) > 1:
            shown["combines"] = record.combines
        if record.conflicts:
            shown["conflicts"] = [*map(asdict, record.conflicts)]
    else:
        shown["key"] = space_name + record.name
        extras = _FACT_EXTRAS
        if record.text is None:
            shown["deleted"] = True
    for name in extras:
        if value := getattr(record, name):
            shown[name] = value
    shown["version"] = record.version
    return shown


# The same shapes, for reading what another store wrote.


class _Revision(Struct, tag_field="type", kw_only=True):
    id: str
    version: str
    at: int
    rev: int = 1
    replaces: list[str] = []
    agent: str | None = None
    files: list[str] = []
    meta: dict[str, Any] | None = None
    redacted: bool = False
    author: str | None = None


class NoteView(_Revision, tag="note", kw_only=True):
    space: str
    text: str
    kind: str = "note"
    state: Literal["open", "done", "superseded", "archived"] = "open"
    importance: int = IMPORTANCE_DEFAULT
    session: str | None = None
    role: str | None = None
    tags: list[str] = []
    source: str | None = None
    supersedes: list[str] = []
    superseded_by: str | None = None
    editor: str | None = None


class FactView(_Revision, tag="fact", kw_only=True):
    key: str
    text: str | None
    paths: list[str] = []
    sender: str | None = None  # the teammate whom it came from, so that it waits for review


class ErasedFactView(Struct):
    digest: str
    version: str
    author: str | None = None


class TombstoneView(Struct, tag_field="type", tag="tombstone"):
    space: str
    version: str
    notes: list[str] = []
    facts: list[ErasedFactView] = []
    everyone: bool = False
    theirs: list[str] = []
    only_by: str | None = None  # spare those of `notes` that this teammate, or ME, did not start
    sender: str | None = None  # the teammate whom it came from; what is not theirs waits for review


View = NoteView | FactView | TombstoneView

decode = json.Decoder(View).decode
