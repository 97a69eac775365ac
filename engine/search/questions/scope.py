"""What a question says besides its subject: a period, a kind of note, or that it is about open work."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from atticd.engine import limits
from atticd.engine.base import limits as base_limits
from atticd.engine.base import times
from atticd.engine.base.kinds import OPEN_WORK
from atticd.engine.search.words import analyser

if TYPE_CHECKING:
    from atticd.engine.base.periods import Mention

_WORD = re.compile(r"[a-z]+|20\d\d\b")
# A question with none of these, or of their starts, has no scope, and so costs no more than this look.
_SIGNS = frozenset(
    """
    today yesterday ago back last past this weekend recently lately left leave remain remains remaining open
    pending outstanding unfinished unresolved todo todos next backlog still where needs known
    """.split()  # noqa: SIM905
)
_SIGN_START = re.compile(
    r"\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|20\d\d|(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
)
_WORK = r"(?:tasks?|bugs?|issues?|work|items?|todos?|tickets?)"
_OPEN_WORK = re.compile(
    rf"""\b(?:(?:left|remains?|remaining|still|needs?|next)\ to\ (?:do|be\ done|fix|finish)|needs\ doing
    |what(?:['’]?s|\ is|\ are|\ else\ is)\ (?:still\ )?(?:left|remaining|pending|outstanding|unfinished)
    |what(?:['’]?s|\ is)\ (?:still\ open|(?:next|open)(?=\W*$))|what\ remains|anything\ left(?=\W*$)
    |(?:open|pending|outstanding|remaining|unfinished|unresolved|known(?=\ bugs))\ {_WORK}
    |{_WORK}\ (?:are\ |is\ )?(?:still\ )?(?:left|open|remain(?:s|ing)?|pending|outstanding)
    |(?:do|work\ on|tackle)\ next(?=\W*$)|next\ steps|to-?do\ list|^\W*(?:todos?|backlog)(?=\W*$))\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ONLY_ASKS = re.compile(r"^what|\bto (?!do list)|next$", re.IGNORECASE)
_BUGS, _TASKS = {"bug", "bugs"}, {"task", "tasks", "todo", "todos"}
_LAST_CHAT = re.compile(
    r"\b(?:le(?:ave|ft) off|where (?:were we|was i)|(?:last|previous) (?:time|session|chat))\b", re.IGNORECASE
)
_WHO_DID = re.compile(r"what (?:did|has|have|was|were) \S+ (?:been )?\S+(?: on| about)?\W*", re.IGNORECASE)
# These ask what went on, and name no subject.
_ACTIVITY = frozenset(
    analyser.terms(
        """
        do done happen work change go going went get got up new summary summarise summarize recap progress talk
        discuss said say chat session note show list tell give remind catch anything everything all thing stuff
        please ship finish complete accomplish achieve make made build built add fix save remember memory find
        found activity update else still need there here project cover busy out look
        """
    ).split()
)
_KINDS = {
    term: kind
    for kind, words in {
        "decision": "decide decision agree",
        "lesson": "learn learnt lesson",
        "bug": "bug",
        "task": "task",
    }.items()
    for term in analyser.terms(words).split()
}


class Scope(NamedTuple):
    subject: str  # the question without the words of its scope; empty if the rest names nothing
    since: int = 0
    until: int = base_limits.AT_MS_MAX
    kinds: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    name: str = ""  # the words by which a note may itself tell of that time or work
    is_relative: bool = True  # they meant another time when an older note was written

    @property
    def asks_what_was_done(self) -> bool:
        """As "what did Codex do" does, whose answer need have none of its words."""
        return _WHO_DID.fullmatch(self.subject) is not None


def scope_of(text: str, zone: str | None) -> Scope | None:
    if len(text) > limits.QUESTION_CHARACTERS_MAX:
        return None
    lowered = text.lower()
    if _SIGNS.isdisjoint(_WORD.findall(lowered)) and not _SIGN_START.search(lowered):
        return None
    text = " ".join(text.split())
    if work := _OPEN_WORK.search(text):
        rest = _without(text, [work.span()])
        scope = _timed(rest, zone) or Scope(_subject(rest))
        words = {*_WORD.findall(lowered)}
        kinds = ("bug",) if words & _BUGS and not words & _TASKS else OPEN_WORK
        if (
            "today" in scope.name.lower() or "this" in scope.name.lower()
        ):  # when to do it, not when it was saved
            scope = Scope(scope.subject)
        # Words such as "next steps" or "pending items" may also be what a note is about.
        name = "todo" if "todo" in lowered else "" if _ONLY_ASKS.search(work[0]) else work[0]
        return scope._replace(kinds=kinds, states=("open",), name=name)
    if (last := _LAST_CHAT.search(text)) and not _subject(_without(text, [last.span()])):
        return Scope("")
    return _timed(text, zone)


def _timed(text: str, zone_name: str | None) -> Scope | None:
    from atticd.engine.base import periods  # slow to load

    zone = times.parse_zone(zone_name)
    now = times.now_in(zone)
    found = [mention for mention in periods.mentions(text, now) if mention.period.start <= now]
    rest = _without(text, [mention.span for mention in found])
    subject = _subject(rest)
    # "Friday" or "2024-06-20" is a time in "what happened Friday", but not by itself or beside a subject.
    if not any(mention.is_sure for mention in found) and (not found or subject or not analyser.terms(rest)):
        return None
    since, until = _bounds(found, lambda moment: max(times.since_1970(moment, zone), 0))
    kinds = {_KINDS[term] for term in analyser.terms(rest).split() if term in _KINDS}
    is_relative = all(mention.is_relative for mention in found)
    return Scope(subject, since, until, () if subject else (*kinds,), (), found[0].name, is_relative)


def _bounds(found: list["Mention"], to_ms: Callable[[datetime], int]) -> tuple[int, int]:
    """Two periods, as in "between March and May", mean all from the first to the second."""
    starts, ends = [], []
    for mention in found:
        start, end, point = mention.period
        if mention.lead in ("since", "after"):
            starts.append(point or (start if mention.lead == "since" else end))
        elif mention.lead in ("before", "until", "till", "up to"):
            ends.append(point or (start if mention.lead == "before" else end))
        else:
            starts.append(start)
            ends.append(end)
    return to_ms(min(starts)) if starts else 0, to_ms(max(ends)) - 1 if ends else base_limits.AT_MS_MAX


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = text[:start].rstrip() + text[end:]
    return text.strip()


def _subject(rest: str) -> str:
    telling = (word for word in analyser.query_words(rest) if not word.common)
    names_one = any(term not in _ACTIVITY and term not in _KINDS for word in telling for term in word.terms)
    return rest if names_one else ""
