"""The last word of a short query may be only the start of one."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from atticd.engine.search.questions.sources import Sources, listed
from atticd.engine.search.ranking import Hit
from atticd.engine.search.words import analyser
from atticd.engine.search.words.completion import completions

_SHORT_QUERY = re.compile(r"((?:\S+ ){0,2})([^\W\d_][^\W\d]{2,63})")
_COMPLETIONS_MAX = 3
_FIRST_HITS_READ = 5
_HITS_READ_MAX = 50


def hits(sources: Sources) -> Iterator[Hit]:
    found = sources.hits()
    typed = _SHORT_QUERY.fullmatch(sources.query.text)
    if not typed or sources.query.mode == "meaning" or all(w.common for w in analyser.query_words(typed[2])):
        yield from found
        return
    first = list(islice(found, _FIRST_HITS_READ))
    completed = _completed(sources, *typed.groups())
    if first and _is_whole(sources, first, typed[2]):
        # Longer words come after, and cost nothing if the page is full by then.
        yield from chain(first, found, completed)
    elif first and _has_all(sources, first[0], typed[0]):
        yield from filter(None, chain.from_iterable(zip_longest(chain(first, found), completed)))
    else:
        yield from chain(completed, first, found)


def _is_whole(sources: Sources, best: list[Hit], word: str) -> bool:
    """Whether it is a word in its own right. "authe" has the stem of "auth", and yet is none."""
    index, (stem, *_) = sources.words.index, analyser.terms(word).split()
    if index and index.holders(stem) and word.lower() != f"{stem}e":
        return True
    return any(analyser.has_word(sources.text(hit), word) for hit in best)


def _completed(sources: Sources, before: str, start: str) -> Iterator[Hit]:
    def with_all(text: str) -> Iterator[Hit]:
        """All words are needed, or "symptoms of flu" would find a note on flushing."""
        found = islice(sources.hits(text=text, mode="words"), _HITS_READ_MAX)
        return (hit for hit in found if _has_all(sources, hit, text))

    words = completions(sources.words, start, sources.wanted)[:_COMPLETIONS_MAX]
    in_turn = chain.from_iterable(zip_longest(*(with_all(before + word) for word in words)))
    yield from listed(filter(None, in_turn))


def _has_all(sources: Sources, hit: Hit, text: str) -> bool:
    held = set(analyser.terms(sources.text(hit)).split())
    return all(word.is_in(held) for word in analyser.telling_words(text))
