"""Finds secrets by the heading of their column, in Markdown, CSV or an SQL insert."""

import re
from collections.abc import Generator

from atticd.engine.base.redact.labels import Label, label_of
from atticd.engine.base.redact.values import Spans

_HEADINGS_CHARACTERS_MAX = 400
_ROW_CHARACTERS_MAX = 2048
_CELL = {
    "|": re.compile(r"(?:^|(?<=\|))[^|]*"),
    ",": re.compile(r"""(?:^|(?<=,))(?: ?"[^"]*"| ?'[^']*'|[^,]*)"""),
    "\t": re.compile(r"(?:^|(?<=\t))[^\t]*"),
}
_HEADING = re.compile(r"""[ `*"]*([A-Za-z][\w -]{0,40})[ `*"\r]*""")
_INSERT = re.compile(r"\(([\w\s,`\"]{1,400})\)\s{0,40}(?i:values)\s{0,40}\(([^\n]{1,1000})")


def in_tables(text: str, stems: list[tuple[int, int]]) -> Spans:
    """The cells below a heading such as Password. `stems` are the spans of words such as "pass", in order."""
    done = 0
    for stem_start, stem_end in stems:
        if stem_start >= done:
            reach = max(0, stem_start - _HEADINGS_CHARACTERS_MAX)
            start, done = text.rfind("\n", reach, stem_start) + 1, text.find("\n", stem_end)
            if done < 0:
                return
            if done - start < _HEADINGS_CHARACTERS_MAX:
                done = yield from _in_columns(text, start, done)


def _in_columns(text: str, start: int, end: int) -> Generator[tuple[int, int], None, int]:
    """Reads the line from `start` to `end` as headings, and returns where their table ends."""
    line = text[start:end]
    separator = "|" if "|" in line else "\t" if "\t" in line else ","
    headings = line.split(separator)
    filled = [each for each in headings if each.strip()]
    if len(filled) < 2 or not all(map(_HEADING.fullmatch, filled)):
        return end
    labels = [label_of(each) if each.count(" ") < 5 else None for each in headings]
    labels = [None if label is Label.DOUBTFUL else label for label in labels]
    while any(labels) and end < len(text):
        start = end + 1
        row = text[start : start + _ROW_CHARACTERS_MAX].partition("\n")[0]
        cells = list(_CELL[separator].finditer(row))
        if len(cells) != len(labels):
            break
        yield from _secret_cells(start, labels, cells)
        end = start + len(row)
    return end


def in_inserts(text: str) -> Spans:
    for found in _INSERT.finditer(text):
        labels = [label_of(column) for column in found[1].split(",")]
        cells = list(_CELL[","].finditer(found[2]))
        yield from _secret_cells(found.start(2), labels, cells)


def _secret_cells(offset: int, labels: list[Label | None], cells: list[re.Match[str]]) -> Spans:
    for label, cell in zip(labels, cells, strict=False):
        written = cell[0].strip().strip("`\"'")
        if label and label.is_met_by_word(written):
            start = offset + cell.start() + cell[0].index(written)
            yield start, start + len(written)
