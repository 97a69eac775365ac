"""The word index on disk, through tantivy. It holds terms and labels by LSN, and no text."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from heapq import nlargest
from itertools import repeat
from pathlib import Path
from typing import Any

import tantivy
from msgspec import json
from tantivy import Occur
from tantivy import Query as Clause

from atticd.engine import limits
from atticd.engine.base.files import replace_file
from atticd.engine.memory.entries import NoteEntry
from atticd.engine.memory.records import Fact, Note
from atticd.engine.search.query import Filter, label, labels_of, searched_text
from atticd.engine.search.words import analyser

MAKER = f"words {analyser.VERSION}"  # an index that another tantivy cannot open counts as broken
MOVED_FOR_A_MERGE = 7
_META = "meta.json"

Indexed = tuple[NoteEntry, Note | Fact]


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_unsigned_field("label", indexed=True)
    builder.add_unsigned_field("lsn", indexed=True, fast=True)
    builder.add_unsigned_field("at", fast=True)
    return builder.build()


_SCHEMA = _schema()


class BrokenIndex(Exception):
    """The index cannot be used, and is to be made again."""


@contextmanager
def _guarded() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # tantivy reports through ValueError, or a panic whose class is no Exception and cannot be imported.
        if isinstance(error, ValueError | FileNotFoundError) or type(error).__name__ == "PanicException":
            raise BrokenIndex(type(error).__name__) from error
        raise


def rarity(holders: int, total: int) -> float:
    """BM25's inverse document frequency, as tantivy computes it."""
    return math.log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))


class WordIndex:
    """One state of the index, for reading."""

    def __init__(self, folder: Path) -> None:
        with _guarded():
            index = tantivy.Index.open(str(folder))
            index.config_reader("manual")  # the default polls the folder for ever
            self._searcher = index.searcher()
            self._segments = _segments(folder)
        self.size = sum(segment["max_doc"] for segment in self._segments)  # deleted ones too

    def holders(self, term: str, space_ids: Iterable[str] | None = None) -> int:
        with _guarded():
            if space_ids is None:
                return self._searcher.doc_freq("terms", term)
            spaces = _any([_label(label("space", space_id)) for space_id in space_ids])
            found: Any = self._searcher.search(_all([_term(term), spaces]), 1)
            return int(found.count)

    def commonest_starting(self, start: str, wanted: Filter | None, limit: int) -> list[str]:
        """The terms with this start that most of the wanted records hold."""
        with _guarded():
            among = _filtered(Clause.all_query(), wanted) if wanted and wanted.required else None
            return [term for term, _ in self._searcher.terms_with_prefix("terms", start, among, limit)]

    def best(
        self, weights: Mapping[str, float], wanted: Filter | None, limit: int
    ) -> list[tuple[float, int]]:
        """Score and LSN of those with any term, by BM25 with `weights` in place of each term's rarity."""
        with _guarded():
            scored = [
                Clause.boost_query(_term(term), weight / rarity(holders, self.size))
                for term, weight in weights.items()
                if (holders := self._searcher.doc_freq("terms", term))
            ]
            clause = _any(scored) if wanted is None else _filtered(_any(scored), wanted)
            return self._with_lsns(self._searcher.search(clause, limit, count=False).hits)

    def newest(self, needed: Sequence[analyser.Word], wanted: Filter, limit: int) -> list[tuple[float, int]]:
        """Time and LSN of those with every word."""
        clauses = [
            _any([_all([_term(part) for part in word.parts]), *([_term(word.whole)] if word.whole else [])])
            for word in needed
        ]
        with _guarded():
            clause = _filtered(_all(clauses) if clauses else Clause.all_query(), wanted)
            return self._with_lsns(
                self._searcher.search(clause, limit, count=False, order_by_field="at").hits
            )

    def sums(self, weights: Mapping[str, float], lsns: Sequence[int]) -> list[tuple[float, int]]:
        """For each of these records that has any of the terms, the summed weight of those it has."""
        with _guarded():
            held = _any([Clause.const_score_query(_term(term), weight) for term, weight in weights.items()])
            among = Clause.const_score_query(Clause.term_set_query(_SCHEMA, "lsn", lsns), 0.0)
            return self._with_lsns(self._searcher.search(_all([held, among]), len(lsns), count=False).hits)

    def lsns(self) -> list[int]:
        """Gives the LSNs of all records that are not deleted."""
        with _guarded():
            hits = self._searcher.search(Clause.all_query(), max(self.size, 1), count=False).hits
            return [lsn for _, lsn in self._with_lsns(hits)]

    def segments_with_deleted(self) -> list[str]:
        return [segment["segment_id"] for segment in self._segments if segment["deletes"]]

    def lsns_in(self, segment_id: str) -> list[int]:
        """Gives the LSNs of all the segment's records, the deleted ones too."""
        number = [segment["segment_id"] for segment in self._segments].index(segment_id)
        places = map(tantivy.DocAddress, repeat(number), range(self._segments[number]["max_doc"]))
        with _guarded():
            lsns: list[Any] = self._searcher.fast_field_values("lsn", [*places])
        return lsns

    def _with_lsns(self, hits: list[tuple[Any, tantivy.DocAddress]]) -> list[tuple[float, int]]:
        lsns: list[Any] = self._searcher.fast_field_values("lsn", [address for _, address in hits])
        return [(hit[0], lsn) for hit, lsn in zip(hits, lsns, strict=True)]


