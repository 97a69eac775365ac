"""What a backlog of indexing and embedding costs one client's writes and searches."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from atticd.client import Client
from bench import corpus, embeddings, search_rig

ROUNDS = 9
WRITES = 1500
BACKLOG_NOTES = 30_000


def write_p99(client: Client, texts: list[str]) -> float:
    """Spaced out, as an agent's are, so that the indexer does get the cores in between."""
    seconds = []
    for text in texts:
        started = time.perf_counter()
        client.execute("NOTE", "ADD", "writes", text)
        seconds.append(time.perf_counter() - started)
        time.sleep(0.0005)
    return float(np.percentile(seconds, 99) * 1000)


def main() -> None:
    """Idle and loaded rounds take turns on one server. In an idle round the indexer is suspended."""
    embeddings.real_model()
    texts = list(corpus.sentences(WRITES))
    idle, loaded, spent = [], [], 0.0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "store")
        search_rig.write(folder, (("backlog", search_rig.note(t)) for t in corpus.pieces(BACKLOG_NOTES)))
        with search_rig.served(folder, True) as client:
            while not (process_id := int(client.info()["indexer_process_id"])):
                time.sleep(0.05)
            indexer = psutil.Process(process_id)
            before = sum(indexer.cpu_times()[:2])
            for _ in range(ROUNDS):
                indexer.suspend()
                try:
                    idle.append(write_p99(client, texts))
                finally:
                    indexer.resume()
                spent -= time.perf_counter()
                loaded.append(write_p99(client, texts))
                spent += time.perf_counter()
            busy = (sum(indexer.cpu_times()[:2]) - before) / spent
            print(f"in the loaded rounds the indexer used {busy:.0%} of a core")
            client.search("start", spaces=["writes"])
            _, searching = search_rig.timed(
                lambda query: client.search(query, spaces=["writes"]), texts[:300]
            )
            print(f"{int(client.info()['embed_pending']):,} notes were still to be embedded at the end")
    for name, rounds in (("write, idle", idle), ("write, backlog", loaded)):
        print(f"{name:16} p99 {statistics.median(rounds):6.2f} ms   rounds:", *(f"{r:.2f}" for r in rounds))
    print(f"{'search, backlog':16} p99 {searching:6.2f} ms")
    ratio = statistics.median(loaded) / statistics.median(idle)
    print(f"a backlog makes a write's p99 {ratio:.2f} times as long {search_rig.verdict(ratio <= 2, '2')}")


if __name__ == "__main__":
    main()
