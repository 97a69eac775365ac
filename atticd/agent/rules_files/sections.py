"""A Markdown text as sections. Each of its lines is in one, apart from comments, which are listed."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

_COMMENT = re.compile(r"<!--(?:(?!-->).)*-->", re.DOTALL)


class Section(NamedTuple):
    titles: Sequence[str]  # of the headings above it, which may say when it holds, and then its own
    body: str
    lines: range  # from 0
    has_subsections: bool


def split_sections(lines: Sequence[str], omitted: Collection[int]) -> tuple[list[Section], list[int]]:
    """The sections, with no `omitted` line in their bodies, and the lines of comments."""
    tokens = MarkdownIt().disable("inline").parse("\n".join(lines))
    headings = [
        (token.map, int(token.tag[1]), inline.content)
        for token, inline in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    # Comments are for the file's readers, and the person importing it may not see them.
    comments = [
        number
        for token in tokens
        if token.type == "html_block" and token.map and _COMMENT.fullmatch(token.content.strip())
        for number in range(*token.map)
    ]
    skipped = {*omitted, *comments}
    sections = []
    above: list[tuple[int, str]] = []
    for ((top, start), level, title), ((end, _), next_level, _) in pairwise(
        [([0, 0], 7, ""), *headings, ([len(lines), 0], 0, "")]
    ):
        above = [*(each for each in above if each[0] < level), (level, title)]
        body = "\n".join(lines[number].rstrip() for number in range(start, end) if number not in skipped)
        titles = [title for _, title in above]
        sections.append(Section(titles, body.strip("\n"), range(top, end), next_level > level))
    return sections, comments
