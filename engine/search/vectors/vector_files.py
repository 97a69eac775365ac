"""Vectors on disk, in parts that never change. A row is one passage of one record, as 8-bit integers.

Each row's signs are kept apart too, as bits. They are an eighth of the size, and enough to draw up a shortlist.
Of the vectors of its tokens, only the signs are kept.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atticd.engine.memory.entries import NoteEntry
from atticd.engine.search.query import Filter
from atticd.engine.search.vectors.model import Embedding, Signs, Vectors

ROW = np.dtype(
    [
        ("lsn", "i8"),
        ("at", "i8"),
        ("text_hash", "i8"),
        ("start", "i4"),
        ("end", "i4"),
        ("scale", "f4"),
        ("tokens", "i4"),
    ]
)
LABEL = np.dtype([("lsn", "i8"), ("label", "u8")])
_FILES = ("rows", "labels", "codes", "tokens")
_MASKS_MAX = 32

Table = NDArray[Any]
Mask = NDArray[np.bool_]


def quantise(vectors: Vectors) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Codes, and the scale of each row that brings its codes back to a unit vector."""
    codes = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True)))
    return codes.astype(np.int8), (1 / np.linalg.norm(codes, axis=1)).astype(np.float32)


def signs_of(codes: NDArray[np.int8]) -> NDArray[np.uint64]:
    """A column for each row, so that comparing runs along memory."""
    bits = np.packbits(codes > 0, axis=1)
    return np.ascontiguousarray(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64).T)


