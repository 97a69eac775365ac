"""Takes in revisions and tombstones that another store wrote.

The highest version is current, so stores that hold the same records agree, whatever order they came in.
Nothing from outside is trusted: it is checked and redacted like any other write.
"""

from collections.abc import Iterable, Iterator

from msgspec import DecodeError
from msgspec.structs import asdict, replace

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory import checks, names, views
from atticd.engine.memory.entries import NoteEntry, SpaceState
from atticd.engine.memory.records import ME, ErasedFact, Fact, MemoryRecord, Note, Tombstone
from atticd.engine.memory.views import FactView, NoteView, TombstoneView
from atticd.engine.memory.writer import Memory

_YEAR_SECONDS = 365 * 24 * 3600


def merge(memory: Memory, encoded: bytes, dry_run: bool = False) -> bool:
    """False if the store has this already, or has forgotten it."""
    try:
        view = views.decode(encoded)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refused(f"the record is not valid: {error}") from None
    check_versions([view.version])
    changes: list[MemoryRecord]
    if isinstance(view, TombstoneView):
        changes = _tombstone(memory, view)
    else:
        _check_revision(view)
        changes = _note(memory, view) if isinstance(view, NoteView) else _fact(memory, view)
    if changes and not dry_run:
        memory.write(changes, freeing=isinstance(view, TombstoneView))
        memory.versions.observe(view.version)
    return bool(changes)


def check_ids(ids: Iterable[str]) -> None:
    for text in ids:
        if not names.ID_FORM.fullmatch(text):
            raise Refused(f"{text[:64]!r} is not an id, which is {names.ID_DIGITS} hexadecimal digits")


def check_versions(versions: Iterable[str]) -> None:
    for text in versions:
        if not names.VERSION_FORM.fullmatch(text):
            raise Refused(f"{text[:64]!r} is not a version")
        if names.seconds_ahead(text) > limits.VERSION_AHEAD_YEARS_MAX * _YEAR_SECONDS:
            raise Refused(f"the version {text} is dated over {limits.VERSION_AHEAD_YEARS_MAX} years from now")


def _note(memory: Memory, view: NoteView) -> list[MemoryRecord]:
    check_ids(view.supersedes if view.superseded_by is None else [*view.supersedes, view.superseded_by])
    changes: list[MemoryRecord] = []
    note = Note(**asdict(view))
    note.space = memory.space_id(view.space, changes)
    checks.clean_note(note)
    if note.id in memory.catalog.erased_notes:
        return []
    if entry := memory.catalog.notes.get(note.id):
        if entry.space != note.space:
            raise Refused(f"note {note.id} is already in another space")
        current = memory.note_at(entry.lsn)
        note.outdated = note.version < current.version
        if note.version == current.version or (note.outdated and _has_older(memory, entry, note.version)):
            return []
        note.rev = max(note.rev, memory.next_note_rev(entry))
        if note.replaces and note.author != current.author:  # editing a note does not make it one's own
            writer = note.editor or note.author or ME
            note.author, note.editor = current.author, None if writer == (current.author or ME) else writer
    return [*changes, note]


def _has_older(memory: Memory, entry: NoteEntry, version: str) -> bool:
    return any(memory.note_at(lsn).version == version for lsn in entry.older or ())


def _fact(memory: Memory, view: FactView) -> list[MemoryRecord]:
    checks.check_name("the key", view.key)
    space_name, name = names.split_key(view.key)
    changes: list[MemoryRecord] = []
    fields = asdict(view)
    del fields["key"]
    fact = Fact(space=memory.space_id(space_name, changes), name=name, **fields)
    checks.clean_fact(fact)
    entry, space = memory.catalog.fact(view.key), memory.space(space_name)
    if entry and entry.has(fact.version):
        return []
    if space and space.has_erased(names.digest(name), fact.version, fact.author):
        return []
    fact.rev = max(fact.rev, memory.next_fact_rev(view.key))
    return [*changes, fact]


def _tombstone(memory: Memory, view: TombstoneView) -> list[MemoryRecord]:
    check_ids([*view.notes, *(erased.digest for erased in view.facts)])
    check_versions(erased.version for erased in view.facts)
    for author in {erased.author for erased in view.facts if erased.author is not None}:
        checks.check_author(author)
    changes: list[MemoryRecord] = []
    catalog, space_id = memory.catalog, memory.space_id(view.space, changes)
    space = memory.space(view.space) or SpaceState(space_id, view.space)
    tombstone = Tombstone(space_id, view.version, everyone=view.everyone)
    theirs = set(view.theirs)
    for note_id in dict.fromkeys(view.notes):
        entry = catalog.notes.get(note_id)
        if note_id not in catalog.erased_notes and _is_meant(memory, entry, space_id, view.only_by):
            tombstone.notes.append(note_id)
            if note_id in theirs or (entry and entry.theirs):
                tombstone.theirs.append(note_id)
    by_digest = {names.digest(name): name for name in space.facts} if view.facts else {}
    by_name: dict[str, list[ErasedFact]] = {}
    for each in view.facts:
        if not space.has_erased(each.digest, each.version, each.author):
            erased = ErasedFact(each.digest, each.version, 0, each.author)
            tombstone.facts.append(erased)
            if (name := by_digest.get(each.digest)) is not None:
                erased.rev = space.facts[name].rev
                by_name.setdefault(name, []).append(erased)
    if not tombstone.notes and not tombstone.facts:
        return []
    return [*changes, tombstone, *_uncovered(memory, space, by_name)]


def _is_meant(memory: Memory, entry: NoteEntry | None, space_id: str, only_by: str | None) -> bool:
    """Two people who import one source get one id, and each may forget only their own."""
    if entry is None:
        return only_by in (None, ME)
    return entry.space == space_id and only_by in (None, memory.note_at(entry.lsn).author or ME)


def _uncovered(memory: Memory, space: SpaceState, erasures: dict[str, list[ErasedFact]]) -> Iterator[Fact]:
    """Other authors' revisions that become current. They are logged again, so that followers see them."""
    for name, erased in erasures.items():
        entry = space.facts[name]
        kept = [
            lsn
            for version, lsn in zip(entry.versions, entry.lsns, strict=True)
            if not any(each.covers(version, entry.author_of(version)) for each in erased)
        ]
        if kept and kept[-1] != entry.lsn:
            yield replace(memory.fact_at(kept[-1]), rev=memory.next_fact_rev(space.name + name))


def _check_revision(view: NoteView | FactView) -> None:
    check_ids([view.id])
    if len(view.replaces) > limits.LIST_ITEMS_MAX or any(old >= view.version for old in view.replaces):
        raise Refused(f"a revision replaces at most {limits.LIST_ITEMS_MAX} versions, all of them earlier")
    check_versions(view.replaces)
    if not 1 <= view.rev <= limits.REVISION_MAX:
        raise Refused(f"rev must be from 1 to {limits.REVISION_MAX}")
    if view.meta is not None and len(views.encode(view.meta)) > limits.META_BYTES_MAX:
        raise Refused(f"META is longer than {limits.META_BYTES_MAX} bytes")
