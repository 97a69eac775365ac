"""Hybrid search over many short notes, with the query's embedding, over the socket."""

import argparse
import itertools
import json
import random
from contextlib import closing
from pathlib import Path

import numpy as np

from atticd.client import Client
from atticd.engine.disk import Disk
from atticd.engine.follower import Follower
from atticd.engine.search import model
from atticd.engine.search.query import Query
from atticd.engine.search.searcher import Searcher
from bench import corpus, search_rig

SPACE = "bench"
QUERIES = 1000
RECALL_QUERIES = 100


def texts(count: int) -> tuple[list[str], list[str]]:
    """Notes, and queries that are not among them. Lines of source make up for a lack of sentences."""
    found = list(corpus.sentences(count + QUERIES))
    random.Random(1).shuffle(found)
    notes = itertools.chain(found[QUERIES:], corpus.pieces(count, 100))
    return list(itertools.islice(notes, count)), found[:QUERIES]


def recall(client: Client, folder: Path, queries: list[str]) -> float:
    """The share of the ten nearest, by a plain floating-point scan of every vector, that the server returns."""
    with closing(Follower(Disk(folder))) as follower:
        searcher = Searcher(follower)
        wanted = searcher.filter(Query(""))
        assert wanted
        vectors = model.Model(model.locate(searcher.settings)).embed(queries)
        parts = searcher.meaning.parts(wanted)
        cosines = np.hstack([vectors @ part.vectors(np.arange(len(part.lsns))).T for part in parts])
        lsns = np.concatenate([part.lsns for part in parts])
        shares = []
        for query, row in zip(queries, cosines, strict=True):
            nearest = {
                searcher.live.entries[lsn].id for lsn in lsns[np.argpartition(row, -10)[-10:]].tolist()
            }
            shares.append(len(nearest & {hit["id"] for hit in client.search(query, mode="meaning")}) / 10)
    return float(np.mean(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=500_000)
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps the store, so that it is embedded once"
    )
    options = parser.parse_args()
    with search_rig.served(model=True, kept=options.keep) as (client, folder):
        if client.setting_get(SPACE, "queries 0") is None:
            notes, queries = texts(options.notes)
            search_rig.add(client, ({"space": SPACE, "text": text} for text in notes))
            for start in range(0, len(queries), 100):
                client.setting_set(SPACE, f"queries {start}", json.dumps(queries[start : start + 100]))
        pages = (client.setting_get(SPACE, f"queries {start}") or "[]" for start in range(0, QUERIES, 100))
        queries = [query for page in pages for query in json.loads(page)]
        print(f"{int(client.info()['notes']):,} notes; {search_rig.wait_for_index(client)}")
        print(
            f"first query, which starts the search process: {search_rig.timed(client.search, ['start'])[0]:.0f} ms"
        )
        for mode in ("hybrid", "meaning", "words"):
            p50, p99 = search_rig.timed(
                lambda query, mode=mode: client.execute("SEARCH", query, "IN", SPACE, "MODE", mode), queries
            )
            print(f"{mode:8} p50 {p50:5.1f} ms   p99 {p99:5.1f} ms")
        print(search_rig.footprint(client, folder))
        print(f"share of exact search's top 10: {recall(client, folder, queries[:RECALL_QUERIES]):.3f}")


if __name__ == "__main__":
    main()
