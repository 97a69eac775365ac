"""From a query to its page of records."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from atticd.engine import limits
from atticd.engine.base.errors import Refused
from atticd.engine.search.questions import half_typed, pastes, paths, reversals, scoped
from atticd.engine.search.questions.scope import scope_of
from atticd.engine.search.questions.sources import Sources
from atticd.engine.search.questions.successors import Successors
from atticd.engine.search.ranking import Hit


def page(sources: Sources, changes: reversals.Changes) -> list[dict[str, Any]]:
    query = sources.query
    if query.files:
        sources.change(files=paths.stored_names(sources, query.files))
    successors = None
    if query.literal or query.order == "newest":
        hits = sources.hits()
    elif "superseded" in query.states:
        hits = _each_once(_as_meant(sources))
    else:
        successors = Successors(sources)
        hits = _each_once(reversals.first(sources, changes, successors.follow(_as_meant(sources))))
    shown, size = [], 0
    for hit in list(islice(hits, query.offset, query.offset + query.count)):
        shown.append(sources.shown(hit) | (successors.told(hit) if successors else {}))
        if (size := size + len(shown[-1]["text"])) > limits.SEARCH_REPLY_CHARACTERS_MAX:
            raise Refused(f"the hits hold over {limits.SEARCH_REPLY_CHARACTERS_MAX} characters; lower COUNT")
    return shown


def _as_meant(sources: Sources) -> Iterator[Hit]:
    query = sources.query
    if pastes.is_paste(query.text):
        return pastes.hits(sources)
    if query.clear:  # unasked, no list is wanted and no guess
        return sources.hits()
    named = paths.paths_in(query.text) or paths.lone_file(sources)
    search: scoped.Searching = partial(paths.hits, sources, named) if named else sources.hits
    if scope := scope_of(query.text, query.zone):
        return scoped.hits(sources, scope, search)
    return search() if named else half_typed.hits(sources)


def _each_once(hits: Iterable[Hit]) -> Iterator[Hit]:
    """No score is higher than the one before it."""
    given: set[int] = set()
    lowest = float("inf")
    for hit in hits:
        if hit.entry.lsn not in given:
            given.add(hit.entry.lsn)
            hit.move_to(lowest := min(lowest, hit.score))
            yield hit
