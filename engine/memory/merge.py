"""Takes in revisions and tombstones that another store wrote.

The highest version is current, so stores that hold the same records agree, whatever order they came in.
Nothing from outside is trusted: it is checked and redacted like any other write.
"""

from collections.abc import Iterable

from msgspec import DecodeError
from msgspec.structs import asdict

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory import checks, names, views
from atticd.engine.memory.records import ErasedFact, Fact, MemoryRecord, Note, Tombstone
from atticd.engine.memory.views import FactView, NoteView, TombstoneView
from atticd.engine.memory.writer import Memory


def merge(memory: Memory, encoded: bytes) -> bool:
    """False if the store has this already, or has forgotten it."""
    try:
        view = views.decode(encoded)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refused(f"the record is not valid: {error}") from None
    _check_versions([view.version])
    changes: list[MemoryRecord] = []
    record: Note | Fact | Tombstone | None
    if isinstance(view, TombstoneView):
        record = _tombstone(memory, view, changes)
    else:
        _check_revision(view)
        record = _note(memory, view, changes) if isinstance(view, NoteView) else _fact(memory, view, changes)
    if record is None:
        return False
    memory.write([*changes, record], freeing=isinstance(record, Tombstone))
    memory.versions.observe(record.version)
    return True


def _note(memory: Memory, view: NoteView, changes: list[MemoryRecord]) -> Note | None:
    _check_ids([*view.supersedes, *filter(None, [view.superseded_by])])
    note = Note(**asdict(view))
    note.space = memory.space_id(view.space, changes)
    checks.clean_note(note)
    if note.id in memory.catalog.erased_notes:
        return None
    if entry := memory.catalog.notes.get(note.id):
        if entry.space != note.space:
            raise Refused(f"note {note.id} is already in another space")
        if any(memory.note_at(lsn).version == note.version for lsn in entry.lsns):
            return None
        note.rev = max(note.rev, memory.next_note_rev(entry))
        note.outdated = note.version < memory.note_at(entry.lsn).version
    return note


def _fact(memory: Memory, view: FactView, changes: list[MemoryRecord]) -> Fact | None:
    checks.check_name("the key", view.key)
    space_name, name = names.split_key(view.key)
    fields = asdict(view)
    del fields["key"]
    fact = Fact(space=memory.space_id(space_name, changes), name=name, **fields)
    checks.clean_fact(fact)
    entry, space = memory.catalog.fact(view.key), memory.space(space_name)
    erased = space.erased_facts.get(names.digest(name)) if space else None
    if (entry and entry.has(fact.version)) or (erased and fact.version <= erased.version):
        return None
    fact.rev = max(fact.rev, memory.next_fact_rev(view.key))
    return fact


def _tombstone(memory: Memory, view: TombstoneView, changes: list[MemoryRecord]) -> Tombstone | None:
    _check_ids([*view.notes, *(erased.digest for erased in view.facts)])
    _check_versions(erased.version for erased in view.facts)
    if any(erased.version > view.version for erased in view.facts):
        raise Refused("a tombstone cannot erase versions later than its own")
    catalog, space = memory.catalog, memory.space(view.space)
    tombstone = Tombstone(
        memory.space_id(view.space, changes), view.version, everyone=view.everyone, merged=True
    )
    for note_id in view.notes:
        entry = catalog.notes.get(note_id)
        if note_id not in catalog.erased_notes and (entry is None or entry.space == tombstone.space):
            tombstone.notes.append(note_id)
    revs = (
        {names.digest(name): entry.rev for name, entry in space.facts.items()} if space and view.facts else {}
    )
    for erased in view.facts:
        known = space.erased_facts.get(erased.digest) if space else None
        if known is None or known.version < erased.version:
            tombstone.facts.append(ErasedFact(erased.digest, erased.version, revs.get(erased.digest, 0)))
    return tombstone if tombstone.notes or tombstone.facts else None


def _check_revision(view: NoteView | FactView) -> None:
    _check_ids([view.id])
    _check_versions(view.replaces)
    if len(view.replaces) > limits.LIST_ITEMS_MAX or any(old >= view.version for old in view.replaces):
        raise Refused(f"a revision replaces at most {limits.LIST_ITEMS_MAX} versions, all of them earlier")
    if not 1 <= view.rev <= limits.REVISION_MAX:
        raise Refused(f"rev must be from 1 to {limits.REVISION_MAX}")
    if view.meta is not None and len(views.encode(view.meta)) > limits.META_BYTES_MAX:
        raise Refused(f"META is longer than {limits.META_BYTES_MAX} bytes")


def _check_ids(ids: Iterable[str]) -> None:
    for text in ids:
        if not names.ID_FORM.fullmatch(text):
            raise Refused(f"{text[:64]!r} is not an id, which is {names.ID_DIGITS} hexadecimal digits")


def _check_versions(versions: Iterable[str]) -> None:
    for text in versions:
        if not names.VERSION_FORM.fullmatch(text) or names.clock_of(text) > names.CLOCK_MAX:
            raise Refused(f"{text[:64]!r} is not a version")
