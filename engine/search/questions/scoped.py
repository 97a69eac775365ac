"""Answers to a question with a scope: a list where it has no subject, and else a search that favours the scope."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from atticd.engine.base.kinds import CAPTURED
from atticd.engine.memory.entries import place
from atticd.engine.search.query import FACT
from atticd.engine.search.questions.scope import Scope
from atticd.engine.search.questions.sources import Sources, by_score, listed, scaled
from atticd.engine.search.ranking import Hit

_OUTSIDE_SHARE = 0.5  # so a hit outside the scope must match twice as well
_UNMATCHED_SCORE = 0.6
_WEIGHED_HITS = 50
_SORTED_BY_IMPORTANCE = 100
_NAMING_SCORE = 0.93  # in a list, which puts such notes after its first three

Searching = Callable[..., Iterator[Hit]]  # takes changes to the query, as `Sources.hits` does


def hits(sources: Sources, scope: Scope, search: Searching) -> Iterator[Hit]:
    inside = _narrowing(sources, scope)
    if not scope.subject:
        return by_score(listed(_list(sources, inside)), listed(_naming(sources, scope), _NAMING_SCORE))
    if inside is None:
        return search()
    found = _favouring(sources, scope, inside, search)
    return (
        by_score(found, listed(_list(sources, inside), _UNMATCHED_SCORE))
        if scope.asks_what_was_done
        else found
    )


def _narrowing(sources: Sources, scope: Scope) -> dict[str, Any] | None:
    """The changes that keep the query inside the scope, or None if no note can be there."""
    query = sources.query
    since, until = max(query.since, scope.since), min(query.until, scope.until)
    kinds = {
        kind
        for timelines in sources.timelines()
        for kind, notes in timelines.by_kind.items()
        if bisect_left(notes, (since, 0), key=place) < bisect_left(notes, (until + 1, 0), key=place)
    }
    if not scope.subject or kinds:
        kinds.add(FACT)
    if scope.kinds and (scope.states or not kinds.isdisjoint(scope.kinds)):
        kinds &= {*scope.kinds}
    kinds = kinds.intersection(query.kinds or kinds)
    states = tuple(state for state in scope.states if state in query.states or not query.states)
    if not kinds or since > until or (scope.states and not states):
        return None
    return {"since": since, "until": until, "kinds": (*sorted(kinds),), "states": states or query.states}


def _list(sources: Sources, inside: dict[str, Any] | None) -> Iterator[Hit]:
    """Summaries and what was saved take turns, and raw turns come last."""
    if inside is None:
        return

    def newest(kinds: set[str]) -> Iterator[Hit]:
        # The rest of a page may be lost to records that come twice, so ask for more.
        count = sources.query.offset + sources.query.count + _SORTED_BY_IMPORTANCE
        changes = {**inside, "text": "", "order": "newest", "offset": 0, "count": count, "kinds": (*kinds,)}
        return sources.hits(**changes) if kinds else iter(())

    kinds = set(inside["kinds"])
    saved = newest(kinds - {"summary", *CAPTURED})
    first = list(islice(saved, _SORTED_BY_IMPORTANCE))
    if inside["since"] or inside["states"] == ("open",):  # else it asks for the latest
        first.sort(key=lambda hit: -hit.entry.importance)
    yield from filter(
        None, chain.from_iterable(zip_longest(newest(kinds & {"summary"}), chain(first, saved)))
    )
    yield from newest(kinds & {*CAPTURED})


def _naming(sources: Sources, scope: Scope) -> Iterator[Hit]:
    """Notes that tell of that time or work in their own words, whenever they were saved."""
    if scope.name:
        since = max(sources.query.since, scope.since if scope.is_relative else 0)
        turns = sources.query.turns and not scope.states  # a turn that names open work mostly asks for it too
        found = sources.hits(
            text=scope.name, order="newest", offset=0, count=_WEIGHED_HITS, since=since, turns=turns
        )
        yield from (hit for hit in found if _names(sources, hit, scope))


def _names(sources: Sources, hit: Hit, scope: Scope) -> bool:
    if not scope.name or (scope.is_relative and hit.entry.at < scope.since):
        return False
    pattern = "May" if scope.name.lower() == "may" else f"(?i:{re.escape(scope.name)})"
    return re.search(rf"\b{pattern}\b", sources.text(hit)) is not None


def _favouring(sources: Sources, scope: Scope, inside: dict[str, Any], search: Searching) -> Iterator[Hit]:
    # The time's own words only blur the subject, unless some note has them too.
    text = sources.query.text if next(_naming(sources, scope), None) else scope.subject
    found, wanted = search(text=text), sources.narrowed(**inside)
    best = list(islice(found, _WEIGHED_HITS))
    if not best:
        return
    lowest = best[-1].score
    for hit in best:
        if not (wanted.admits(hit.entry) or _names(sources, hit, scope)):
            hit.move_to(hit.score * _OUTSIDE_SHARE)
    best.sort(key=lambda hit: -hit.score)
    # Where there are more matches than were weighed, those of the scope may all be among the rest.
    more_inside = search(text=text, **inside) if len(best) == _WEIGHED_HITS else iter(())
    if first := next(more_inside, None):
        more_inside = scaled(chain([first], more_inside), lowest / (first.score or 1))
    yield from by_score(best, more_inside, scaled(found, _OUTSIDE_SHARE))
