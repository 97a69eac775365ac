"""Whether a hit bears on a text so clearly that it is worth telling unasked. A wrong one misleads."""

import math
from typing import NamedTuple

PLACES = 10  # of the ranking, among which clear hits are looked for

# Shared words are counted by their rarity, and one that a single record has counts 1. Their share of the text's
# words would tell less, since a short text is easily covered by chance.
_SHARED_WORD_WORTH = 0.1  # in cosine
_SHARED_WORDS_COUNTED = 3
# The more passages there are, the closer some come by chance.
_BAR = 0.45
_FEW_PASSAGES = 30
_BAR_STEP = 0.105  # for ten times as many
_BAR_MAX = 0.75
# With no vector, by words alone.
_SHARED_WORDS_MIN = 1.8
_SHARED_WORDS_SHARE_MIN = 0.2


class Certainty(NamedTuple):
    words: int  # in the text
    worth: float  # of all of them, counted by their rarity
    passages: int  # that it was compared with

    def is_clear(self, cosine: float | None, coverage: float) -> bool:
        """`coverage` is the share of the words' worth that the hit has."""
        if self.worth < 1:  # as with "fix the failing tests", which is like many notes and about none
            return False
        shared = coverage * self.worth
        if cosine is None:
            return shared >= max(_SHARED_WORDS_MIN, _SHARED_WORDS_SHARE_MIN * self.words)
        bar = _BAR + _BAR_STEP * math.log10(max(self.passages / _FEW_PASSAGES, 1))
        return cosine + _SHARED_WORD_WORTH * min(shared, _SHARED_WORDS_COUNTED) >= min(bar, _BAR_MAX)
