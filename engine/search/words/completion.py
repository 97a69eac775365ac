"""The word that someone is most likely typing, for search as you type."""

import re
from collections import Counter

from atticd.engine import limits
from atticd.engine.search.query import Query, searched_text
from atticd.engine.search.searcher import Searcher
from atticd.engine.search.words import analyser
from atticd.engine.search.words.word_index import BrokenIndex

_TERMS_TRIED = 3
_RECORDS_READ = 3  # for each term
_ENDING_CHARACTERS_MAX = 6  # that stemming takes off


def complete(searcher: Searcher, start: str, spaces: tuple[str, ...]) -> str | None:
    """None if `start` is a stored word itself, or begins none. It goes by the index alone."""
    searcher.words.refresh()
    index, wanted = searcher.words.index, searcher.filter(Query(start, spaces))
    start, terms = start.lower(), analyser.terms(start).split()
    if not (index and wanted and start.isalpha() and terms) or len(start) > limits.TERM_CHARACTERS_MAX:
        return None
    try:
        if index.best({terms[0]: 1.0}, wanted, 1):
            return None
        # Terms are stems, so the word's may be longer than what is typed, or shorter.
        longer = index.commonest_starting(start, wanted, _TERMS_TRIED)
        shorter = [start[:-cut] for cut in range(1, min(_ENDING_CHARACTERS_MAX + 1, len(start) - 1))]
        for term in (*longer, *shorter):
            # The word comes from live text, never from the index, which may still hold what was deleted.
            lsns = [
                lsn
                for _, lsn in index.best({term: 1.0}, wanted, _RECORDS_READ)
                if lsn in searcher.live.entries
            ]
            found: Counter[str] = Counter(
                word.lower()
                for lsn in lsns
                for word in re.findall(
                    f"(?i:{start})[^\\W\\d_A-Z]*", searched_text(searcher.live.memory.revision_at(lsn))
                )
                if term in analyser.terms(word).split()
            )
            if found:
                return found.most_common(1)[0][0]
    except BrokenIndex:
        searcher.words.discard_index()
    return None
