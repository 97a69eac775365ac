"""A command's syntax line, from which its help is made and, for our own commands, its parsing.

    key text [IFREV n] [FILE path]... [NX|XX] (field value)... [MODE words|meaning]

Capitals are keywords. `[]` is optional, `()` groups, `|` gives a choice and `...` repeats.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from msgspec import DecodeError, json

from atticd.engine import limits as engine_limits
from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Refused

_TOKEN = re.compile(r"\.\.\.|[\[\]()|]|[^\s\[\]()|.]+")
_NUMBER_DIGITS_MAX = 18


@dataclass
class Part:
    name: str
    parts: list["Part"] = field(default_factory=list)
    is_choice: bool = False  # one of `parts`, not all of them
    optional: bool = False
    repeats: bool = False

    @property
    def is_keyword(self) -> bool:
        return not self.parts and not self.name[0].islower()

    def describe(self) -> dict[str, Any]:
        """Describes the argument as COMMAND DOCS does."""
        described: dict[str, Any] = {"name": self.name.lower()}
        if self.parts:
            described["type"] = "oneof" if self.is_choice else "block"
            described["arguments"] = [part.describe() for part in self.parts]
        elif self.is_keyword:
            described |= {"type": "pure-token", "token": self.name}
        else:
            described |= {"type": "key" if self.name == "key" else "string", "display_text": self.name}
        if flags := ["optional"] * self.optional + ["multiple"] * self.repeats:
            described["flags"] = flags
        return described


def parse(syntax: str) -> list[Part]:
    return _sequence(_TOKEN.findall(syntax)[::-1])


def _sequence(tokens: list[str]) -> list[Part]:
    parts: list[Part] = []
    while tokens and (token := tokens.pop()) not in "])":
        if token == "...":
            parts[-1].repeats = True
        elif token == "|":
            if not parts[-1].is_choice:
                parts[-1] = Part(parts[-1].name, [parts[-1]], is_choice=True)
            parts[-1].parts.append(_part(tokens.pop(), tokens))
        else:
            parts.append(_part(token, tokens))
    return parts


def _part(token: str, tokens: list[str]) -> Part:
    if token not in "[(":
        return Part(token)
    inner = _sequence(tokens)
    part = inner[0] if len(inner) == 1 else Part(inner[0].name, inner)
    part.optional = token == "["
    return part


Convert = Callable[[bytes, str], Any]


class Parser:
    """Turns a request into a handler's arguments. It takes plain values, then options in any order.

    A placeholder's name gives its type: `n`, `ms` and `lsn` are whole numbers, `json` is an object,
    `token` and `record` stay bytes, a choice is one of its words, and all else is UTF-8 text.
    An option is passed by its keyword in lower case: True if it has no value, a tuple if it has
    several, and a list if it repeats.
    """

    def __init__(self, syntax: str, start: int) -> None:
        parts = parse(syntax)
        self._start = start
        self._plain = [(_converter(part), f"the {part.name}") for part in parts if not part.optional]
        self._options: dict[bytes, tuple[str, str, list[Convert], bool]] = {}
        for part in parts[len(self._plain) :]:
            keyword, *values = part.parts or [part]
            name = keyword.name.lower() + "_" * (keyword.name == "IN")  # `in` cannot name a parameter
            self._options[keyword.name.encode()] = (
                name,
                keyword.name,
                [*map(_converter, values)],
                part.repeats,
            )
        self.arity = (start + len(self._plain)) * (-1 if self._options else 1)

    def parse(self, args: list[bytes]) -> tuple[list[Any], dict[str, Any]]:
        index = self._start
        plain = []
        for convert, what in self._plain:
            plain.append(convert(args[index], what))
            index += 1
        options: dict[str, Any] = {}
        while index < len(args):
            option = self._options.get(args[index]) or self._options.get(args[index][:32].upper())
            if option is None:
                known = b", ".join(self._options).decode()
                raise Refused(f"syntax error: {shown(args[index])} is not one of the options {known}")
            name, keyword, converters, repeats = option
            index += 1 + len(converters)
            if index > len(args):
                raise Refused(f"syntax error: {keyword} needs a value")
            value: Any = True
            if len(converters) == 1:
                value = converters[0](args[index - 1], keyword)
            elif converters:
                value = _convert_all(converters, args[index - len(converters) : index], keyword)
            if repeats:
                options.setdefault(name, []).append(value)
                if len(options[name]) > base_limits.LIST_ITEMS_MAX:
                    raise Refused(f"{keyword} is given more than {base_limits.LIST_ITEMS_MAX} times")
            elif name in options:
                raise Refused(f"syntax error: {keyword} is given twice")
            else:
                options[name] = value
        return plain, options


def _convert_all(converters: list[Convert], given: list[bytes], keyword: str) -> tuple[Any, ...]:
    return tuple(convert(argument, keyword) for convert, argument in zip(converters, given, strict=True))


def shown(argument: bytes) -> str:
    """An argument as an error message quotes it."""
    return f"'{argument[:128].decode(errors='backslashreplace')}'"


def text(argument: bytes, what: str) -> str:
    try:
        return argument.decode()
    except UnicodeDecodeError as error:
        raise Refused(f"{what} is not UTF-8: byte {error.start} is invalid") from None


def _number(argument: bytes, what: str) -> int:
    if not argument.isdigit() or len(argument) > _NUMBER_DIGITS_MAX:
        problem = "is too large:" if argument.isdigit() else "must be a whole number, 0 or more, not"
        raise Refused(f"{what} {problem} {shown(argument)}")
    return int(argument)


def _json_object(argument: bytes, what: str) -> dict[str, Any]:
    if len(argument) > engine_limits.META_BYTES_MAX:
        raise Refused(f"{what} is longer than {engine_limits.META_BYTES_MAX} bytes")
    try:
        return json.decode(text(argument, what), type=dict[str, Any])
    except DecodeError as error:
        raise Refused(f"{what} must be a JSON object: {error}") from None
    except RecursionError:
        raise Refused(f"{what} is nested deeper than {engine_limits.META_DEPTH_MAX} levels") from None


def _as_sent(argument: bytes, what: str) -> bytes:
    if not argument:
        raise Refused(f"{what} is empty")
    return argument


def _converter(part: Part) -> Convert:
    if not part.is_choice:
        types: dict[str, Convert] = {"json": _json_object, "token": _as_sent, "record": _as_sent}
        return _number if part.name in ("n", "ms", "lsn") else types.get(part.name, text)
    words = {choice.name.lower().encode(): choice.name.lower() for choice in part.parts}

    def choose(argument: bytes, what: str) -> str:
        word = words.get(argument[:32].lower())
        if word is None:
            raise Refused(f"{what} must be one of {', '.join(words.values())}, not {shown(argument)}")
        return word

    return choose
