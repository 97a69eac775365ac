"""Makes a fact or note fit for the log: within the limits, and with no secret in it."""

import re
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, json

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory.records import ME, STATES, Fact, Note
from atticd.engine.memory.redact import redact
from atticd.engine.memory.redact.fields import redact_json, redact_named
from atticd.engine.memory.redact.scan import has_unmistakable_secret

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# As milliseconds these are the first months of 1970, and as seconds the years from 1973 to 2286.
_SECONDS = range(10**8, 10**10)
# As milliseconds these end in 1973. They take in minutes since 1970, and dates such as 20260131.
_TOO_EARLY = range(10**6, 10**11)


def check_size(what: str, text: str, bytes_max: int) -> None:
    if not text:
        raise Refused(f"{what} is empty")
    if len(text) * 4 > bytes_max and len(text.encode()) > bytes_max:
        raise Refused(f"{what} is longer than {bytes_max} bytes")


def check_name(what: str, name: str, bytes_max: int = limits.NAME_BYTES_MAX) -> None:
    """For what records are found by. Replacing part of it would lose them, so a secret is refused.

    The name may be in use already, here or in another store, so only an unmistakable secret counts.
    """
    check_size(what, name, bytes_max)
    if not name.isprintable() and _CONTROL.search(name):
        raise Refused(f"{what} holds a control character")
    if has_unmistakable_secret(name):
        raise Refused(f"{what} looks like it holds a secret")


def check_new_name(what: str, name: str, bytes_max: int = limits.NAME_BYTES_MAX) -> None:
    """For a name that no record has yet, in which a secret that is known by its context counts too."""
    check_name(what, name, bytes_max)
    if redact(name) is not name:
        raise Refused(f"{what} looks like it holds a secret")


def check_new_time(at: int) -> None:
    """For a new note's AT. A stored record keeps its time, however unlikely."""
    if at in _TOO_EARLY:
        cause = "looks like seconds; multiply it by 1000" if at in _SECONDS else "would be before 1974"
        raise Refused(f"AT must be milliseconds since 1970, and {at} {cause}")
    if at > limits.AT_MS_MAX:
        raise Refused(f"AT must be milliseconds since 1970, up to the year 9999; is {at} in microseconds?")


def check_time_filter(what: str, at: int) -> None:
    """For SINCE and UNTIL, where the earliest and the latest times mean no bound."""
    if at in _SECONDS:
        raise Refused(
            f"{what} must be milliseconds since 1970, and {at} looks like seconds; multiply it by 1000"
        )


def check_author(author: str) -> None:
    check_name("the author", author)
    if author == ME:
        raise Refused(f"no teammate can be called {ME!r}, which stands for a store's owner")


def check_state(state: str) -> None:
    if state not in STATES:
        raise Refused(f"STATE must be one of {', '.join(STATES)}")


def clean_note(note: Note) -> None:
    note.text = _clean(note, "the text", note.text, limits.TEXT_BYTES_MAX)
    _clean_shared(note)
    if note.kind != "note":
        check_name("KIND", note.kind)
    if note.session is not None:
        check_name("SESSION", note.session)
    if note.role is not None:
        note.role = _clean(note, "ROLE", note.role, limits.NAME_BYTES_MAX)
    if note.editor is not None:
        check_name("the editor", note.editor)
    if note.source is not None:
        note.source = _clean(note, "SOURCE", note.source, limits.NAME_BYTES_MAX)
    if note.tags:
        note.tags = _clean_all(note, "TAG", note.tags, limits.NAME_BYTES_MAX)
    if len(note.supersedes) > limits.LIST_ITEMS_MAX:
        raise Refused(f"SUPERSEDES is given more than {limits.LIST_ITEMS_MAX} times")
    if not 1 <= note.importance <= 5:
        raise Refused("IMPORTANCE must be from 1 to 5")
    check_state(note.state)


def clean_fact(fact: Fact) -> None:
    if fact.text is not None:
        check_size("the text", fact.text, limits.TEXT_BYTES_MAX)
        cleaned = redact_named(fact.name, fact.text, limits.TEXT_BYTES_MAX)
        if cleaned is not fact.text:
            fact.text, fact.redacted = cleaned, True
    _clean_shared(fact)
    if fact.paths:
        fact.paths = _clean_all(fact, "PATH", fact.paths, limits.PATH_BYTES_MAX)


def clean_setting(name: str, value: str) -> str:
    """A value that is JSON stays JSON, and one with no secret stays exactly as it is."""
    check_size("the setting's value", value, limits.META_BYTES_MAX)
    if value.startswith(("{", "[")):
        with suppress(DecodeError, RecursionError):
            decoded = json.decode(value)
            cleaned = _redact_within_limit(decoded)
            return value if cleaned == decoded else json.encode(cleaned).decode()
    return redact_named(name, value, limits.META_BYTES_MAX)


def _clean_shared(record: Note | Fact) -> None:
    if not 0 <= record.at <= limits.AT_MS_MAX:
        raise Refused("AT must be milliseconds since 1970, up to the year 9999")
    if record.agent is not None:
        record.agent = _clean(record, "AGENT", record.agent, limits.NAME_BYTES_MAX)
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
    if len(texts) > limits.LIST_ITEMS_MAX:
        raise Refused(f"{what} is given more than {limits.LIST_ITEMS_MAX} times")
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
