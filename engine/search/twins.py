"""Telling when two texts say nearly the same: all alike but for a value, a negation or the order of words."""

from collections.abc import Set
from typing import NamedTuple

from atticd.engine.search import words

CHARACTERS_MAX = 1000  # longer texts make more than one statement
_SHARED_MIN = 0.6


class Statement(NamedTuple):
    terms: frozenset[str]  # of its telling words

    @classmethod
    def of(cls, text: str) -> "Statement":
        if len(text) > CHARACTERS_MAX:
            return cls(frozenset())
        return cls(frozenset(term for word in words.telling_words(text) for term in word.parts))

    def overlap(self, other: "Statement") -> float:
        """The share of the shorter's words that the other has. The longer may be at most three times as long."""
        shorter, longer = sorted((len(self.terms), len(other.terms)))
        return len(self.terms & other.terms) / max(shorter, longer / 2, 1)

    def is_twin_of(self, other: "Statement") -> bool:
        return self.overlap(other) >= _SHARED_MIN

    def answers_like(self, other: "Statement", asked: Set[str]) -> bool:
        """A query that names the old value, or another subject, is not answered by the newer text."""
        return self.is_twin_of(other) and other.terms & asked <= self.terms
