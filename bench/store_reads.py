"""Embedded reads against Python's sqlite3, on the same records, both giving the same dicts.

SQLite has the right indexes, WAL (as it needs for a writer in another process), and room to cache the whole file.
"""

import random
import sqlite3
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import atticd

ROUNDS = 9

_SCHEMA = """
PRAGMA journal_mode=WAL;
CREATE TABLE facts (key TEXT PRIMARY KEY, id, space, text, rev, at, version) WITHOUT ROWID;
CREATE TABLE notes (id UNIQUE, space, rev, at, kind, state, importance, session, version, text);
CREATE INDEX timeline ON notes (space, at);
"""
_FACT = "SELECT id, space, text, rev, at, key, version FROM facts WHERE key = ?"
_LATEST = (
    "SELECT id, space, text, rev, at, kind, state, importance, session, version FROM notes "
    "WHERE space = ? ORDER BY at DESC, rowid DESC LIMIT 20"
)


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.executescript("PRAGMA cache_size=-1048576; PRAGMA mmap_size=2000000000")
        self._execute = self._db.cursor().execute
        self.close = self._db.close

    def fact_get(self, key: str) -> dict[str, Any]:
        id, space, text, rev, at, key, version = self._execute(_FACT, (key,)).fetchone()
        return {
            "id": id, "type": "fact", "space": space, "text": text, "rev": rev, "at": at, "key": key,
            "version": version,
        }  # fmt: skip

    def latest(self, space: str) -> list[dict[str, Any]]:
        return [
            {
                "id": id, "type": "note", "space": space, "text": text, "rev": rev, "at": at, "kind": kind,
                "state": state, "importance": importance, "session": session, "version": version,
            }
            for id, space, text, rev, at, kind, state, importance, session, version
            in self._execute(_LATEST, (space,))
        ]  # fmt: skip


def _copy(memory: atticd.Memory, path: Path) -> None:
    statements = {
        "fact": "INSERT INTO facts VALUES (:key, :id, :space, :text, :rev, :at, :version)",
        "note": "INSERT OR REPLACE INTO notes "
        "VALUES (:id, :space, :rev, :at, :kind, :state, :importance, :session, :version, :text)",
    }
    with closing(sqlite3.connect(path)) as db:
        db.executescript(_SCHEMA)
        cursor, before = 0, -1
        while cursor != before:
            before, (cursor, page) = cursor, memory.changes(cursor)
            for record in page:
                if record["type"] in statements:
                    db.execute(statements[record["type"]], {"session": None} | record)
        db.commit()


def _microseconds(read: Callable[[str], object], names: list[str]) -> float:
    started = time.perf_counter()
    for name in names:
        read(name)
    return (time.perf_counter() - started) / len(names) * 1e6


def race(folder: Path) -> dict[str, float]:
    """The sides take turns, and each figure is the median of the rounds. A first read finds no cache of ours."""
    path, figures = folder.with_suffix(".sqlite"), {}
    with atticd.open(folder) as memory:
        _copy(memory, path)
        keys = [rule["key"] for rule in memory.fact_list()]
        spaces = [space["name"] for space in memory.spaces() if space["facts"]]
    with atticd.open(folder) as memory, closing(Sqlite(path)) as sqlite:
        figures["embedded open, s"] = _microseconds(memory.fact_get, ["none"]) / 1e6
        for name, method, names, repeats in (
            ("fact get", "fact_get", keys, 2),
            ("latest 20", "latest", spaces, 5),
        ):
            ours, theirs = getattr(memory, method), getattr(sqlite, method)
            random.Random(1).shuffle(names)
            figures[f"{name}, first read, us"] = _microseconds(ours, names)
            figures[f"{name}, first read, sqlite3, us"] = _microseconds(theirs, names)
            for one in names:
                assert _filled(ours(one)) == theirs(one), f"the two differ on {one}"
            rounds = [
                [_microseconds(read, names * repeats) for read in (ours, theirs)] for _ in range(ROUNDS)
            ]
            figures[f"{name}, us"] = statistics.median(pair[0] for pair in rounds)
            figures[f"{name}, sqlite3, us"] = statistics.median(pair[1] for pair in rounds)
            figures[f"{name}, times sqlite3's speed"] = statistics.median(b / a for a, b in rounds)
    path.unlink()
    return figures


def _filled(found: Any) -> Any:
    """A note that belongs to no chat has no such field, where SQLite has NULL. Nor does SQLite mark redaction."""
    if not isinstance(found, list):
        return {name: value for name, value in found.items() if name != "redacted"}
    return [{"session": None} | _filled(note) for note in found]
