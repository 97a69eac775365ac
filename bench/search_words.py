"""Word search over real text, over the socket, against SQLite's FTS5 in this process."""

import argparse
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from atticd.engine.search.words import analyser
from bench import corpus, embeddings, search_rig
from bench.search_rig import MIB, SPACE, timed, verdict

FTS5_QUERIES = 300  # it is too slow for more


def fts5(path: Path, count: int) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.execute("CREATE VIRTUAL TABLE IF NOT EXISTS notes USING fts5(text, tokenize='porter unicode61')")
    database.execute("CREATE TABLE IF NOT EXISTS size (bytes)")
    if not database.execute("SELECT 1 FROM size").fetchone():
        with database:
            database.executemany("INSERT INTO notes VALUES (?)", ((text,) for text in corpus.pieces(count)))
            database.execute("INSERT INTO notes(notes) VALUES ('optimize')")
            database.execute("INSERT INTO size SELECT sum(length(CAST(text AS BLOB))) FROM notes")
    return database


def fts5_query(sentence: str) -> str:
    """Any word, less the common ones that atticd also leaves out."""
    every = re.findall(r"\w+", sentence)
    telling = [word for word in every if not all(part.common for part in analyser.query_words(word))]
    return " OR ".join(f'"{word}"' for word in telling or every)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=corpus.PIECES)
    count = parser.parse_args().notes
    _, queries = embeddings.texts()
    folder = search_rig.kept_store(f"words-{count}", lambda: corpus.pieces(count))
    with (
        closing(fts5(folder.with_suffix(".db"), count)) as database,
        search_rig.served(folder, False) as client,
    ):
        search_rig.wait_for_index(client)
        (size,) = database.execute("SELECT bytes FROM size").fetchone()
        print(f"{int(client.info()['notes']):,} notes, {size / MIB:.0f} MiB")
        print(f"first query, which starts the search process: {timed(client.search, ['start'])[0]:.0f} ms")
        ours = timed(lambda query: client.execute("SEARCH", query, "IN", SPACE, "MODE", "words"), queries)
        select = "SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10"
        theirs = timed(
            lambda match: database.execute(select, (match,)).fetchall(),
            [fts5_query(query) for query in queries[:FTS5_QUERIES]],
        )
        print(f"atticd  p50 {ours[0]:7.2f} ms   p99 {ours[1]:7.2f} ms")
        print(f"FTS5    p50 {theirs[0]:7.2f} ms   p99 {theirs[1]:7.2f} ms")
        ratio = theirs[1] / ours[1]
        met = ours[1] <= 5 or ratio >= 100
        print(f"FTS5's p99 is {ratio:.0f} times atticd's {verdict(met, '100 times, or a p99 of 5 ms')}")
        print(search_rig.footprint(client, folder))


if __name__ == "__main__":
    main()
