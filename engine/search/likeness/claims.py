"""What a note claims, as far as its English shows: about what, and whether it changes or only reports something.

To the model, "sessions move to Valkey" is no closer to "sessions live in cookies" than any remark on sessions is.
"""

import re
from typing import NamedTuple

from atticd.engine.base.kinds import CAPTURED, OPEN_WORK
from atticd.engine.search.likeness.near_duplicates import CLOSE_COSINE, Statement
from atticd.engine.search.words import analyser

CLAIMLESS_KINDS = (*CAPTURED, *OPEN_WORK, "summary", "fact")  # and no note overrules a rule
SAME_TOPIC_COSINE = 0.24  # below it, a shared word is used in another sense
_HINTED_COSINE = 0.4
_RESTATED_COSINE = 0.6
_CHARACTERS_MAX = 1000
_POINT_CHARACTERS_MAX = 200
_TOPIC_WORDS_MAX = 3

# The subject is now somewhere else, or something else.
_MOVE = re.compile(
    r"""\b(?:(?:(?:mov|migrat|chang)(?:e|es|ed|ing)|switch(?:es|ed|ing)?|port(?:ed|ing)|raised|lowered)
    \ (?:\S+\ ){0,4}?(?:to|into|from|off|away)|rewr(?:ote|iting|itten))\b""",
    re.IGNORECASE | re.VERBOSE,
)
# What was said of the subject no longer holds.
_TURN_BACK = re.compile(r"\b(?:instead(?! of)|back to|revert(?:ed)?|reversed|after all)\b", re.IGNORECASE)
# What is given up stands after one of the first, or before one of the second.
_ENDS_NEXT = re.compile(
    r"""\b(?:instead\ of|rather\ than|no\ (?:longer|more)|replac(?:es|ed|ing)|(?:takes?|took)\ over|place\ of
    |dropp(?:ed|ing)|we\ (?:drop|stop)|stopped|stop(?=\ \w+ing)|g[ai]ve\ up|ditch(?:ed)?|abandon(?:ed)?|supersedes?
    |(?:mov|migrat|switch)\w*\ (?:from|off|away))\b((?:\ [^\s,;:]+){0,4})""",
    re.IGNORECASE | re.VERBOSE,
)
_ENDS_LAST = re.compile(
    r"""\b(?:any\ ?more|in\ favou?r\ of|(?:is|are|was|were|been)\ (?:gone|retired|deprecated|abandoned|dropped|replaced
    |no\ longer))\b""",
    re.IGNORECASE | re.VERBOSE,
)
_HINT_OF_CHANGE = re.compile(r"\b(?:now|from today|going forward|henceforth)\b", re.IGNORECASE)
# A thing is kept in one place, so naming another is a change even if it does not say so.
_PLACE = re.compile(
    r"\b(?:(?:lives?|kept|stored|held|saved|hosted) (?:in|on|at)|go(?:es)? to|comes? from)\b", re.IGNORECASE
)
# With one of these, a "now" adds to what was so before.
_ADDITION = re.compile(r"\b(?:also|too|as well|in addition)\b", re.IGNORECASE)
_LOGGED = re.compile(
    r"""^\W*(?:v?\d+\.\d+|\d{4}-\d\d-\d\d\W+v?\d+\.\d
    |(?:feat|fix|chore|docs|perf|refactor|test|build|ci)(?:\(\S+\))?!?:)|\(\#\d+\)\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
_DEED = re.compile(
    r"""\W*(?:we\ |i\ )?(?!decided|agreed|picked|settled|adopted|need\b)
    (?:[a-z]{2,}ed|(?:add|fix|bump|improve|remove|update|upgrade|support|refactor|rename|implement)(?:e?s)?
    |made|wrote|built|sped|split)\b(?!(?:\ \S+){0,2}\ (?:is|are|must|should|gets?|has|have|can|go|stay)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_POSSESSIVE = re.compile(r"['’]s\b")
_CLAUSE_END = re.compile(r"[,;:]")
_PROPER_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w*[a-z\d]\w*")
# These are said of anything.
_EMPTY = frozenset(
    analyser.terms(
        """
        use run live go goes come get keep kept store stay held hold written write made make done take need now
        move switch rewrite port migrate change replace drop stop instead rather longer more back over through
        only every all always never new old decision decide chose choose give up out one today after before without
        """
    ).split()
)


class Claim(NamedTuple):
    statement: Statement
    terms: frozenset[str]  # of its first sentence
    topic: frozenset[str]  # the first few of them
    names: frozenset[str]  # such as Postgres
    ended: frozenset[str]  # what it gives up
    names_place: bool
    is_move: bool
    is_turn_back: bool
    is_change: bool  # it says in so many words that something else was so before
    may_be_change: bool
    is_report: bool  # of one piece of work, as a changelog's line is. No such line contradicts another

    @classmethod
    def of(cls, text: str) -> "Claim":
        point = _point(text)
        words = analyser.query_words(_POSSESSIVE.sub("", point))
        topic: list[analyser.Word] = []
        for word in words:
            if not (word.common or _EMPTY.issuperset(word.parts)):
                topic.append(word)
            elif topic:
                break
        ended = _ENDS_NEXT.findall(point)
        if last := _ENDS_LAST.search(point):
            ended += _CLAUSE_END.split(point[: last.start()])[-1].split()[-_TOPIC_WORDS_MAX:]
        is_move, is_turn_back = bool(_MOVE.search(point)), bool(_TURN_BACK.search(point))
        is_change = is_move or is_turn_back or bool(ended)
        return cls(
            Statement.of(text),
            frozenset(term for word in words if not word.common for term in word.terms) - _EMPTY,
            frozenset(term for word in topic[:_TOPIC_WORDS_MAX] for term in word.terms) - _EMPTY,
            frozenset(analyser.terms(" ".join(_PROPER_NAME.findall(point))).split()),
            frozenset(term for word in analyser.query_words(" ".join(ended)) for term in word.terms),
            bool(_PLACE.search(point)),
            is_move,
            is_turn_back,
            is_change,
            _tells_of_change(point),
            bool(_LOGGED.search(point) or (not is_change and _DEED.match(point))),
        )

    def may_reverse(self, older: "Claim", cosine: float | None) -> bool:
        """Whether it tells of a change to what the older one is about. `cosine` is None with no model."""
        if self.is_report or older.is_report:
            return False
        if self._moves(older):
            return cosine is None or cosine >= SAME_TOPIC_COSINE
        ends_part = bool(self.ended & older.terms)
        if cosine is None:
            return self.is_change and (ends_part or (bool(older.topic) and older.topic <= self.terms))
        if self.terms & (older.topic | older.names) or self.topic & older.terms:
            return self.may_be_change and cosine >= (SAME_TOPIC_COSINE if self.is_change else _HINTED_COSINE)
        return ends_part and cosine >= _HINTED_COSINE

    def reverses(self, older: "Claim", cosine: float | None) -> bool:
        return self.may_reverse(older, cosine) and self.evidence_against(older) > 0

    def evidence_against(self, older: "Claim") -> int:
        """Counts the signs that the change is to just what the older says. "Sessions now log in" shows none."""
        shared = self.terms & older.terms
        on_topic = bool(shared & older.topic)
        return sum(
            (
                bool(self.ended & older.terms) + bool(self.ended & older.terms - older.topic),
                self.is_move and self.topic <= older.terms,
                self.is_move and on_topic and older.names_place,
                self._moves(older),
                on_topic and (self.is_turn_back or bool(shared - older.topic)),
                on_topic and bool(self.names - older.terms and older.names - self.terms),
            )
        )

    def _moves(self, older: "Claim") -> bool:
        """Each puts one and the same thing in a place, and the places differ."""
        is_same_thing = bool(self.topic and older.topic) and (
            self.topic <= older.topic or older.topic <= self.topic
        )
        has_other_place = bool(self.terms - older.terms and older.terms - self.terms)
        return self.names_place and older.names_place and is_same_thing and has_other_place

    def restates(self, other: "Claim", cosine: float | None) -> bool:
        """Whether both say how one and the same thing is, and so are a copy or a contradiction."""
        if self.is_report or other.is_report:
            return False
        if self.statement.subject and self.statement.subject == other.statement.subject:
            return True
        shared, topics = self.terms & other.terms, self.topic & other.topic
        # "The cart page loads slowly" and "the home page loads slowly" are about two things.
        if topics and self.topic - other.terms and other.topic - self.terms:
            return False
        if self.statement.is_near_duplicate_of(other.statement):
            only_values_differ = max(len(self.terms), len(other.terms)) <= len(shared) + 1
            return only_values_differ or not shared <= self.topic | other.topic
        return (cosine or 0) >= _RESTATED_COSINE and bool(topics and shared - self.topic - other.topic)

    def is_worth_offering(self, other: "Claim", cosine: float | None) -> bool:
        """Whether whoever saves this may want it to supersede the other."""
        return (
            (cosine or 0) >= CLOSE_COSINE
            or self.statement.is_near_duplicate_of(other.statement)
            or self.may_reverse(other, cosine)
            or ((cosine or 0) >= _HINTED_COSINE and bool(self.topic) and self.topic == other.topic)
        )


def _tells_of_change(point: str) -> bool:
    if any(pattern.search(point) for pattern in (_MOVE, _TURN_BACK, _ENDS_NEXT, _ENDS_LAST)):
        return True
    return bool(_HINT_OF_CHANGE.search(point) and not _ADDITION.search(point))


def may_change_something(text: str) -> bool:
    """Far quicker than making the claim."""
    point = _point(text)
    return _tells_of_change(point) or bool(_PLACE.search(point))


def _point(text: str) -> str:
    """A long text makes more than one."""
    if len(text) > _CHARACTERS_MAX:
        return ""
    return _SENTENCE_END.split(text.strip(), maxsplit=1)[0][:_POINT_CHARACTERS_MAX]
