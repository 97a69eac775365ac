"""Makes a fact or note fit for the log: within the limits, and with no secret in it."""

import re
from typing import Any

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory.records import ME, STATES, Fact, Note
from atticd.engine.memory.redact import redact

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def check_size(what: str, text: str, bytes_max: int) -> None:
    if not text:
        raise Refused(f"{what} is empty")
    if len(text) * 4 > bytes_max and len(text.encode()) > bytes_max:
        raise Refused(f"{what} is longer than {bytes_max} bytes")


def check_name(what: str, name: str, bytes_max: int = limits.NAME_BYTES_MAX) -> None:
    """For what records are found by. Replacing part of it would lose them, so a secret is refused."""
    check_size(what, name, bytes_max)
    if not name.isprintable() and _CONTROL.search(name):
        raise Refused(f"{what} holds a control character")
    if redact(name) != name:
        raise Refused(f"{what} looks like it holds a secret")


def check_author(author: str) -> None:
    check_name("the author", author)
    if author == ME:
        raise Refused(f"no teammate can be called {ME!r}, which stands for a store's owner")


def check_state(state: str) -> None:
    if state not in STATES:
        raise Refused(f"STATE must be one of {', '.join(STATES)}")


def clean_note(note: Note) -> None:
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
    _clean_shared(fact)


def _clean_shared(record: Note | Fact) -> None:
    if record.text is not None:
        record.text = _clean(record, "the text", record.text, limits.TEXT_BYTES_MAX)
    if not 0 <= record.at <= limits.AT_MS_MAX:
        raise Refused("AT must be milliseconds since 1970, up to the year 9999")
    if record.agent is not None:
        record.agent = _clean(record, "AGENT", record.agent, limits.NAME_BYTES_MAX)
    if record.author is not None:
        check_author(record.author)
    if record.files:
        record.files = _clean_all(record, "FILE", record.files, limits.PATH_BYTES_MAX)
    if record.meta is not None:
        record.meta = _clean_json(record, record.meta, 1)


def _clean(record: Note | Fact, what: str, text: str, bytes_max: int) -> str:
    check_size(what, text, bytes_max)
    return _redact(record, text)


def _clean_all(record: Note | Fact, what: str, texts: list[str], bytes_max: int) -> list[str]:
    if len(texts) > limits.LIST_ITEMS_MAX:
        raise Refused(f"{what} is given more than {limits.LIST_ITEMS_MAX} times")
    return list(dict.fromkeys(_clean(record, what, text, bytes_max) for text in texts))


def _redact(record: Note | Fact, text: str) -> str:
    cleaned = redact(text)
    if cleaned is not text:
        record.redacted = True
    return cleaned


def _clean_json(record: Note | Fact, value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return _redact(record, value)
    if isinstance(value, dict | list) and depth > limits.META_DEPTH_MAX:
        raise Refused(f"META is nested deeper than {limits.META_DEPTH_MAX} levels")
    if isinstance(value, dict):
        return {_redact(record, key): _clean_json(record, inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [_clean_json(record, inner, depth + 1) for inner in value]
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise Refused("META holds an integer that does not fit in 64 bits; send it as a string")
    return value
