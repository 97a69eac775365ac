"""The words that someone may be typing."""

from collections import Counter
from itertools import islice

from atticd.engine import limits
from atticd.engine.search.query import Filter, searched_text
from atticd.engine.search.words import analyser
from atticd.engine.search.words.word_index import BrokenIndex
from atticd.engine.search.words.word_search import WordSearch

_TERMS_TRIED = 4
_RECORDS_READ = 3  # for each term
_OWN_COUNT_RECORDS_MAX = 20_000
_UNINDEXED_RECORDS_READ = 256
_ENDING_CHARACTERS_MAX = 6  # that stemming takes off


def completions(words: WordSearch, start: str, wanted: Filter) -> list[str]:
    """Stored words that begin so and have another stem, the commonest first."""
    own = analyser.terms(start)
    found = _words_starting(words, start, wanted)
    return [*{terms: word for word in found if (terms := analyser.terms(word)) != own}.values()]


def complete(words: WordSearch, start: str, wanted: Filter | None) -> str | None:
    """The likeliest of them. None if `start` is a stored word itself, as "test" is with "tests", or begins none."""
    if wanted is None or not analyser.terms(start):
        return None
    try:
        found = _words_starting(words, start, wanted)
    except BrokenIndex:
        words.discard_index()
        return None
    is_stored = analyser.terms(start) in map(analyser.terms, found)
    return None if is_stored or not found else found[0]


def _words_starting(words: WordSearch, start: str, wanted: Filter) -> list[str]:
    """They come from live text, never from the index, which may still hold what was deleted."""
    live, begun = words.live, analyser.squeezed(start)
    if not begun.isalnum() or len(begun) > limits.TERM_CHARACTERS_MAX:
        return []
    lsns = []
    if index := words.index:
        # Terms are stems, so the word's may be longer than what is typed, or shorter.
        shorter = [begun[:-cut] for cut in range(1, min(_ENDING_CHARACTERS_MAX + 1, len(begun) - 1))]
        # Counting within a space costs time for each of its records, and a large one has the store's words anyway.
        is_small = live.sizes(wanted.space_ids)[0] <= _OWN_COUNT_RECORDS_MAX
        longer = index.commonest_starting(begun, wanted if is_small else None, _TERMS_TRIED)
        held = [*filter(index.holders, dict.fromkeys((*analyser.terms(begun).split(), *shorter)))]
        for term in dict.fromkeys((*longer, *held[:_TERMS_TRIED])):
            lsns += [lsn for _, lsn in index.best({term: 1.0}, wanted, _RECORDS_READ) if lsn in live.entries]
    unindexed = islice(live.after(words.lsn), _UNINDEXED_RECORDS_READ)
    lsns += [entry.lsn for entry in unindexed if live.passes(entry, wanted)]
    found: Counter[str] = Counter()
    for lsn in dict.fromkeys(lsns):
        found.update(analyser.words_starting(searched_text(live.memory.revision_at(lsn)), start))
    return [word for word, _ in found.most_common()]
