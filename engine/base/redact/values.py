"""Reads a value out of a text in any syntax: a quoted string, or a word without the punctuation around it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from atticd.engine.base.redact.looks import JUDGED_CHARACTERS_MAX

MARK = "[REDACTED]"
Spans = Iterator[tuple[int, int]]  # where secrets start and end


class Value(NamedTuple):
    start: int
    end: int
    quoted: bool


_OPENING = re.compile(r"""(?:[bru@LNE]|br|rb)?(\\{0,3}(?:"{3}|'{3}|["'`])|&quot;|[“‘«「])""")
_CLOSING = {"“": "”", "‘": "’", "«": "»", "「": "」"}
_QUOTED_CHARACTERS_MAX = 512
_SPACE = re.compile(r"[\s\u3000-\u9fff\uff00-\uffef]")  # Chinese and Japanese put none between words
_BARE_END = re.compile(  # the next parameter, tag or escaped line, or the end of a string that holds the value
    r"""[;&,](?:[A-Za-z_][a-z_]{2,40}(?:[A-Z][a-z]+){0,5}|[A-Z_]{3,30})=|</[a-zA-Z]|<br|\]\]>|&amp;|&quot;|%26"""
    r"""|\\[rn](?=[A-Z_]{3}|\\|["']|\Z)|\\?["'`](?:[,:]["'{\[]|[)\]},;.>]{1,4}\Z)"""
    r"""|;(?:User|Initial|Data|Integrated|Persist|Connect|Connection|Trust|Application|SSL|Ssl)\Z"""
    f"|{_SPACE.pattern}"
)
_TRAILING = ".,;:\\\"'`"
_BRACKETS = {")": "(", "]": "[", "}": "{", ">": "<"}


def read(text: str, position: int) -> Value:
    """The quoted string or bare word at `position`. A long one is cut short, and `whole` gives its end."""
    if opening := _OPENING.match(text, position):
        start, quote = opening.end(), opening[1]
        closing, last = _CLOSING.get(quote, quote), start + _QUOTED_CHARACTERS_MAX
        end = text.find(closing, start, last)
        if end > start and text[end - 1] == "\\":
            end = _unescaped(text, closing, end, last)
        if end >= 0 and text.find("\n", start, end) < 0:
            return Value(start, end, True)
        if text[position] not in "bruLNE@":
            position = start
    word = _SPACE.split(text[position : position + JUDGED_CHARACTERS_MAX], 1)[0]
    if cut := _BARE_END.search(word):
        word = word[: cut.start()]
    if len(word) < JUDGED_CHARACTERS_MAX:
        word = _trimmed(word)
    return Value(position, position + len(word), False)


def whole(text: str, value: Value) -> tuple[int, int]:
    """The span of a value that `read` may have cut short."""
    if value.quoted or value.end - value.start < JUDGED_CHARACTERS_MAX:
        return value.start, value.end
    cut = _BARE_END.search(text, value.start)
    return value.start, value.start + len(_trimmed(text[value.start : cut.start() if cut else len(text)]))


def _unescaped(text: str, closing: str, end: int, last: int) -> int:
    first = end
    while end >= 0 and text[end - 1] == "\\":
        end = text.find(closing, end + 1, last)
    return end if end >= 0 and " " not in text[first:end] else first


def _trimmed(word: str) -> str:
    """Without the punctuation of the sentence or the code around it."""
    for _ in range(3):
        word = word.rstrip(_TRAILING)
        if word[-1:] not in _BRACKETS or word.count(word[-1]) <= word.count(_BRACKETS[word[-1]]):
            break
        word = word[:-1]
    return word
