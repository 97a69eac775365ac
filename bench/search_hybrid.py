"""Hybrid search over many short notes, with the query's embedding, over the socket."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from atticd.client import Client
from atticd.engine.disk import Disk
from atticd.engine.follower import Follower
from atticd.engine.search.indexing.indexer import Indexer
from atticd.engine.search.vectors.model import Embedding, Model, Vectors
from bench import embeddings, search_rig
from bench.search_rig import SPACE, timed, verdict

RECALL_QUERIES = 200


def add_vectors(folder: Path, known: Mapping[str, Embedding]) -> None:
    """Runs the real indexer, but hands it the model's vectors from the cache where it has them."""
    embed = Model.embed

    def cached(embedder: Model, texts: Sequence[str]) -> list[Embedding]:
        return [known.get(text) or embed(embedder, [text])[0] for text in texts]

    with (
        closing(Follower(Disk(folder))) as follower,
        closing(Indexer(follower)) as indexer,
        patch.object(Model, "embed", cached),
    ):
        indexer.catch_up()


def recall(client: Client, embedder: Model, notes: list[str], vectors: Vectors, queries: list[str]) -> float:
    """The share of the ten nearest, by a floating-point scan of the model's own vectors, that the server gives."""
    asked = np.array([query.vector for query in embedder.embed(queries)])
    shares = []
    for query, cosines in zip(queries, asked @ vectors.T, strict=True):
        nearest = {notes[row] for row in np.argpartition(cosines, -10)[-10:]}
        shares.append(len(nearest & {hit["text"] for hit in client.search(query, mode="meaning")}) / 10)
    return float(np.mean(shares))


def main() -> None:
    notes, queries = embeddings.texts()
    embedder = embeddings.real_model()
    known = dict(zip(notes, embeddings.embedded(embedder, notes), strict=True))
    vectors = np.array([one.vector for one in known.values()])
    folder = search_rig.kept_store("hybrid", lambda: notes)
    add_vectors(folder, known)
    del known  # the garbage collector would go through it while queries are timed
    with search_rig.served(folder, True) as client:
        search_rig.wait_for_index(client)
        print(
            f"{int(client.info()['notes']):,} notes of {np.mean([*map(len, notes)]):.0f} characters on average"
        )
        print(f"first query, which starts the search process: {timed(client.search, ['start'])[0]:.0f} ms")
        for mode in ("words", "meaning", "hybrid"):
            p50, p99 = timed(
                lambda query, mode=mode: client.execute("SEARCH", query, "IN", SPACE, "MODE", mode), queries
            )
            print(
                f"{mode:8} p50 {p50:5.1f} ms   p99 {p99:5.1f} ms",
                verdict(p99 <= 30, "30 ms") * (mode == "hybrid"),
            )
        print(search_rig.footprint(client, folder))
        share = recall(client, embedder, notes, vectors, queries[:RECALL_QUERIES])
        print(f"share of exact search's top 10: {share:.3f} {verdict(share >= 0.95, '0.95')}")


if __name__ == "__main__":
    main()
