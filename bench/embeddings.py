"""Many short notes with their real vectors, kept on disk because making them takes minutes.

`ATTICD_BENCH_CACHE` names the folder. Running this module fills it, and goes on where an earlier run stopped.
"""

import itertools
import json
import os
import pickle
import random
import time
from collections.abc import Iterator
from pathlib import Path

from atticd.engine.base import search_settings
from atticd.engine.base.search_settings import SearchSettings
from atticd.engine.search.vectors import model
from bench import corpus

NOTES = 500_000
QUERIES = 1000
_CHUNK_NOTES = 5000


def cache_folder() -> Path:
    folder = Path(os.environ.get("ATTICD_BENCH_CACHE") or Path(__file__).parents[1] / "build" / "bench")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def real_model() -> model.Model:
    settings = SearchSettings.from_environment()
    try:
        return model.Model(search_settings.locate(settings))
    except search_settings.NotFetched:
        search_settings.fetch()
        return model.Model(search_settings.locate(settings))


def texts() -> tuple[list[str], list[str]]:
    """Notes, and queries that are not among them. Lines of source make up for a lack of sentences."""
    path = cache_folder() / "short-notes.json"
    if not path.exists():
        found = list(corpus.sentences(NOTES + QUERIES))
        random.Random(1).shuffle(found)
        notes = dict.fromkeys(found[QUERIES:])
        for piece in itertools.takewhile(lambda _: len(notes) < NOTES, corpus.pieces(10 * NOTES, 60)):
            if len(piece := " ".join(piece.split())) >= 30:
                notes[piece[:160]] = None
        path.write_text(json.dumps([list(notes), found[:QUERIES]]))
    notes, queries = json.loads(path.read_text())
    return notes, queries


def embedded(embedder: model.Model, notes: list[str]) -> Iterator[model.Embedding]:
    for start in range(0, len(notes), _CHUNK_NOTES):
        path = cache_folder() / f"embeddings-{embedder.fingerprint}-{start}.pickle"
        if not path.exists():
            started, chunk = time.process_time(), notes[start : start + _CHUNK_NOTES]
            (partial := path.with_name("partial.pickle")).write_bytes(pickle.dumps(embedder.embed(chunk)))
            partial.replace(path)
            rate = len(chunk) / (time.process_time() - started)
            print(f"embedded {start + len(chunk):,} of {len(notes):,}, {rate:,.0f} a CPU-second", flush=True)
        yield from pickle.loads(path.read_bytes())


if __name__ == "__main__":
    for _ in embedded(real_model(), texts()[0]):
        pass
