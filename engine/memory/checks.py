"""Makes a fact or note fit for the log: within the limits, and with no secret in it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import DecodeError, json, msgpack
from msgspec.structs import replace

from atticd.engine import limits, steps
from atticd.engine.base import globs
from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.kinds import STATES
from atticd.engine.base.name_checks import check_author, check_name, check_size
from atticd.engine.base.redact import redact
from atticd.engine.base.redact.fields import redact_json, redact_named
from atticd.engine.base.redact.scan import places
from atticd.engine.base.shell import patterns
from atticd.engine.memory.records import Fact, Note

R = TypeVar("R", Note, Fact)

_SHORT = limits.REDACTED_AT_ONCE_CHARACTERS
# What the store fills in, which differs each time that a command is run
_UNWRITTEN: dict[str, Any] = {"id": "", "space": "", "rev": 0, "version": "", "at": 0, "replaces": []}


def check_state(state: str) -> None:
    if state not in STATES:
        raise Refused(f"STATE must be one of {', '.join(STATES)}")


def clean_note(note: Note) -> None:
    if len(note.text) < _SHORT and not (note.tags or note.files or note.meta):
        _clean_note(note)
    else:
        _clean_large(_clean_note, note)


def clean_fact(fact: Fact) -> None:
    if len(fact.text or "") < _SHORT and not (
        fact.files or fact.meta or fact.paths or fact.deny or fact.deny_edit
    ):
        _clean_fact(fact)
    else:
        _clean_large(_clean_fact, fact)


def clean_setting(name: str, value: str) -> str:
    """A value that is JSON stays JSON, and one with no secret stays exactly as it is."""
    if len(value) < _SHORT:
        return _clean_setting(name, value)
    return steps.result((name, value), steps.errand(_clean_setting, name, value))


def _clean_large(clean: Callable[[R], R], record: R) -> None:
    """Has another process do it, unless it is sure to be quick."""
    text, content = record.text or "", replace(record, **_UNWRITTEN)
    _check_time(record.at)
    if record.text is not None:  # a deletion has none
        check_size("the text", text, base_limits.TEXT_BYTES_MAX)
    if record.meta is not None:
        _check_json(record.meta, 1)
    if len(msgpack.encode(replace(content, text=""))) < _SHORT and (
        len(text) < _SHORT
        or (
            len(text) < limits.REDACTED_AT_ONCE_CHARACTERS_MAX
            and places(text) < limits.REDACTED_AT_ONCE_PLACES_MAX
        )
    ):
        clean(record)
        return
    cleaned = steps.result(msgpack.encode(content), steps.errand(clean, content))
    for field in set(record.__struct_fields__).difference(_UNWRITTEN):
        setattr(record, field, getattr(cleaned, field))


def _clean_note(note: Note) -> Note:
    note.text = _clean(note, "the text", note.text, base_limits.TEXT_BYTES_MAX)
    _clean_shared(note)
    if note.kind != "note":
        check_name("KIND", note.kind)
    if note.session is not None:
        check_name("SESSION", note.session)
    if note.role is not None:
        note.role = _clean(note, "ROLE", note.role, base_limits.NAME_BYTES_MAX)
    if note.editor is not None:
        check_name("the editor", note.editor)
    if note.source is not None:
        note.source = _clean(note, "SOURCE", note.source, base_limits.NAME_BYTES_MAX)
    if note.tags:
        note.tags = _clean_all(note, "TAG", note.tags, base_limits.NAME_BYTES_MAX)
    if len(note.supersedes) > base_limits.LIST_ITEMS_MAX:
        raise Refused(f"SUPERSEDES is given more than {base_limits.LIST_ITEMS_MAX} times")
    if not 1 <= note.importance <= 5:
        raise Refused("IMPORTANCE must be from 1 to 5")
    check_state(note.state)
    return note


def _clean_fact(fact: Fact) -> Fact:
    if fact.text is not None:
        check_size("the text", fact.text, base_limits.TEXT_BYTES_MAX)
        cleaned = redact_named(fact.name, fact.text, base_limits.TEXT_BYTES_MAX)
        if cleaned is not fact.text:
            fact.text, fact.redacted = cleaned, True
    _clean_shared(fact)
    if fact.paths:
        fact.paths = _clean_all(fact, "PATH", fact.paths, limits.PATH_BYTES_MAX)
    if fact.deny:
        fact.deny = _clean_all(fact, "DENY", fact.deny, base_limits.NAME_BYTES_MAX)
        for command in fact.deny:
            patterns.compiled(command)
        for glob in fact.paths:
            globs.check("cannot deny commands in", glob)
    if fact.deny_edit:
        fact.deny_edit = _clean_all(fact, "DENYEDIT", fact.deny_edit, limits.PATH_BYTES_MAX)
        for glob in fact.deny_edit:
            globs.check("cannot deny edits of", glob)
    return fact


def _clean_setting(name: str, value: str) -> str:
    check_size("the setting's value", value, limits.META_BYTES_MAX)
    if value.startswith(("{", "[")):
        with suppress(DecodeError, RecursionError):
            decoded = json.decode(value)
            cleaned = _redact_within_limit(decoded)
            return value if cleaned == decoded else json.encode(cleaned).decode()
    return redact_named(name, value, limits.META_BYTES_MAX)


def _check_time(at: int) -> None:
    if not 0 <= at <= base_limits.AT_MS_MAX:
        raise Refused("AT must be milliseconds since 1970, up to the year 9999")


def _clean_shared(record: Note | Fact) -> None:
    _check_time(record.at)
    if record.agent is not None:
        record.agent = _clean(record, "AGENT", record.agent, base_limits.NAME_BYTES_MAX)
    if record.author is not None:
        check_author(record.author)
    if record.files:
        record.files = _clean_all(record, "FILE", record.files, limits.PATH_BYTES_MAX)
    if record.meta is not None:
        _check_json(record.meta, 1)
        if (cleaned := _redact_within_limit(record.meta)) != record.meta:
            record.meta, record.redacted = cleaned, True


def _clean(record: Note | Fact, what: str, text: str, bytes_max: int) -> str:
    check_size(what, text, bytes_max)
    cleaned = redact(text, bytes_max)
    if cleaned is not text:
        record.redacted = True
    return cleaned


def _clean_all(record: Note | Fact, what: str, texts: list[str], bytes_max: int) -> list[str]:
    if len(texts) > base_limits.LIST_ITEMS_MAX:
        raise Refused(f"{what} is given more than {base_limits.LIST_ITEMS_MAX} times")
    return list(dict.fromkeys(_clean(record, what, text, bytes_max) for text in texts))


def _redact_within_limit(value: Any) -> Any:
    cleaned = redact_json(value)
    if cleaned != value and len(json.encode(cleaned)) > limits.META_BYTES_MAX:
        return redact_json(value, may_grow=False)
    return cleaned


def _check_json(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if depth > limits.META_DEPTH_MAX:
            raise Refused(f"META is nested deeper than {limits.META_DEPTH_MAX} levels")
        for inner in value.values() if isinstance(value, dict) else value:
            _check_json(inner, depth + 1)
    elif isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise Refused("META holds an integer that does not fit in 64 bits; send it as a string")
