"""The words of a command, and the values in its reply."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence

from atticd.engine.base.errors import Refused

TYPE_CHECKING = False  # so that a hook need not load `typing`
if TYPE_CHECKING:
    from typing import Any

    from atticd.client.records import Record

Argument = str | bytes | int | float
Command = Sequence[Argument]

_KEYWORDS = {"tags": "TAG", "files": "FILE", "paths": "PATH", "spaces": "IN", "if_rev": "IFREV"}


def options(**named: object) -> list[Argument]:
    """A command's options. None and False are left out, and a list repeats its keyword."""
    words: list[Argument] = []
    for name, value in named.items():
        keyword = _KEYWORDS.get(name) or name.upper()
        if value is None or value is False:
            continue
        if value is True:
            words.append(keyword)
        elif isinstance(value, Argument):
            words += keyword, value
        elif isinstance(value, Mapping):
            words += keyword, json.dumps(dict(value), ensure_ascii=False)
        elif isinstance(value, Iterable):
            words += (word for item in value for word in (keyword, item))
        else:
            raise TypeError(f"{name} cannot be a {type(value).__name__}")
    return words


def denials(deny: Sequence[str] | None, deny_edit: Sequence[str] | None) -> list[Argument]:
    """The options for what a rule denies. None leaves a list as it is, and an empty one clears it."""
    return options(deny=deny, denyedit=deny_edit, nodeny=deny in ([], ()), nodenyedit=deny_edit in ([], ()))


def once(*command: Argument, **named: object) -> Command:
    """A write that can be sent again, since the server answers a known token with its first reply."""
    return (*command, *options(**named), "ONCE", os.urandom(16).hex())


def pairs(keyword: str, given: Iterable[tuple[str, str]]) -> list[str]:
    return [word for pair in given for word in (keyword, *pair)]


def checked(reply: Any) -> Any:
    if isinstance(reply, Refused):
        raise reply
    return reply


def as_text(reply: bytes | str) -> str:
    return reply if isinstance(reply, str) else reply.decode()


def as_record(reply: bytes | None) -> Record | None:
    return None if reply is None else json.loads(reply)


def as_records(replies: list[bytes]) -> list[Record]:
    return [json.loads(reply) for reply in replies]


def parse_info(reply: bytes | str) -> dict[str, str]:
    return dict(line.split(":", 1) for line in as_text(reply).splitlines() if ":" in line)
