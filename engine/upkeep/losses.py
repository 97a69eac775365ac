"""Works out what lost memory records were, from a checkpoint or from their own damaged bytes."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from atticd.engine.base import names
from atticd.engine.memory.catalog import Catalog
from atticd.engine.memory.entries import SpaceState
from atticd.engine.memory.records import ErasedFact, Fact, Note, Proposal, Setting, Space, Tombstone
from atticd.engine.upkeep import remnants
from atticd.engine.upkeep.history import Gap


class Losses:
    def __init__(self, surviving: Catalog, known: Catalog) -> None:
        """`known` is the checkpoint's catalog, and `surviving` grows as the readable records are applied."""
        self._surviving = surviving
        self._known = known
        self.named: list[str] = []
        self.replaced: Counter[int] = Counter()  # by a surviving revision's LSN, the later ones that are lost
        self.tombstones: list[Tombstone] = []  # lost ones, without their version
        self.space_names: dict[str, str] = {}  # by id, both as damaged bytes have them
        # The last lost record that can have been anything, and the last that can have been a setting
        self.doubt_lsn = self.setting_doubt_lsn = 0

    def note_gap(self, gap: Gap) -> None:
        for lsn in range(max(gap.lsns.start, self._known.lsn + 1), gap.lsns.stop):
            if lsn in gap.remnants and gap.in_log and self._explain(lsn, gap.remnants[lsn]):
                continue
            self.doubt_lsn = self.setting_doubt_lsn = lsn

    def _explain(self, lsn: int, payload: bytes) -> bool:
        """Whether the remains of a record show all that it can have touched."""
        remnant = remnants.of_memory(payload)
        if remnant is None:
            return remnants.of_effect(payload) is not None
        kind, fields = remnant
        if kind is Note:
            return self._lost_note(fields)
        if kind is Fact:
            return self._lost_fact(fields)
        if kind is Tombstone:
            return self._lost_tombstone(fields)
        if kind is Setting:
            self.setting_doubt_lsn = lsn
            self.named.append(f"a value of the setting {fields['name']} {_UNSURE}")
        elif kind is Proposal:
            self.named.append("an entry of the review queue")
        elif kind is Space and fields["id"] and fields["name"]:
            self.space_names[fields["id"]] = fields["name"]
        return True

    def _lost_note(self, fields: dict[str, Any]) -> bool:
        notes = self._surviving.notes
        if note_id := remnants.nearest(fields["id"], notes):
            self.replaced[notes[note_id].lsn] += 1
            self.named.append(f"a revision of note {note_id}")
            return True
        self.named.append(f"note {fields['id']} {_UNSURE}")
        return _is_first(fields)

    def _lost_fact(self, fields: dict[str, Any]) -> bool:
        # Its id, its key and the version that it replaces each point at the rule, and one is enough.
        touched = [
            (space.name + name, entry)
            for space in self._surviving.spaces.values()
            for name, entry in space.facts.items()
            if entry.id == fields["id"]
            or any(map(entry.has, fields.get("replaces") or ()))
            or (fields["rev"] != 1 and (space.id, name) == (fields["space"], fields["name"]))
        ]
        for key, entry in touched:
            self.replaced[entry.lsn] += 1
            self.named.append(f"a revision of rule {key}")
        if not touched:
            space = self._surviving.spaces.get(fields["space"])
            self.named.append(f"rule {space.name if space else '?'}{fields['name'] or '/?'} {_UNSURE}")
        return bool(touched) or _is_first(fields)

    def _lost_tombstone(self, fields: dict[str, Any]) -> bool:
        catalog, notes, facts = self._surviving, fields.get("notes", []), fields.get("facts", [])
        space_id = remnants.nearest(fields["space"], catalog.spaces)
        if space_id is None or notes is None or facts is None:
            return False
        by_digest = {names.digest(name): entry for name, entry in catalog.spaces[space_id].facts.items()}
        note_ids = [remnants.nearest(note_id, catalog.notes) for note_id in notes]
        digests = [remnants.nearest(erased.digest, by_digest) for erased in facts]
        erased = [
            ErasedFact(digest, version, by_digest[digest].rev, author)
            for digest in dict.fromkeys(filter(None, digests))
            for author, version in by_digest[digest].latest_by_author().items()
        ]
        if erased or any(note_ids):
            self.tombstones.append(Tombstone(space_id, "", [*filter(None, note_ids)], erased))
        return bool(notes or facts) and None not in (*note_ids, *digests)

    # Once all that survives is applied, and every space of the checkpoint exists

    def compare_tombstones(self) -> None:
        catalog, by_space = self._surviving, dict[str, Tombstone]()
        for note_id in sorted(self._known.erased_notes - catalog.erased_notes):
            # Nothing says where an erased note was, and a tombstone holds in any space.
            space_id = catalog.notes[note_id].space if note_id in catalog.notes else min(catalog.spaces)
            by_space.setdefault(space_id, Tombstone(space_id, "")).notes.append(note_id)
        for known in self._known.spaces.values():
            for erased in chain.from_iterable(known.erased_facts.values()):
                if not catalog.spaces[known.id].has_erased(erased.digest, erased.version, erased.author):
                    by_space.setdefault(known.id, Tombstone(known.id, "")).facts.append(erased)
        self.tombstones += by_space.values()

    def compare_revisions(self) -> None:
        self.named += self._lost_notes()
        for known in self._known.spaces.values():
            space = self._surviving.spaces[known.id]
            self.named += self._lost_rules(known, space)
            self.named += (
                f"what waited in review for {'an erasure in ' * (each.name is None)}{space.name}{each.name or ''}"
                for subject, each in known.proposals.items()
                if not each.settled
                and subject not in space.proposals
                and each.turn not in self._surviving.erased_notes
                and not (each.name and space.has_erased(names.digest(each.name), each.version, each.author))
            )

    def _lost_notes(self) -> Iterator[str]:
        catalog = self._surviving
        for known in self._known.notes.values():
            note = catalog.notes.get(known.id)
            missing = [lsn for lsn in known.lsns if not note or lsn not in note.lsns]
            if not missing or known.id in catalog.erased_notes:
                continue
            if note is None:
                when = datetime.fromtimestamp(known.at // 1000, UTC).strftime("%Y-%m-%d %H:%M UTC")
                yield f"note {known.id} ({known.kind}, {when}, in {catalog.spaces[known.space].name})"
                continue
            if known.lsn in missing and note.lsn <= self._known.lsn:
                self.replaced[note.lsn] += len(missing)
            yield f"{_revisions(len(missing))} of note {known.id}"

    def _lost_rules(self, known_space: SpaceState, space: SpaceState) -> Iterator[str]:
        for name, known in known_space.facts.items():
            fact, digest = space.facts.get(name), names.digest(name)
            missing = [
                version
                for version in known.versions
                if not (fact and fact.has(version))
                and not space.has_erased(digest, version, known.author_of(version))
            ]
            if missing and fact and fact.versions[-1] < missing[-1]:
                self.replaced[fact.lsn] += len(missing)
            if missing:
                yield (f"{_revisions(len(missing))} of " if fact else "") + f"rule {space.name}{name}"


_UNSURE = "(as its damaged bytes name it)"


def _is_first(fields: dict[str, Any]) -> bool:
    return bool(fields["rev"] == 1 and fields.get("replaces", []) == [])


def _revisions(count: int) -> str:
    return "a revision" if count == 1 else f"{count} revisions"
