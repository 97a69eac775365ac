"""Telling when two texts say nearly the same: all alike but for a value, a negation or the order of words."""

from collections.abc import Set
from typing import NamedTuple

from atticd.engine.search import words

_CHARACTERS_MAX = 1000  # longer texts make more than one statement
_SHARED_MIN = 0.6


class Statement(NamedTuple):
    terms: frozenset[str]  # of its telling words
    subject: frozenset[str]  # those that hold no digit

    @classmethod
    def of(cls, text: str) -> "Statement":
        telling = words.telling_words(text) if len(text) <= _CHARACTERS_MAX else ()
        terms = frozenset(term for word in telling for term in word.parts)
        return cls(terms, frozenset(filter(str.isalpha, terms)))

    def is_twin_of(self, other: "Statement") -> bool:
        """They differ only in numbers, or the longer has most of the shorter's words and not many more."""
        if self.subject and self.subject == other.subject:
            return True
        shorter, longer = sorted((len(self.terms), len(other.terms)))
        return len(self.terms & other.terms) >= _SHARED_MIN * max(shorter, longer / 2, 1)

    def shared_min(self) -> float:
        """No text that shares fewer terms with it is its twin."""
        return max(min(len(self.subject) or len(self.terms), _SHARED_MIN * len(self.terms) / 2), 1)

    def answers_like(self, other: "Statement", asked: Set[str]) -> bool:
        """A query that names the old value, or another subject, is not answered by the newer text."""
        return other.terms & asked <= self.terms and self.is_twin_of(other)
