"""Answers queries from a follower and whatever caches there are. It writes no file of its own."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import Any

from msgspec.structs import replace

from atticd.engine import limits
from atticd.engine.base import names
from atticd.engine.base.errors import Refused
from atticd.engine.base.search_settings import INDEX_FOLDER, NoModel, SearchSettings
from atticd.engine.follower import Follower
from atticd.engine.search import certainty, ranking
from atticd.engine.search.indexing import hints
from atticd.engine.search.indexing.cache_folder import CacheFolder
from atticd.engine.search.likeness.near_duplicates import Statement
from atticd.engine.search.live import LiveRecords
from atticd.engine.search.query import TURN, Filter, Query
from atticd.engine.search.questions import answer
from atticd.engine.search.questions.reversals import Changes
from atticd.engine.search.questions.sources import Sources
from atticd.engine.search.ranking import Hit
from atticd.engine.search.vectors.meaning import MeaningSearch
from atticd.engine.search.vectors.meaning_match import MeaningMatch
from atticd.engine.search.words import analyser, passages
from atticd.engine.search.words.word_index import BrokenIndex
from atticd.engine.search.words.word_search import WordMatch, WordSearch

_CANDIDATES = 100
_CANDIDATES_WITHOUT_TURNS = 20  # nothing then lifts a record far
_TURNS_WITH_NEIGHBOURS = 10  # by words, and as many by meaning
_NEAR_DUPLICATE_PLACES = 10
_TIED_NEAR_DUPLICATE_PLACES = (
    50  # a value that often changed has many near-duplicates, all of nearly one score
)
_TIED_SHARE = 0.9


class Searcher:
    """Sees every write acknowledged before the call. Not for two threads at once."""

    def __init__(self, follower: Follower, settings: SearchSettings | None = None) -> None:
        self.settings = settings or SearchSettings.from_environment()
        self.live = LiveRecords(follower)
        self._folder = folder = follower.segments.disk.folder / INDEX_FOLDER
        self.words = WordSearch(self.live, CacheFolder(folder, "words"))
        self.meaning = MeaningSearch(self.live, CacheFolder(folder, "vectors"), self.settings)
        self._changes = Changes(self.live)
        self.uses = hints.load_uses(folder)

    @property
    def behind(self) -> bool:
        """Whether the last search met work that is the indexer's."""
        return bool(self.live.entries) and (self.meaning.stale or any(self.live.after(self.words.lsn)))

    def add_uses(self, added: dict[str, hints.Use]) -> None:
        self.uses = hints.add_uses(self._folder, added, self.live.memory.catalog.erased_notes)

    def refresh(self, rest: bool = False) -> None:
        """Lets go of replaced files. With `rest`, also of the model, which the next search loads again."""
        self.words.refresh()
        self.meaning.release(keep_model=not rest)
        self._changes.forget()
        if rest:
            analyser.forget_known()

    def warm_up(self) -> None:
        """Opens the index and starts loading the model, for a search that will not wait for them."""
        self.words.refresh()
        with suppress(NoModel):
            self.meaning.model(0)

    def search(self, query: Query, deadline: float | None = None) -> list[dict[str, Any]]:
        """Records with their `score`. `deadline`, by `time.monotonic`, bounds a scan of what is not indexed."""
        deadline = deadline or time.monotonic() + limits.SEARCH_SECONDS_MAX
        if len(query.text) > limits.QUERY_CHARACTERS_MAX:
            raise Refused(f"the query is longer than {limits.QUERY_CHARACTERS_MAX} characters")
        self.words.refresh()
        wanted = self.filter(query)
        if wanted is None or not query.count:
            return []
        sources = partial(Sources, self.words, wanted, deadline, lambda each: _Search(self, each, deadline))
        try:
            return answer.page(sources(), self._changes)
        except BrokenIndex:
            self.words.discard_index()
            return answer.page(sources(), self._changes)

    def filter(self, query: Query) -> Filter | None:
        """None if no space that it names exists."""
        spaces = [space.id for name in query.spaces if (space := self.live.memory.space(name))]
        return None if query.spaces and not spaces else Filter(query, frozenset(spaces) or None)


