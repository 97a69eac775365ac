"""Groups of notes that are alike, by their words and, where they have vectors, their meaning."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from atticd.engine import limits
from atticd.engine.memory.records import Note
from atticd.engine.search.likeness.near_duplicates import CLOSE_COSINE, Statement
from atticd.engine.search.vectors.model import Vectors

_UNLIKE_COSINE = 0.4  # below it, shared words are only a turn of phrase


def groups(notes: Sequence[Note], vectors: Vectors) -> Iterator[list[Note]]:
    """Each is led by its first note, to which all the others are alike, so none grows by a chain of likeness.

    A note without a vector has a row of zeros.
    """
    statements = [Statement.of(note.text) for note in notes]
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
        alike = free & (cosines >= CLOSE_COSINE)
        possible = free & ~alike & ((cosines >= _UNLIKE_COSINE) | ~embedded | ~embedded[row])
        for other in np.flatnonzero(possible & (shared >= statement.shared_min())).tolist():
            alike[other] = statement.is_near_duplicate_of(statements[other])
        members = np.flatnonzero(alike)
        closest = members[np.argsort(-cosines[members], kind="stable")][: limits.TIDY_GROUP_NOTES_MAX - 1]
        free[closest] = False
        if len(closest):
            yield [notes[member] for member in (row, *sorted(closest.tolist()))]
