"""Edits TOML, keeping its comments, order and line ends. It offers the same functions as `jsonc`."""

import difflib
import tomllib
from collections.abc import Callable
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from atticd.engine.base.jsonc import Keys

load = tomllib.loads


def put(text: str, keys: Keys, value: Any) -> str:
    def assign(table: Any) -> None:
        table[keys[-1]] = _inline(value) if isinstance(table, InlineTable) else value

    edited = _edited(text, keys[:-1], assign)
    if len(keys) > 1 or isinstance(value, dict):
        return edited
    # tomlkit puts a blank line between a new top-level key and the first table, which `drop` would leave.
    lines = difflib.ndiff(text.splitlines(keepends=True), edited.splitlines(keepends=True))
    return "".join(line[2:] for line in lines if line[0] == " " or (line[0] == "+" and line[2:].strip()))


def drop(text: str, keys: Keys) -> str:
    """Removes a value. The comments under a table, which tomlkit would drop, are the person's, and stay."""
    old = text.splitlines(keepends=True)
    new = _edited(text, keys[:-1], lambda table: table.pop(keys[-1])).splitlines(keepends=True)
    kept = []
    for _, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new, False
    ).get_opcodes():
        fresh = new[new_start:new_end]
        kept += [
            line for line in old[old_start:old_end] if line.lstrip().startswith("#") and line not in fresh
        ]
        kept += fresh
    while kept and not kept[-1].strip() and old[-1].strip():  # the gap before a table that was last
        kept.pop()
    return "".join(kept)


def _edited(text: str, keys: Keys, change: Callable[[Any], object]) -> str:
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    document = tomlkit.parse(text.replace("\r\n", "\n") if is_crlf else text)
    table: Any = document
    for key in keys:
        table = table[key]
    change(table)
    return document.as_string().replace("\n", "\r\n") if is_crlf else document.as_string()


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(inner) for key, inner in value.items()})
    return table
