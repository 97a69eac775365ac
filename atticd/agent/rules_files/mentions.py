"""The `@path` mentions by which a rules file takes in another. The start hook reads them, so it needs no parser."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE_CHARACTERS_MAX = 10_000  # a longer line is data, and slow to search for code spans
_FENCE = re.compile(r"[ \t>]*(`{3,}(?=[^`]*$)|~{3,})")
_CODE_OR_COMMENT = re.compile(r"(?<!`)(`+)(?!`).*?\1|<!--.*?-->")
_MENTION = re.compile(r"(?<!\S)@((?:\\ |[^\s`])+)")
_ALONE = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?(?:@(?:\\ |\S)++\s*+)++")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")


class Mention(NamedTuple):
    line: int  # from 0
    written: str
    is_alone: bool  # its line holds only mentions

    @property
    def target(self) -> str:
        """The path, without an anchor or the sentence's punctuation."""
        return self.written.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)")


def find_mentions(text: str) -> Iterator[Mention]:
    """The text's mentions, apart from those in code and comments, which the apps skip too."""
    fence, in_comment = "", False
    for number, line in enumerate(text.split("\n") if "@" in text else ()):
        marks = _FENCE.match(line)
        if in_comment:
            in_comment = "-->" not in line
        elif fence:
            if marks and marks[1].startswith(fence) and not line[marks.end() :].strip():
                fence = ""
        elif marks:
            fence = marks[1]
        elif len(line) <= _LINE_CHARACTERS_MAX and (
            _LIST_ITEM.match(line) or not line.startswith(("    ", "\t"))
        ):
            prose, opening, _ = _CODE_OR_COMMENT.sub("`", line).partition("<!--")
            in_comment = bool(opening)
            is_alone = bool(_ALONE.fullmatch(line))
            yield from (Mention(number, found[1], is_alone) for found in _MENTION.finditer(prose))
