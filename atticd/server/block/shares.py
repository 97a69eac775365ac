"""Sharing the room that the rules leave among the parts of the history."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from atticd.engine.base.quoting import quote
from atticd.server import limits
from atticd.server.block.contents import PART, Contents, Section
from atticd.server.block.lines import Item, cost

Line = tuple[str, Item | None]

_CUT_STEP_BYTES = 20


def fit_history(contents: Contents, sections: Sequence[Section], room: int) -> list[list[Line]]:
    """Each section's lines. All get their first line, and then the one that is furthest below its share goes on."""
    waiting = [_within(room, _lines(contents, section, section.text_bytes_max)) for section in sections]
    allowances = _allowances(sections, [*map(_size, sections, waiting)], room)
    for number, section in enumerate(sections):
        if (length := _text_bytes(contents, section, allowances[number])) < section.text_bytes_max:
            waiting[number] = _within(room, _lines(contents, section, length))

    fitted: list[list[Line]] = [[] for _ in sections]
    used = [0] * len(sections)

    def need(number: int) -> float:
        return (used[number] + cost(waiting[number][0][0])) / sections[number].share if used[number] else 0

    while unfinished := [number for number, lines in enumerate(waiting) if lines]:
        number = min(unfinished, key=need)
        text, item = waiting[number].popleft()
        needed = cost(text) if used[number] else cost(sections[number].title, text)
        if needed <= room:
            fitted[number].append((text, item))
            used[number] += needed
            room -= needed
        else:  # a lesser item does not take the place of a better one
            waiting[number].clear()
    for section, lines in zip(sections, fitted, strict=True):
        if section.together:
            lines.sort(key=lambda each: each[1][PART].place if each[1] else ())
    return fitted


def _size(section: Section, lines: Iterable[Line]) -> int:
    return cost(section.title, *(text for text, _ in lines))


def _allowances(sections: Sequence[Section], wanted: Sequence[int], room: int) -> list[int]:
    """Each section's share of the room, once those that want less than theirs have passed the rest on."""
    allowances = [0] * len(sections)
    shares = sum(section.share for section in sections)
    for number in sorted(range(len(sections)), key=lambda each: wanted[each] / sections[each].share):
        allowances[number] = min(wanted[number], round(room * sections[number].share / shares))
        room -= allowances[number]
        shares -= sections[number].share
    return allowances


def _text_bytes(contents: Contents, section: Section, allowance: int) -> int:
    """The longest that its texts may be, if its first line, or all that belong together, are to fit."""

    def overflows(length: int) -> bool:
        lines = islice(_lines(contents, section, length), None if section.together else 1)
        return _size(section, lines) > allowance

    if not overflows(section.text_bytes_max):
        return section.text_bytes_max
    lengths = range(limits.BLOCK_TEXT_BYTES_MIN, section.text_bytes_max, _CUT_STEP_BYTES)
    return lengths[max(0, bisect_left(lengths, True, key=overflows) - 1)]


def _lines(contents: Contents, section: Section, text_bytes_max: int) -> Iterator[Line]:
    yield from ((contents.line(item, text_bytes_max, section.branch), item) for item in section.items)
    yield from ((f"- {quote(text, text_bytes_max)}", None) for text in section.plain)


def _within(room: int, lines: Iterator[Line]) -> deque[Line]:
    """Stops at the line that fills the room, since no later one can be shown."""
    kept = deque[Line]()
    for each in lines:
        kept.append(each)
        room -= cost(each[0])
        if room < 0:
            break
    return kept
