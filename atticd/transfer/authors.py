"""Whose an exported record is. In a store one's own have no author, which would make them any importer's."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec import ValidationError, convert, to_builtins
from msgspec.structs import replace

from atticd.client import Memory
from atticd.engine.base.errors import Refused
from atticd.engine.base.exchange import TombstoneView
from atticd.engine.base.name_checks import check_author
from atticd.engine.base.spaces import ME, USER
from atticd.team.name import git_email, joined_name

_SETTING = "export-owner"  # stands in until the store joins a hub
_PAGE_SENDER = "a Markdown export"  # in a team, a page may be anyone's work, whatever author it names


class Authors:
    def __init__(self, memory: Memory, dry_run: bool = False) -> None:
        self._memory = memory
        self._dry_run = dry_run
        joined = joined_name(memory)
        self._in_team = joined is not None
        self.me = joined or memory.setting_get(USER, _SETTING)

    def signed(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        """The record with its author named, as every teammate's store would write it."""
        return _signed(record, self.me) if self.me else record

    def unsigned(self, record: dict[str, Any]) -> dict[str, Any]:
        """The record as this store holds it, where one's own have no author."""
        if self.me and record.get("author") == self.me:
            del record["author"]
        if self.me and record.get("editor") == self.me:
            record["editor"] = ME
        return record

    def from_page(self, record: dict[str, Any]) -> dict[str, Any]:
        if self.me is None and record.get("author") and record["author"] == self._email:
            self._become(record["author"])
        record = self.unsigned(record)
        return _for_review(record, record.get("author") or (_PAGE_SENDER if self._in_team else None))

    def from_line(self, record: dict[str, Any]) -> dict[str, Any]:
        """Settles whose an exported line is. A store with no name adopts it, unless git names someone else."""
        owner = record.pop("owner", None)
        if owner is None or owner == self.me:
            return record
        if not isinstance(owner, str):
            raise Refused("its owner is not a name")
        if self.me is None and ("@" not in owner or self._email in (None, owner)):
            self._become(owner)
            return record
        if record.get("type") == "tombstone":
            return _for_own_records(record, owner)
        return _for_review(self.unsigned(_signed(record, owner)), owner)

    @cached_property
    def _email(self) -> str | None:
        return git_email()

    def _become(self, name: str) -> None:
        check_author(name)
        self.me = name
        if not self._dry_run:
            self._memory.setting_set(USER, _SETTING, name)


def _signed(record: Mapping[str, Any], name: str) -> dict[str, Any]:
    signed = {**record, "author": record.get("author") or name}
    return signed | {"editor": name} if record.get("editor") == ME else signed


def _for_review(record: dict[str, Any], sender: str | None) -> dict[str, Any]:
    """Marks a rule from a teammate's export to wait for review, as it would from the hub."""
    return record | {"sender": sender} if sender and "key" in record else record


def _for_own_records(tombstone: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """Narrows a teammate's tombstone, so that it erases only what they wrote, and nothing on the hub."""
    try:
        view = convert(tombstone, TombstoneView)
    except ValidationError as error:
        raise Refused(f"the record is not valid: {error}") from None
    others = set(view.theirs)
    notes = [id for id in view.notes if id not in others]
    facts = [replace(erased, author=owner) for erased in view.facts if erased.author is None]
    return dict(
        to_builtins(
            replace(view, notes=notes, theirs=notes, facts=facts, everyone=False, only_by=owner, sender=owner)
        )
    )
