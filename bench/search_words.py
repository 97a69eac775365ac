"""Word search over real text, over the socket, against SQLite's FTS5 in this process."""

import argparse
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from atticd.engine.search import words
from bench import corpus, search_rig

SPACE = "bench"
QUERIES = 2000
FTS5_QUERIES = 300  # it is too slow for more


def fts5(path: Path, count: int) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.execute("CREATE VIRTUAL TABLE IF NOT EXISTS notes USING fts5(text, tokenize='porter unicode61')")
    if not database.execute("SELECT 1 FROM notes LIMIT 1").fetchone():
        with database:
            database.executemany("INSERT INTO notes VALUES (?)", ((text,) for text in corpus.pieces(count)))
            database.execute("INSERT INTO notes(notes) VALUES ('optimize')")
    return database


def fts5_query(sentence: str) -> str:
    """Any word, less the common ones that atticd also leaves out."""
    every = re.findall(r"\w+", sentence)
    telling = [word for word in every if not all(part.common for part in words.query_words(word))]
    return " OR ".join(f'"{word}"' for word in telling or every)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=corpus.PIECES)
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps the stores, so that they are built once"
    )
    options = parser.parse_args()
    queries = random.Random(1).sample(list(corpus.sentences(50 * QUERIES)), QUERIES)
    with search_rig.served(model=False, kept=options.keep and options.keep / "store") as (client, folder):
        if not int(client.info()["notes"]):
            search_rig.add(client, ({"space": SPACE, "text": text} for text in corpus.pieces(options.notes)))
            client.compact()
        print(f"{int(client.info()['notes']):,} notes; {search_rig.wait_for_index(client)}")
        print(
            f"first query, which starts the search process: {search_rig.timed(client.search, ['start'])[0]:.0f} ms"
        )
        with closing(fts5(folder.with_name("fts5.db"), options.notes)) as database:
            ours = search_rig.timed(
                lambda query: client.execute("SEARCH", query, "IN", SPACE, "MODE", "words"), queries
            )
            select = "SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10"
            theirs = search_rig.timed(
                lambda match: database.execute(select, (match,)).fetchall(),
                map(fts5_query, queries[:FTS5_QUERIES]),
            )
        for name, (p50, p99) in (("atticd", ours), ("FTS5", theirs)):
            print(f"{name:7} p50 {p50:7.2f} ms   p99 {p99:7.2f} ms")
        print(
            f"FTS5 takes {theirs[0] / ours[0]:.0f} times as long at p50, and {theirs[1] / ours[1]:.0f} at p99"
        )
        print(search_rig.footprint(client, folder))


if __name__ == "__main__":
    main()