class _Search:
    """One query, from its words and vector to its hits."""

    def __init__(self, searcher: Searcher, wanted: Filter, deadline: float) -> None:
        self._searcher = searcher
        self._live = searcher.live
        self._wanted = wanted
        self._query = query = wanted.query
        self._words = (analyser.query_words if query.order == "newest" else analyser.telling_words)(
            query.text
        )
        self._words = self._words[: limits.QUERY_WORDS_MAX]
        self._terms = frozenset(term for word in self._words for term in word.terms)
        self._by_meaning = self._match_meaning() if self._words else None
        self._by_words: WordMatch | None = None
        if query.mode != "meaning" or not self._words:
            self._by_words = searcher.words.match(self._words, wanted, deadline)
        self._record = record = cache(self._live.memory.revision_at)
        self._statement = cache(lambda lsn: Statement.of(record(lsn).text or ""))

    def hits(self) -> Iterator[Hit]:
        query = self._query
        hits = self._newest(query.offset + query.count) if query.order == "newest" else self._best()
        return self._clear(list(islice(hits, certainty.PLACES))) if query.clear else hits

    def _match_meaning(self) -> MeaningMatch | None:
        query, meaning = self._query, self._searcher.meaning
        if query.mode == "meaning":
            return meaning.match(query.text, self._wanted)
        if query.mode == "words" or query.order == "newest":
            return None
        try:
            seconds = 0 if query.clear else None if query.patient else limits.MODEL_WAIT_SECONDS_MAX
            model = meaning.model(seconds)
            return meaning.match(query.text, self._wanted) if model.reads(query.text) else None
        except NoModel:
            return None

    def _clear(self, hits: list[Hit]) -> Iterator[Hit]:
        if not (hits and (by_words := self._by_words)):
            return iter(())
        passages = self._by_meaning.compared(turns=False) if self._by_meaning else 0
        worth = by_words.full_score / by_words.unique_word_score
        judge = certainty.Certainty(len(self._words), worth, passages)
        coverage = by_words.coverage([hit.entry.lsn for hit in hits])
        return (hit for hit in hits if judge.is_clear(hit.cosine, coverage.get(hit.entry.lsn, 0)))

    def _newest(self, count: int) -> Iterator[Hit]:
        entries = self._live.entries
        if self._by_meaning:
            related = self._by_meaning.best(self._wanted, len(entries) + 1, ranking.RELATED_COSINE)
            lsns = sorted(related, key=lambda lsn: (entries[lsn].at, lsn), reverse=True)
        elif self._by_words and (self._words or not self._query.text.strip()):
            lsns = self._by_words.newest(self._wanted, count)
        else:
            lsns = []
        return (Hit(entries[lsn], words=1.0, score=1.0) for lsn in lsns)

    def _best(self) -> Iterator[Hit]:
        """Ranks ever more candidates, and gives each once, so that pages neither overlap nor leave gaps."""
        records, turns = self._live.sizes(self._wanted.space_ids)
        count = _CANDIDATES if turns or self._by_meaning else _CANDIDATES_WITHOUT_TURNS
        given: set[int] = set()
        lowest = float("inf")
        while self._words:
            hits, more = self._candidates(count, mixed=0 < turns < records)
            hits = self._ranked(hits)
            for hit in hits[: count // 2] if more else hits:  # lower down, one not yet seen may be better
                if hit.entry.lsn not in given:
                    given.add(hit.entry.lsn)
                    hit.move_to(lowest := min(lowest, hit.score))
                    yield hit
            if not more:
                return
            count *= 4

    def _candidates(self, count: int, mixed: bool) -> tuple[list[Hit], bool]:
        """Gives the hits to rank, and whether a larger count would find more."""
        filters = [self._wanted]
        if mixed and self._query.turns:  # however many turns match, the others get their chance
            filters.append(Filter(replace(self._query, turns=False), self._wanted.space_ids))
        bm25: dict[int, float] = {}
        close: dict[int, float] = {}
        more = False
        for wanted in filters:
            by_words = self._by_words.best(wanted, count) if self._by_words else {}
            by_meaning = (
                self._by_meaning.best(wanted, count, ranking.RELATED_COSINE) if self._by_meaning else {}
            )
            bm25 |= by_words
            close |= by_meaning
            if max(len(by_words), len(by_meaning)) < count:
                break
            more = True
        entries = self._live.entries
        if self._by_meaning is None:
            return [Hit(entries[lsn], score) for lsn, score in bm25.items()], more
        lsns = [*(bm25 | close | self._beside(bm25) | self._beside(close))]
        cosines = self._by_meaning.cosines(lsns)
        hits = [
            Hit(entries[lsn], bm25.get(lsn, 0.0), cosines.get(lsn))
            for lsn in lsns
            if lsn in bm25 or lsn in cosines
        ]
        hits = self._related(hits, ranking.RELATED_COSINE)
        for turns in (False, True):  # apart, so that many turns do not raise the bar for a few notes
            alike = [hit for hit in hits if (hit.entry.kind == TURN) == turns]
            if not alike or any(ranking.is_related(h.cosine, 0, ranking.CHANCE_COSINE_MAX) for h in alike):
                continue
            if not self._related(alike, ranking.chance_cosine(self._by_meaning.compared(turns))):
                hits = [hit for hit in hits if (hit.entry.kind == TURN) != turns]
        return hits, more and bool(hits)

    def _beside(self, best: dict[int, float]) -> dict[int, float]:
        """The turns around the first of these, since an answer is often less like a query than its question is."""
        live = self._live
        return {
            near.lsn: 0.0
            for lsn in islice(best, _TURNS_WITH_NEIGHBOURS)
            for _, near in ranking.neighbours(live.memory.catalog, live.entries[lsn])
            if live.passes(near, self._wanted)
        }

    def _related(self, hits: list[Hit], bar: float) -> list[Hit]:
        doubtful = [hit.entry.lsn for hit in hits if hit.bm25 and not ranking.is_related(hit.cosine, 0, bar)]
        coverage = self._by_words.coverage(doubtful) if self._by_words else {}
        return [hit for hit in hits if ranking.is_related(hit.cosine, coverage.get(hit.entry.lsn, 0), bar)]

    def _ranked(self, hits: list[Hit]) -> list[Hit]:
        if not hits:
            return hits
        if self._by_meaning and self._by_words:
            matches = self._by_meaning.token_matches((hit.entry.lsn for hit in hits), self._by_words.weights)
            for hit in hits:
                hit.token_match = matches.get(hit.entry.lsn)
        ranking.fuse(hits, self._by_words.full_score if self._by_words else 0.0)
        ranking.add_chat(hits, self._live.memory.catalog)
        ranking.add_standing(
            hits, names.now_ms(), self._searcher.settings.half_life_days, self._searcher.uses
        )
        hits.sort(key=lambda hit: (hit.score, hit.entry.at, hit.entry.lsn), reverse=True)
        tied = sum(hit.score >= _TIED_SHARE * hits[0].score for hit in hits[:_TIED_NEAR_DUPLICATE_PLACES])
        top = hits[: max(tied, _NEAR_DUPLICATE_PLACES)]
        if any(
            self._statement(hit.entry.lsn).terms for hit in top[:_NEAR_DUPLICATE_PLACES]
        ):  # long texts have no near-duplicates
            ranking.put_newer_near_duplicates_first(top, self._live.said_at, self._replaces)
        return ranking.keep_places_from_turns(top + hits[len(top) :])

    def _replaces(self, newer: Hit, older: Hit) -> bool:
        new, old = newer.entry, older.entry
        if new.space != old.space or (new.kind == TURN and old.kind != TURN):
            return False
        gap = 0 if newer.cosine is None or older.cosine is None else older.cosine - newer.cosine
        return self._statement(new.lsn).answers_like(self._statement(old.lsn), self._terms, gap)

    def shown(self, hit: Hit) -> dict[str, Any]:
        record = self._record(hit.entry.lsn)
        shown, text = self._live.memory.view(record), record.text or ""
        shown["score"] = round(hit.score, 4)
        if len(text) > passages.LONG_CHARACTERS:
            start, end = self._passage(hit, text)
            shown["passage_at"], shown["passage"] = start, (text := text[start:end])
        if self._query.highlight:
            shown["marks"] = passages.marks(text, self._terms)
        if self._query.explain:
            shown["explain"] = hit.explained()
        return shown

    def _passage(self, hit: Hit, text: str) -> tuple[int, int]:
        close = self._by_meaning.spans.get(hit.entry.lsn) if self._by_meaning else None
        if self._by_words and (close is None or 3 * hit.words >= hit.meaning):
            close = passages.by_words(text, self._by_words.weights) or close
        return close or (0, passages.LONG_CHARACTERS)
