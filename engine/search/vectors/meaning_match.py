"""One query's vector against the stored ones. A record counts by its best passage."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from atticd.engine import limits
from atticd.engine.search.live import LiveRecords
from atticd.engine.search.query import TURN, Filter, label
from atticd.engine.search.vectors.model import Vectors
from atticd.engine.search.vectors.vector_files import Mask, Part, Probe

_SHORTLIST_MIN = 2000
_SHORTLIST_PER_HIT = 20


class MeaningMatch:
    """Exact while a filter lets few passages through. Of many, only those nearest by their signs are compared."""

    def __init__(self, live: LiveRecords, parts: list[Part], vector: Vectors, wanted: Filter) -> None:
        self._live = live
        self._parts = parts
        self._probe = Probe.of(vector)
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
        wanted = np.fromiter(lsns, np.int64)
        found: dict[int, float] = {}
        for part in self._parts:
            rows = part.rows_of(wanted)
            for row, cosine in zip(
                part.rows[rows].tolist(), part.cosines(self._probe, rows).tolist(), strict=True
            ):
                lsn, _, _, start, end, _ = row
                if lsn not in found or cosine > found[lsn]:
                    found[lsn], self.spans[lsn] = cosine, (start, end)
        return found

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
