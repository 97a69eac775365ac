"""A long paste is searched by its most telling lines, each on its own, since together they would blur."""

import math
import re
import textwrap
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, chain, islice, takewhile

from atticd.engine import limits
from atticd.engine.base import limits as base_limits
from atticd.engine.base.failures import Error, errors_in, words_of
from atticd.engine.search.questions.sources import Sources, by_score, scaled
from atticd.engine.search.ranking import Hit
from atticd.engine.search.words import analyser

_SHORT = base_limits.PASSAGE_CHARACTERS_MAX  # the model reads so much as a whole
_LINE_CHARACTERS_MAX = 300
_ERRORS_MAX = 3
_RARE_LINES_MAX = 2
_SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[A-Z])|(?<=[。！？])")
_PLAIN_WORD = re.compile(r"""[("'`]?[^\W\d_]+(?:['’-][^\W\d_]+)?[)"'`]?[.,;:?!]*""")
_PROSE_SHARE_MIN = 0.7
_STAMP = re.compile(r"^\W*(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} +\d+ )?\d\d:\d\d:\d\d[\d.,+:Z]*\W*")
_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:/[\w.@+-]+){2,}/(?=[\w.-]+\.\w)")
_ANY_TRACEBACK = "Traceback (most recent call last):"
_GUESS_SHARE = 0.85  # for a line that was picked by its words alone, beside an error or a request


def is_paste(text: str) -> bool:
    return len(text) > _SHORT or (text.strip().count("\n") > 1 and bool(errors_in(text)))


def hits(sources: Sources) -> Iterator[Hit]:
    text = sources.query.text
    lines = _lines(text)
    errors = [error.line for error in _errors(text) if not (sources.query.clear and error.is_generic)]
    # A request stands before or after what was pasted.
    opening = " ".join(takewhile(_is_prose, lines))[:_SHORT]
    closing = " ".join([*takewhile(_is_prose, reversed(lines))][::-1])[-_SHORT:]
    parts = dict.fromkeys(
        (*errors[:_ERRORS_MAX], opening or text[:_SHORT], closing or "".join(lines[-1:])), 1.0
    )
    if (
        not sources.query.clear
    ):  # unasked, lines that are picked for being like some note would always find one
        if not opening:
            del parts[text[:_SHORT]]
        for part in _most_telling(sources, text, [line for line in lines if line.strip() != _ANY_TRACEBACK]):
            parts.setdefault(part, _GUESS_SHARE if errors else 1.0)
    return by_score(*(_weighed(sources, _plain(part), share) for part, share in parts.items() if part))


def _lines(text: str) -> list[str]:
    lines: list[str] = []
    for line in filter(str.strip, text.splitlines()):
        for sentence in _SENTENCE_END.split(line) if len(line) > _LINE_CHARACTERS_MAX else [line]:
            is_long = len(sentence) > _LINE_CHARACTERS_MAX
            lines += textwrap.wrap(sentence, _LINE_CHARACTERS_MAX) if is_long else [sentence]
    return lines


def _errors(text: str) -> list[Error]:
    """`errors_in` reads the two ends of an output, so the middle of a long one is given to it in pieces."""
    size = 2 * base_limits.OUTPUT_END_CHARACTERS
    middle = (text[start : start + size] for start in range(size // 4, len(text) - size // 2, size * 3 // 4))
    found: dict[str, Error] = {}
    for error in chain.from_iterable(map(errors_in, chain([text], middle if len(text) > size else ()))):
        found.setdefault(error.signature, error)
    return sorted(found.values(), key=lambda error: error.is_generic)


def _is_prose(line: str) -> bool:
    pieces = line.split()
    plain = sum(_PLAIN_WORD.fullmatch(piece) is not None for piece in pieces)
    is_output = line[:1].isspace() or line.startswith("Traceback (") or _STAMP.match(line)
    return not is_output and plain >= _PROSE_SHARE_MIN * len(pieces)


def _plain(line: str) -> str:
    """Without the time and the folders, which differ each time that it is printed."""
    return _FOLDERS.sub("", _STAMP.sub("", line.strip()))


def _most_telling(sources: Sources, text: str, lines: list[str]) -> list[str]:
    """The lines that have most of what is rare here but not unknown, and then as many together as can be read."""
    first_of: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for line in lines:
        first_of.setdefault(gist := " ".join(words_of(line)), line)
        repeats[gist] += 1
    words = {gist: analyser.telling_words(gist) for gist in first_of}
    # Where there are too many to weigh, those that the paste repeats most are left out.
    counts = Counter(word for each in words.values() for word in each)
    weighed = sorted(counts, key=counts.__getitem__)[: limits.PASTE_WORDS_WEIGHED_MAX]
    match = sources.words.match(weighed, sources.wanted, sources.deadline)

    def worth(gist: str) -> float:
        weights = [match.weights.get(term, 0.0) for word in words[gist] for term in word.parts]
        known = sum(weight for weight in weights if weight <= match.unique_word_score)
        return known * known / (sum(weights) or 1) / (1 + math.log(repeats[gist]))

    worths = {first_of[gist]: worth(gist) for gist in first_of}
    best = sorted(filter(worths.__getitem__, worths), key=worths.__getitem__, reverse=True)
    if lines and len(counts) <= limits.QUERY_WORDS_MAX and all(map(_is_prose, lines)):
        return [*best[:1], text]
    together = {*best[: bisect_left([*accumulate(map(len, best))], 2 * _SHORT)]}
    return [*best[:_RARE_LINES_MAX], " ".join(_plain(line) for line in worths if line in together)]


def _weighed(sources: Sources, part: str, share: float) -> Iterator[Hit]:
    """Scores compare only within one search, so each part's are scaled by how well its best hit fits it."""
    found = sources.hits(text=part)
    for first in islice(found, 1):
        words = analyser.telling_words(part)[: limits.QUERY_WORDS_MAX]
        match = sources.words.match(words, sources.wanted, sources.deadline)
        held = set(analyser.terms(sources.text(first)).split())
        shared = sum(match.weights[term] for term in held & {term for word in words for term in word.parts})
        fit = shared / (
            match.full_score + 2 * match.unique_word_score
        )  # all of three words say less than of ten
        if first.cosine is not None:
            fit = (fit + max(first.cosine, 0)) / 2
        yield from scaled(chain([first], found), share * fit / (first.score or 1))
