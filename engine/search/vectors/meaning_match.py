"""One query's vectors against the stored ones. A record counts by its best passage."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from atticd.engine import limits
from atticd.engine.search.live import LiveRecords
from atticd.engine.search.query import TURN, Filter, label
from atticd.engine.search.vectors.model import Model
from atticd.engine.search.vectors.token_match import TokenProbe
from atticd.engine.search.vectors.vector_files import Mask, Part, Probe

_SHORTLIST_MIN = 2000
_SHORTLIST_PER_HIT = 20
_MATCHED_AT_ONCE = 256  # passages, so that the table of their tokens' distances stays small


class MeaningMatch:
    """Exact while a filter lets few passages through. Of many, only those nearest by their signs are compared."""

    def __init__(self, live: LiveRecords, parts: list[Part], model: Model, text: str, wanted: Filter) -> None:
        self._live = live
        self._parts = parts
        self._model, self._text = model, text
        (self._query,) = model.embed([text])
        self._probe = Probe.of(self._query.vector)
        self._wanted = wanted
        self.spans: dict[int, tuple[int, int]] = {}  # the best passage of each record asked about

    def compared(self, turns: bool) -> int:
        """How many passages of turns, or else of rules and notes, the filter lets through."""
        of_turns = (label("kind", TURN),)
        masks = (part.passing(self._wanted) & (part.labelled(of_turns) == turns) for part in self._parts)
        return sum(map(np.count_nonzero, masks))

    def best(self, wanted: Filter, count: int, least: float) -> dict[int, float]:
        """The `count` closest records, down to a cosine of `least`. `wanted` may narrow the first filter."""
        masks = [part.passing(wanted) for part in self._parts]
        passing = sum(map(np.count_nonzero, masks))
        size = max(_SHORTLIST_MIN, _SHORTLIST_PER_HIT * count)
        while passing > max(size, limits.EXACT_PASSAGES_MAX):
            found, close = self._closest(self._shortlist(masks, size), count, least)
            if len(found) == count or close < size // 2:  # else a few long notes filled the list
                return found
            size *= 4
        return self._closest(masks, count, least)[0]

    def cosines(self, lsns: Iterable[int]) -> dict[int, float]:
        """Gives the query's cosine with each of these records that has a vector yet."""
        found: dict[int, float] = {}
        for part, rows in self._rows_of(lsns):
            for row, cosine in zip(
                part.rows[rows].tolist(), part.cosines(self._probe, rows).tolist(), strict=True
            ):
                lsn, _, _, start, end, _, _ = row
                if lsn not in found or cosine > found[lsn]:
                    found[lsn], self.spans[lsn] = cosine, (start, end)
        return found

    def token_matches(self, lsns: Iterable[int], rarity: Mapping[str, float]) -> dict[int, float]:
        """For each of these records that has token vectors. `rarity` is that of the query's terms."""
        found: dict[int, float] = {}
        if (probe := TokenProbe.of(self._model, self._text, self._query, rarity)) is None:
            return found
        for part, rows in self._rows_of(lsns):
            rows = self._closest_of_each(part, rows[part.rows["tokens"][rows] > 0])
            for first in range(0, len(rows), _MATCHED_AT_ONCE):
                table = part.rows[some := rows[first : first + _MATCHED_AT_ONCE]]
                matches = probe.match(part.tokens_of(some), table["tokens"], table["start"])
                for lsn, match in zip(table["lsn"].tolist(), matches.tolist(), strict=True):
                    found[lsn] = max(match, found.get(lsn, 0.0))
        return found

    def _rows_of(self, lsns: Iterable[int]) -> list[tuple[Part, NDArray[np.intp]]]:
        wanted = np.sort(np.fromiter(lsns, np.int64))
        return [(part, rows) for part in self._parts if len(rows := part.rows_of(wanted))]

    def _closest_of_each(self, part: Part, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Of a long record's rows, keeps only the closest. `rows` are in order."""
        lsns = part.lsns[rows]
        kept = np.arange(len(rows)) - np.searchsorted(lsns, lsns) < limits.TOKEN_MATCH_PASSAGES_MAX
        return rows if kept.all() else rows[np.lexsort((-part.cosines(self._probe, rows), lsns))[kept]]

    @cached_property
    def _distances(self) -> NDArray[np.uint16]:
        return np.concatenate([part.sign_distances(self._probe) for part in self._parts])

    def _shortlist(self, masks: list[Mask], size: int) -> list[Mask]:
        passing = np.concatenate(masks)
        distances = self._distances if passing.all() else self._distances[passing]
        near = passing & (self._distances <= np.partition(distances, size)[size])
        return np.split(near, np.cumsum([len(mask) for mask in masks[:-1]]))

    def _closest(self, masks: list[Mask], count: int, least: float) -> tuple[dict[int, float], int]:
        """Gives the cosines of the closest records, and the number of passages that reach `least`."""
        lsns, cosines = [np.empty(0, np.int64)], [np.empty(0, np.float32)]
        for part, mask in zip(self._parts, masks, strict=True):
            rows = np.flatnonzero(mask)
            scores = part.cosines(self._probe, rows)
            lsns.append(part.lsns[rows[scores >= least]])
            cosines.append(scores[scores >= least])
        all_lsns, all_cosines = np.concatenate(lsns), np.concatenate(cosines)
        limit = 2 * count
        while True:
            cut = np.partition(all_cosines, -limit)[-limit] if limit < len(all_cosines) else least
            top = np.flatnonzero(all_cosines >= cut)
            found: dict[int, float] = {}
            for cosine, lsn in sorted(
                zip(all_cosines[top].tolist(), all_lsns[top].tolist(), strict=True), reverse=True
            ):
                if len(found) < count and lsn in self._live.entries:
                    found.setdefault(lsn, cosine)
            if len(found) == count or limit >= len(all_cosines):
                return found, len(all_cosines)
            limit *= 4
