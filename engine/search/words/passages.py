"""The part of a long text that matched, and the places in it to highlight."""

import re
from collections.abc import Mapping

from atticd.engine.search.words import analyser

LONG_CHARACTERS = 400
_WINDOW_CHARACTERS = 280
_LEAD_CHARACTERS = 60
_PLACES_PER_TERM_MAX = 6
_START = re.compile(r"\n\s*|[.!?]\s+|[。！？]")


def by_words(text: str, weights: Mapping[str, float]) -> tuple[int, int] | None:
    """Start and end of the stretch that holds most of the terms' weight."""
    # A place is one number, which sorts quickly: where it starts, times `count`, plus its term's number.
    terms, shares, count = list(weights), list(weights.values()), len(weights)
    places = _likely_places(text, terms) or _analysed_places(text, terms)
    best, best_weight, weight, end = -1, 0.0, 0.0, 0
    held = [0] * count
    for place in places:
        first = place // count
        limit = (first + _WINDOW_CHARACTERS - _LEAD_CHARACTERS + 1) * count
        while end < len(places) and places[end] < limit:
            term = places[end] % count
            if not held[term]:
                weight += shares[term]
            held[term] += 1
            end += 1
        if weight > best_weight + 1e-9:
            best, best_weight = first, weight
        term = place % count
        held[term] -= 1
        if not held[term]:
            weight -= shares[term]
    return None if best < 0 else _around(text, best)


def marks(text: str, terms: frozenset[str]) -> list[tuple[int, int]]:
    """Start and end, in characters, of each matching word. They are in order and do not overlap."""
    found: list[tuple[int, int]] = []
    for start, end, _ in analyser.occurrences(text, terms):
        if found and start <= found[-1][1]:
            start = found.pop()[0]
        found.append((start, end))
    return found


def _likely_places(text: str, terms: list[str]) -> list[int]:
    """A stem is nearly always the start of its word, and finding it is far quicker than analysing the text."""
    lowered = text.lower()
    if len(lowered) != len(text):
        return []
    places, count = [], len(terms)
    for number, term in enumerate(terms):
        stem = term[:-1] if len(term) > 3 and term[-1] in "ie" else term
        at = lowered.find(stem)
        found = 0
        while at >= 0 and found < _PLACES_PER_TERM_MAX:
            if at == 0 or not (lowered[at - 1].isalpha() and text[at].islower()):
                places.append(at * count + number)
                found += 1
            at = lowered.find(stem, at + len(stem))
    places.sort()
    return places


def _analysed_places(text: str, terms: list[str]) -> list[int]:
    numbers = {term: number for number, term in enumerate(terms)}
    found = analyser.occurrences(text, frozenset(terms))
    places = [start * len(terms) + numbers[term] for start, _, held in found for term in held]
    return sorted(places[: _PLACES_PER_TERM_MAX * len(terms)])


def _around(text: str, first: int) -> tuple[int, int]:
    earliest = max(first - _LEAD_CHARACTERS, 0)
    starts = [match.end() for match in _START.finditer(text, earliest, first)]
    start = starts[-1] if starts else earliest and (text.find(" ", earliest, first) + 1 or earliest)
    end = first + _WINDOW_CHARACTERS
    if end >= len(text):
        return start, len(text)
    space = max(text.rfind(" ", end - 30, end), text.rfind("\n", end - 30, end))
    return start, space if space > 0 else end
