"""Groups of notes that are alike, by their words and, where they have vectors, their meaning."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from atticd.engine import limits
from atticd.engine.memory.records import Note
from atticd.engine.search.likeness.claims import SAME_TOPIC_COSINE, Claim
from atticd.engine.search.likeness.near_duplicates import CLOSE_COSINE, Statement
from atticd.engine.search.vectors.model import Vectors

_UNLIKE_COSINE = 0.4  # below it, shared words are only a turn of phrase
_COMPARED_MAX = 30  # of those closest to a note

Grouping = Callable[[Sequence[Note], Vectors], Iterator[list[Note]]]
# From a leader's row, the rows still free, and its cosine and count of shared terms with each row, to its members.
_Choice = Callable[[int, NDArray[np.bool_], NDArray[np.float32], NDArray[np.int32]], list[int]]


def groups(notes: Sequence[Note], vectors: Vectors) -> Iterator[list[Note]]:
    """Notes that say nearly the same. One without a vector has a row of zeros."""
    statements = [Statement.of(note.text) for note in notes]

    def alike(
        row: int, free: NDArray[np.bool_], cosines: NDArray[np.float32], shared: NDArray[np.int32]
    ) -> list[int]:
        close = free & (cosines >= CLOSE_COSINE)
        possible = free & ~close & ~(cosines < _UNLIKE_COSINE) & (shared >= statements[row].shared_min())
        for other in np.flatnonzero(possible).tolist():
            close[other] = statements[row].is_near_duplicate_of(statements[other])
        return _closest(close, cosines, shared)

    return _led_groups(notes, vectors, statements, alike)


def contradictions(notes: Sequence[Note], vectors: Vectors) -> Iterator[list[Note]]:
    """Notes, given newest first, of which the first restates or reverses the others. Being alike is not enough."""
    claims = [Claim.of(note.text) for note in notes]
    standing = np.array([not claim.is_report for claim in claims], np.bool_)

    def opposed(
        row: int, free: NDArray[np.bool_], cosines: NDArray[np.float32], shared: NDArray[np.int32]
    ) -> list[int]:
        possible = free & standing & standing[row] & (shared > 0) & ~(cosines < SAME_TOPIC_COSINE)
        restated, reversed_ = [], []
        for other in _closest(possible, cosines, shared)[:_COMPARED_MAX]:
            cosine = None if np.isnan(cosines[other]) else float(cosines[other])
            if not cosines[other] < _UNLIKE_COSINE and claims[row].restates(claims[other], cosine):
                restated.append(other)
            elif claims[row].reverses(claims[other], cosine):
                reversed_.append(other)
        reversed_.sort(key=lambda other: -claims[row].evidence_against(claims[other]))
        return restated or reversed_[:1]

    return _led_groups(notes, vectors, [claim.statement for claim in claims], opposed)


def _led_groups(
    notes: Sequence[Note], vectors: Vectors, statements: list[Statement], choose: _Choice
) -> Iterator[list[Note]]:
    """Each is led by its first note, for which all the others were chosen, so none grows by a chain of likeness."""
    rows_by_term = defaultdict(list)
    for row, statement in enumerate(statements):
        for term in statement.terms:
            rows_by_term[term].append(row)
    holders = {term: np.array(rows) for term, rows in rows_by_term.items()}
    embedded = np.asarray(vectors.any(axis=1))
    free = np.ones(len(notes), np.bool_)
    for row, statement in enumerate(statements):
        if not free[row]:
            continue
        free[row] = False
        shared = np.zeros(len(notes), np.int32)
        for term in statement.terms:
            shared[holders[term]] += 1
        cosines = np.zeros(len(notes), np.float32)
        cosines[row:] = vectors[row:] @ vectors[row]
        cosines[~embedded | ~embedded[row]] = np.nan  # which is neither above a bar nor below it
        if members := choose(row, free, cosines, shared)[: limits.TIDY_GROUP_NOTES_MAX - 1]:
            free[members] = False
            yield [notes[member] for member in (row, *sorted(members))]


def _closest(chosen: NDArray[np.bool_], cosines: NDArray[np.float32], shared: NDArray[np.int32]) -> list[int]:
    rows = np.flatnonzero(chosen)
    closest: list[int] = rows[np.lexsort((-shared[rows], -np.nan_to_num(cosines[rows])))].tolist()
    return closest
