"""Telling when two texts say nearly the same: all alike but for a value, a negation or the order of words."""

from collections.abc import Set
from typing import NamedTuple

from atticd.engine.search.words import analyser

CLOSE_COSINE = 0.5  # from here on two notes are worth reading side by side, whatever their words
_CHARACTERS_MAX = 1000  # longer texts make more than one statement
_SHARED_MIN = 0.6
_COSINE_GAP_MAX = 0.12
_POLARITY = frozenset(analyser.terms("always never avoid without cannot longer anymore now").split())


class Statement(NamedTuple):
    terms: frozenset[str]  # of its telling words
    subject: frozenset[str]  # those that are no number and no yes or no
    names: frozenset[str]  # whole identifiers

    @classmethod
    def of(cls, text: str) -> "Statement":
        telling = analyser.telling_words(text) if len(text) <= _CHARACTERS_MAX else ()
        terms = frozenset(term for word in telling for term in word.parts)
        names = frozenset(word.whole for word in telling if word.whole)
        return cls(terms, frozenset(filter(str.isalpha, terms)) - _POLARITY, names)

    def is_near_duplicate_of(self, other: "Statement") -> bool:
        """They have one subject, or the longer has most of the shorter's words and not many more."""
        if self.subject and self.subject == other.subject:
            return True
        shorter, longer = sorted((len(self.terms), len(other.terms)))
        return len(self.terms & other.terms) >= _SHARED_MIN * max(shorter, longer / 2, 1)

    def shared_min(self) -> float:
        """No text that shares fewer terms with it is its near-duplicate."""
        return max(min(len(self.subject) or len(self.terms), _SHARED_MIN * len(self.terms) / 2), 1)

    def answers_like(self, older: "Statement", asked: Set[str], cosine_gap: float) -> bool:
        """Says whether this answers the query as well as the older statement does.

        It does not if the query names the old value, or is far closer in meaning to a word that only
        the older has. `cosine_gap` is how much closer to the query the older is.
        """
        return (
            ((older.terms | older.names) & asked) - _POLARITY <= self.terms | self.names
            and (older.subject <= self.subject or cosine_gap <= _COSINE_GAP_MAX)
            and self.is_near_duplicate_of(older)
        )
