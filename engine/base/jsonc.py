"""Edits JSON that may have comments and trailing commas, touching only the bytes that must change."""

import json
import re
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


class _Child(NamedTuple):
    key: str | int
    start: int
    value: int  # where its value starts
    end: int
    comma: int | None  # the one after it


class _Source:
    """A text, with copies in which comments, then trailing commas too, are blank. Offsets agree in all."""

    def __init__(self, text: str) -> None:
        self.bare = self.strict = text
        try:
            self.data = json.loads(text)
        except json.JSONDecodeError:
            self.bare = _COMMENT.sub(_blanked, text)
            self.strict = _TRAILING_COMMA.sub(_blanked, self.bare)
            self.data = json.loads(self.strict) if self.strict.strip() else None

    def container(self, keys: Keys) -> tuple[int, list[_Child], int]:
        """The opening bracket, children and closing bracket of the object or array at `keys`."""
        opening = self._skip(0)
        for key in keys:
            opening = _last(self._children(opening)[0], key).value
        return opening, *self._children(opening)

    def _children(self, opening: int) -> tuple[list[_Child], int]:
        children: list[_Child] = []
        at = self._skip(opening + 1)
        while self.bare[at] not in "]}":
            key, start = len(children), at
            if self.bare[opening] == "{":
                key, at = _DECODER.raw_decode(self.strict, at)
                at = self._skip(self._skip(at) + 1)
            end = _DECODER.raw_decode(self.strict, at)[1]
            after = self._skip(end)
            comma = after if self.bare[after] == "," else None
            children.append(_Child(key, start, at, end, comma))
            at = after if comma is None else self._skip(comma + 1)
        return children, at

    def _skip(self, at: int) -> int:
        space = _SPACE.match(self.bare, at)
        return space.end() if space else at


def load(text: str) -> Any:
    """Raises a `ValueError` that names the line. A text with no value in it is an empty object."""
    source = _Source(text)
    return source.data if source.strict.strip() else {}


def put(text: str, keys: Keys, value: Any) -> str:
    """Sets a member of an existing object, or an element of an array; the index past its end appends."""
    if not _Source(text).strict.strip():
        text += "{}\n" if not text or text.endswith("\n") else "\n{}\n"
    source = _Source(text)
    opening, children, closing = source.container(keys[:-1])
    first_indent = re.search(r'^[ \t]+(?=")', source.bare, re.MULTILINE)
    unit = first_indent[0] if first_indent else "  "
    newline = "\r\n" if "\r\n" in text else "\n"
    one_line = bool(children) and "\n" not in text[opening:closing]

    def rendered(indent: str) -> str:
        lines = json.dumps(value, indent=None if one_line else unit, ensure_ascii=False)
        return lines.replace("\n", newline + indent)

    if any(child.key == keys[-1] for child in children):
        old = _last(children, keys[-1])
        return text[: old.value] + rendered(_indent(text, old.start)) + text[old.end :]

    outer = _indent(text, opening)
    indent = _indent(text, children[-1].start) if children else outer + unit
    label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    added = (" " if one_line else newline + indent) + label + rendered(indent)
    at = len(text[:closing].rstrip())  # past any comments, which so stay with what they describe
    if not children and "\n" not in text[at:closing]:
        return text[:at] + added + newline + outer + text[closing:]
    if not children or children[-1].comma is not None:
        return text[:at] + added + ("," if children else "") + text[at:]
    end = children[-1].end
    return text[:end] + "," + text[end:at] + added + text[at:]


def drop(text: str, keys: Keys) -> str:
    """Removes a member or an element, with its comma. Comments around it stay."""
    opening, children, closing = _Source(text).container(keys[:-1])
    child = _last(children, keys[-1])
    start = len(text[: child.start].rstrip())
    rest = text[child.end :]
    if child.comma is not None:
        rest = text[child.end : child.comma] + text[child.comma + 1 :]
    if "\n" in text[start : child.start] and not re.match(r"[ \t]*\r?\n", rest):
        start, rest = child.start, rest.lstrip(" \t")  # what shared its line must not join a comment above
    if len(children) == 1 and start == opening + 1 and not rest[: len(rest) - len(text) + closing].strip():
        return text[:start] + text[closing:]
    if child.comma is None and len(children) > 1 and (comma := children[-2].comma):
        return text[:comma] + text[comma + 1 : start] + rest
    return text[:start] + rest


def _last(children: list[_Child], key: str | int) -> _Child:
    """Of two members with one name, the last counts."""
    return next(child for child in reversed(children) if child.key == key)


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0]
