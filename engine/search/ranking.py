"""From the three kinds of match to one order. Each step is a function, and each leaves its part on the hit."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from atticd.engine.base.kinds import CAPTURED, IMPORTANCE_DEFAULT
from atticd.engine.memory.catalog import Catalog
from atticd.engine.memory.entries import NoteEntry, place
from atticd.engine.search.indexing.hints import Use
from atticd.engine.search.query import FACT, TURN

RELATED_COSINE = 0.24  # below it, a record needs some of the query's words to count as related
CHANCE_COSINE_MAX = 0.36  # among many texts some reach this by chance; see `chance_cosine`
_CHANCE_STEP = 0.06  # for ten times as many
_FEW_TEXTS = 30
_ENOUGH_COVERAGE = 0.8  # of the query's words, which needs no help from meaning
_UNRELATED_COSINE = 0.1  # what any two texts reach
_UNRELATED_TOKEN_MATCH = 0.15
_GOOD_TOKEN_MATCH = 0.45
_WORDS_SHARE = 0.2
_MEANING_SHARE = 0.25
_TOKENS_SHARE = 0.55
_GOOD_WORDS_MATCH = 0.75

# What a turn takes from the turn so many places away, and from the best turn of its chat.
_NEIGHBOUR_SHARES = {-2: 0.1, -1: 0.25, 1: 0.15, 2: 0.15}
_CHAT_SHARE = 0.8
_TURN_FACTOR = 0.9  # what someone chose to save beats an equal remark
_KEPT_PLACE_SHARE = 0.1

# Together these move a score by less than a sixth, so they settle near-ties only.
_IMPORTANCE_STEP = 0.015
_RECENCY_GAIN = 0.05
_USE_GAIN = 0.02
_ARCHIVED_LOSS = 0.02
_DAY_MS = 86_400_000


@dataclass(slots=True)
class Hit:
    entry: NoteEntry
    bm25: float = 0.0
    cosine: float | None = None
    token_match: float | None = None
    words: float = 0.0
    meaning: float = 0.0
    tokens: float = 0.0
    chat: float = 0.0
    importance: float = 0.0
    recency: float = 0.0
    use: float = 0.0
    moved: float = 0.0  # by the rules for near-duplicates and for turns
    score: float = 0.0

    def move_to(self, score: float) -> None:
        self.moved += score - self.score
        self.score = score

    def explained(self) -> dict[str, float]:
        """The parts add up to the score. `bm25` and `cosine` are what the first two were made from."""
        parts = ("words", "meaning", "tokens", "chat", "importance", "recency", "use", "moved")
        values = {name: getattr(self, name) for name in (*parts, "bm25", "cosine")}
        return {name: round(value, 4) for name, value in values.items() if value is not None}


def is_related(cosine: float | None, coverage: float, bar: float) -> bool:
    """Squared, because one stray word of several says next to nothing."""
    return cosine is None or max(cosine, 0) / bar + (coverage / _ENOUGH_COVERAGE) ** 2 >= 1


def chance_cosine(texts: int) -> float:
    """What the closest of so many texts must reach, or it is only the least bad of them."""
    return min(RELATED_COSINE + _CHANCE_STEP * math.log10(max(texts / _FEW_TEXTS, 1)), CHANCE_COSINE_MAX)


def fuse(hits: list[Hit], full_bm25: float) -> None:
    """Each kind of match counts as a share of the best of its kind, unless even that is poor.

    A kind that a hit has no vectors for leaves its share to the others, so that does not count against the hit.
    `full_bm25` is what a text of the usual length gets for having every word once.
    """
    best_bm25 = max(hit.bm25 for hit in hits)
    best_cosine = max(hit.cosine or 0.0 for hit in hits)
    best_match = max(hit.token_match or 0.0 for hit in hits)
    words_share = _WORDS_SHARE if best_bm25 else 0.0
    trust = min(best_bm25 / (_GOOD_WORDS_MATCH * full_bm25), 1.0) if best_bm25 else 0.0
    cosine_span = max(best_cosine, RELATED_COSINE) - _UNRELATED_COSINE
    match_span = max(best_match, _GOOD_TOKEN_MATCH) - _UNRELATED_TOKEN_MATCH
    for hit in hits:
        words = hit.bm25 / best_bm25 if best_bm25 else 0.0
        if hit.cosine is None:
            hit.score = hit.words = words
            continue
        whole = words_share + _MEANING_SHARE
        if hit.token_match is not None:
            whole += _TOKENS_SHARE
            hit.tokens = _TOKENS_SHARE / whole * max(hit.token_match - _UNRELATED_TOKEN_MATCH, 0) / match_span
        hit.words = words_share / whole * words * trust
        hit.meaning = _MEANING_SHARE / whole * max(hit.cosine - _UNRELATED_COSINE, 0) / cosine_span
        hit.score = hit.words + hit.meaning + hit.tokens


def neighbours(catalog: Catalog, entry: NoteEntry) -> Iterator[tuple[int, NoteEntry]]:
    """The turns just before and after a turn in its chat, with their distance."""
    if entry.kind != TURN or entry.session is None:
        return
    chat = catalog.timelines[entry.space].by_session[entry.session]
    here = bisect_left(chat, place(entry), key=place)
    for distance in _NEIGHBOUR_SHARES:
        if 0 <= here + distance < len(chat) and chat[here + distance].kind == TURN:
            yield distance, chat[here + distance]


def add_chat(hits: list[Hit], catalog: Catalog) -> None:
    """An answer often shares no word with its question. This reorders turns, and lifts none past the best."""
    turns = [hit for hit in hits if hit.entry.kind == TURN]
    own = {hit.entry.lsn: hit.score for hit in turns}
    best_of_chat: dict[tuple[str, str | int], float] = {}
    for hit in turns:
        best_of_chat[_chat(hit)] = max(best_of_chat.get(_chat(hit), 0.0), hit.score)
    in_context = [
        hit.score
        + _CHAT_SHARE * best_of_chat[_chat(hit)]
        + sum(_NEIGHBOUR_SHARES[at] * own.get(near.lsn, 0.0) for at, near in neighbours(catalog, hit.entry))
        for hit in turns
    ]
    if any(in_context):
        scale = _TURN_FACTOR * max(own.values()) / max(in_context)
        for hit, score in zip(turns, in_context, strict=True):
            hit.chat, hit.score = score * scale - hit.score, score * scale


def add_standing(hits: list[Hit], now_ms: int, half_life_days: float, uses: Mapping[str, Use]) -> None:
    for hit in hits:
        entry, score = hit.entry, hit.score
        age_days = 0 if entry.kind == FACT else max(now_ms - entry.at, 0) // _DAY_MS  # rules do not decay
        used = uses[entry.id].times if entry.id in uses else 0
        hit.importance = score * (
            _IMPORTANCE_STEP * (entry.importance - IMPORTANCE_DEFAULT)
            - _ARCHIVED_LOSS * (entry.state == "archived")
        )
        hit.recency = score * _RECENCY_GAIN * 0.5 ** (age_days / half_life_days)
        hit.use = score * _USE_GAIN * used / (used + 3)
        hit.score += hit.importance + hit.recency + hit.use


def put_newer_near_duplicates_first(
    hits: list[Hit], said_at: Callable[[NoteEntry], tuple[int, int]], replaces: Callable[[Hit, Hit], bool]
) -> None:
    """Moves each hit up to the first one that it `replaces`. The scores stay where they were."""
    scores = [hit.score for hit in hits]
    said = {hit.entry.lsn: said_at(hit.entry) for hit in hits}
    for later in range(1, len(hits)):
        hit = hits[later]
        for earlier, older in enumerate(hits[:later]):
            if said[older.entry.lsn] < said[hit.entry.lsn] and replaces(hit, older):
                hits.insert(earlier, hits.pop(later))
                break
    for hit, score in zip(hits, scores, strict=True):
        hit.move_to(score)


def keep_places_from_turns(hits: list[Hit]) -> list[Hit]:
    """Every other place goes to a rule or note, for as long as one is a fair match."""
    saved = [hit for hit in reversed(hits) if hit.entry.kind not in CAPTURED]
    ordered: list[Hit] = []
    for turn in (hit for hit in hits if hit.entry.kind in CAPTURED):
        while saved and saved[-1].score >= turn.score:
            ordered.append(saved.pop())
        after_turn = ordered and ordered[-1].entry.kind in CAPTURED
        if after_turn and saved and saved[-1].score >= _KEPT_PLACE_SHARE * turn.score:
            saved[-1].move_to(turn.score)
            ordered.append(saved.pop())
        ordered.append(turn)
    return ordered + saved[::-1]


def _chat(hit: Hit) -> tuple[str, str | int]:
    return hit.entry.space, hit.entry.session or hit.entry.lsn