def _runs(firsts: NDArray[np.intp], counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """So many numbers in a row from each first one, all in one array."""
    shifts = np.repeat(firsts - np.cumsum(counts) + counts, counts)
    return np.asarray(shifts + np.arange(len(shifts)), np.intp)


class Probe(NamedTuple):
    """A query's vector, as one row."""

    codes: NDArray[np.int8]
    scale: np.float32
    signs: NDArray[np.uint64]

    @classmethod
    def of(cls, vector: Vectors) -> "Probe":
        codes, scales = quantise(vector[None])
        return cls(codes, scales[0], signs_of(codes)[:, 0])


@dataclass(eq=False)
class Part:
    rows: Table  # in LSN order
    labels: Table
    codes: NDArray[np.int8]
    tokens: Signs  # each row's in turn
    name: str = field(default_factory=lambda: secrets.token_hex(6))
    signs: NDArray[np.uint64] | None = None  # made when first needed

    def __post_init__(self) -> None:
        self.lsns = np.ascontiguousarray(self.rows["lsn"])
        self._scales = np.ascontiguousarray(self.rows["scale"])
        self._masks: dict[tuple[int, ...], Mask] = {}

    @classmethod
    def of_record(
        cls,
        entry: NoteEntry,
        labels: set[int],
        spans: Sequence[tuple[int, int]],
        embeddings: Sequence[Embedding],
    ) -> "Part":
        codes, scales = quantise(np.array([one.vector for one in embeddings]))
        rows = [
            (entry.lsn, entry.at, entry.text_hash, *span, scale, len(one.token_signs))
            for span, scale, one in zip(spans, scales, embeddings, strict=True)
        ]
        tokens = np.concatenate([one.token_signs for one in embeddings])
        return cls(np.array(rows, ROW), _label_table(entry, labels), codes, tokens, "")

    @classmethod
    def join(cls, parts: Sequence["Part"]) -> "Part":
        rows, labels, codes, tokens = (np.concatenate([getattr(p, name) for p in parts]) for name in _FILES)
        whole = cls(rows, labels, codes, tokens)
        return whole._of_rows(np.argsort(whole.lsns, kind="stable"), labels)

    @classmethod
    def load_all(cls, folder: Path, files: Sequence[str], loaded: Sequence["Part"] = ()) -> list["Part"]:
        """Largest first. Those already `loaded` are used again."""
        known = {part.name: part for part in loaded}
        for name in (names := {file.partition(".")[0] for file in files}) - known.keys():
            rows, labels, codes, tokens, signs = (
                np.asarray(np.load(folder / f"{name}.{file}.npy", "r")) for file in (*_FILES, "signs")
            )
            known[name] = cls(rows, labels, codes, tokens, name, signs)
        return sorted((known[name] for name in names), key=lambda part: (-part.size, part.name))

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(getattr(self, file).nbytes for file in _FILES)

    def save(self, folder: Path) -> None:
        for file in _FILES:
            np.save(folder / f"{self.name}.{file}.npy", getattr(self, file))
        np.save(folder / f"{self.name}.signs.npy", self._signs())

    def keeping(self, lsns: NDArray[np.int64]) -> "Part":
        rows = np.flatnonzero(np.isin(self.lsns, lsns))
        return self._of_rows(rows, self.labels[np.isin(self.labels["lsn"], lsns)])

    def copy_for(self, entry: NoteEntry, labels: set[int], rows: NDArray[np.intp]) -> "Part":
        """These rows as those of another revision, which has the same text."""
        table = self.rows[rows]
        table["lsn"], table["at"] = entry.lsn, entry.at
        return Part(table, _label_table(entry, labels), self.codes[rows], self.tokens_of(rows), "")

    def without_tokens(self) -> "Part":
        rows = self.rows.copy()
        rows["tokens"] = 0
        return Part(rows, self.labels, self.codes, self.tokens[:0])

    def tokens_of(self, rows: NDArray[np.intp]) -> Signs:
        firsts = self._token_bounds[rows]
        return self.tokens.take(_runs(firsts, self._token_bounds[rows + 1] - firsts), axis=0)

    def vectors(self, rows: NDArray[np.intp]) -> Vectors:
        return np.asarray(self.codes[rows] * self._scales[rows, None], np.float32)

    def rows_of(self, lsns: NDArray[np.int64]) -> NDArray[np.intp]:
        first = np.searchsorted(self.lsns, lsns)
        return _runs(first, np.searchsorted(self.lsns, lsns, "right") - first)

    def passing(self, wanted: Filter) -> Mask:
        mask = np.ones(len(self.lsns), np.bool_)
        for any_of in wanted.required:
            mask &= self.labelled(any_of)
        if wanted.excluded:
            mask &= ~self.labelled(tuple(wanted.excluded))
        if wanted.timed:
            mask &= (self.rows["at"] >= wanted.query.since) & (self.rows["at"] <= wanted.query.until)
        return mask

    def sign_distances(self, probe: Probe) -> NDArray[np.uint16]:
        """For each row, in how many dimensions its sign differs from the probe's."""
        distances = np.zeros(len(self.lsns), np.uint16)
        for words, word in zip(self._signs(), probe.signs, strict=True):
            distances += np.bitwise_count(words ^ word)
        return distances

    def cosines(self, probe: Probe, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        import numkong  # it is absent where the model cannot be run

        if not len(rows):
            return np.empty(0, np.float32)
        few = len(rows) * 3 < len(self.codes)  # then copying them out beats going through all
        dots = np.asarray(
            numkong.cdist(probe.codes, self.codes[rows] if few else self.codes, "dot"), np.float32
        )[0]
        cosines: NDArray[np.float32] = dots * (self._scales[rows] if few else self._scales) * probe.scale
        return cosines if few else cosines[rows]

    def labelled(self, any_of: tuple[int, ...]) -> Mask:
        if any_of not in self._masks:
            if len(self._masks) >= _MASKS_MAX:
                self._masks.clear()
            holders = self.labels["lsn"][np.isin(self.labels["label"], np.array(any_of, np.uint64))]
            self._masks[any_of] = np.isin(self.lsns, holders)
        return self._masks[any_of]

    @cached_property
    def _token_bounds(self) -> NDArray[np.intp]:
        return np.concatenate([[0], np.cumsum(self.rows["tokens"], dtype=np.intp)])

    def _of_rows(self, rows: NDArray[np.intp], labels: Table) -> "Part":
        return Part(self.rows[rows], labels, self.codes[rows], self.tokens_of(rows))

    def _signs(self) -> NDArray[np.uint64]:
        if self.signs is None:
            self.signs = signs_of(self.codes)
        return self.signs


def _label_table(entry: NoteEntry, labels: set[int]) -> Table:
    return np.array([(entry.lsn, one) for one in labels], LABEL)