def change(folder: Path, removed: Sequence[int], added: Iterable[Indexed]) -> list[int]:
    """Makes one commit in a draft folder. Returns the length in terms of each record added."""
    with _guarded():
        with _writer(folder, removed) as writer:
            lengths = [_add(writer, *each) for each in added]
        _remove_unlisted(folder)
    return lengths


def due_for_merging(folder: Path) -> list[str]:
    """Gives the small segments, once they add up to a large one.

    Left to itself, tantivy would wait for eight. Forgetting one record takes as long as writing its segment again.
    """
    ids = [segment["segment_id"] for segment in _segments(folder)]
    sizes = {id: sum(path.stat().st_size for path in folder.glob(id.replace("-", "") + ".*")) for id in ids}
    small = (id for id in ids if sizes[id] < limits.INDEX_SEGMENT_BYTES * 2 // 3)
    chosen = nlargest(MOVED_FOR_A_MERGE, small, key=sizes.__getitem__)
    return chosen if sum(sizes[id] for id in chosen) >= limits.INDEX_SEGMENT_BYTES else []


def merge(folder: Path, segment_ids: Sequence[str], moved: Sequence[int], records: Iterable[Indexed]) -> None:
    """Replaces up to seven segments of a draft with one that has no trace of their deleted records.

    That is twenty times as fast as indexing the rest again, but tantivy's Python API cannot ask for it. It merges
    by itself once it sees eight segments of like size. So it is shown these alone, and `MOVED_FOR_A_MERGE` records
    of each, or all that it has, are moved to as many new segments as make eight.
    """
    with _guarded():
        segments = _segments(folder)
        others = [each for each in segments if each["segment_id"] not in segment_ids]
        (folder / ".managed.json").unlink(missing_ok=True)  # else tantivy would delete the others' files
        _list_segments(folder, [each for each in segments if each not in others])
        with _writer(folder, moved) as writer:
            writer.commit()  # a segment that is left empty goes now, and so does not count
            for each in records:
                _add(writer, *each)
                if len(_segments(folder)) < MOVED_FOR_A_MERGE:
                    writer.commit()
        segments = _segments(folder)
        if unmerged := [each for each in segments if each["deletes"]]:
            for segment in unmerged:  # this count makes it small, and the merge itself goes by its files
                segment["deletes"]["num_deleted_docs"] = segment["max_doc"] - 1
            _list_segments(folder, segments)
            with _writer(folder, ()):
                pass
        if any(each["deletes"] for each in _segments(folder)):
            raise BrokenIndex
        _list_segments(folder, others + _segments(folder))
        _remove_unlisted(folder)


@contextmanager
def _writer(folder: Path, removed: Sequence[int]) -> Iterator[tantivy.IndexWriter]:
    """Deletes those records first. At the end it commits, and waits for any merge."""
    index = tantivy.Index(_SCHEMA, str(folder))
    index.config_reader("manual")
    writer = index.writer(limits.INDEX_HEAP_BYTES, 1)
    if removed:
        writer.delete_documents_by_query(Clause.term_set_query(_SCHEMA, "lsn", removed))
    yield writer
    writer.commit()
    writer.wait_merging_threads()


def _add(writer: tantivy.IndexWriter, entry: NoteEntry, record: Note | Fact) -> int:
    terms = analyser.terms(searched_text(record))
    document = tantivy.Document()
    document.add_text("terms", terms)
    document.add_unsigned("lsn", entry.lsn)
    document.add_unsigned("at", entry.at)
    for one in labels_of(entry, record):
        document.add_unsigned("label", one)
    writer.add_document(document)
    return analyser.length(terms)


def _segments(folder: Path) -> list[dict[str, Any]]:
    segments: list[dict[str, Any]] = json.decode((folder / _META).read_bytes())["segments"]
    return segments


def _list_segments(folder: Path, segments: list[dict[str, Any]]) -> None:
    meta = json.decode((folder / _META).read_bytes())
    replace_file(folder / _META, json.encode({**meta, "segments": segments}))


def _remove_unlisted(folder: Path) -> None:
    """Our own check of what is left, since erasure depends on it."""
    kept = {"meta", "", *(segment["segment_id"].replace("-", "") for segment in _segments(folder))}
    for path in folder.iterdir():
        if path.name.partition(".")[0] not in kept:
            path.unlink()


def _term(term: str) -> Clause:
    return Clause.term_query(_SCHEMA, "terms", term, "freq")


def _label(one: int) -> Clause:
    return Clause.term_query(_SCHEMA, "label", one, "basic")


def _any(clauses: list[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Should, clause) for clause in clauses])


def _all(clauses: list[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Must, clause) for clause in clauses])


def _filtered(clause: Clause, wanted: Filter) -> Clause:
    required = [_any([_label(one) for one in any_of]) for any_of in wanted.required]
    if wanted.timed:
        since, until = wanted.query.since, wanted.query.until
        required.append(Clause.range_query(_SCHEMA, "at", tantivy.FieldType.Unsigned, since, until))
    return Clause.boolean_query(
        [
            (Occur.Must, clause),
            *((Occur.Must, Clause.const_score_query(one, 0.0)) for one in required),
            *((Occur.MustNot, _label(one)) for one in wanted.excluded),
        ]
    )
