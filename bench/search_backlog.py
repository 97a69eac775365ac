"""What a backlog of indexing and embedding costs one client's writes and searches."""

import statistics
import time

from atticd.client import Client
from bench import corpus, search_rig

ROUNDS = 5
WRITES = 3000
BACKLOG_NOTES = 12_000


def write_p99(client: Client, texts: list[str]) -> float:
    """Spaced out, as an agent's are, so that the indexer does get the cores in between."""
    seconds = []
    for text in texts:
        started = time.perf_counter()
        client.execute("NOTE", "ADD", "writes", text)
        seconds.append(time.perf_counter() - started)
        time.sleep(0.0005)
    return statistics.quantiles(seconds, n=100)[98] * 1000


def main() -> None:
    texts = list(corpus.sentences(WRITES))
    pieces = list(corpus.pieces(BACKLOG_NOTES))
    idle, loaded, searches = [], [], []
    for _ in range(ROUNDS):
        # Indexing starts a second after a write, so each idle run is cut into bursts on fresh servers.
        with search_rig.served(model=True) as (client, _):
            idle.append(write_p99(client, texts[:1000]))
            search_rig.add(client, ({"space": "backlog", "text": text} for text in pieces))
            time.sleep(1)
            loaded.append(write_p99(client, texts))
            client.search("start")
            searches.append(
                search_rig.timed(lambda query: client.search(query, spaces=["writes"]), texts[:100])[1]
            )
            assert int(client.info()["embed_pending"]) > BACKLOG_NOTES / 2, "the backlog ran out"
    for name, rounds in (("write, idle", idle), ("write, backlog", loaded), ("search, backlog", searches)):
        print(
            f"{name:16} p99 {statistics.median(rounds):6.2f} ms   rounds: {' '.join(f'{r:.2f}' for r in rounds)}"
        )
    print(
        f"a backlog makes a write's p99 {statistics.median(loaded) / statistics.median(idle):.2f} times as long"
    )


if __name__ == "__main__":
    main()
