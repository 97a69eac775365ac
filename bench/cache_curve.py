"""The rate of LATEST as the records that are asked for outgrow the server's cache, up to ten times its size.

Requests are for spaces at random. The store is compacted, so each miss is a read from a compressed pack.
"""

import argparse
import random
from collections.abc import Iterator

import psutil

from atticd.engine import limits
from atticd.engine.base.sizes import MIB
from bench import events
from bench.peers import ATTICD, Server, running
from bench.race import median

NOTES_PER_SPACE = 20
TIMES_THE_CACHE = (0.5, 1, 1.1, 1.25, 1.5, 2, 5, 10)
ROUNDS = 3
_CACHED_RECORD_BYTES = events.RECORD_BYTES + limits.RECORD_CACHE_ENTRY_BYTES
SPACES_THAT_FIT = limits.RECORD_CACHE_BYTES_MAX // (NOTES_PER_SPACE * _CACHED_RECORD_BYTES)


def _writes(spaces: int, together: int) -> Iterator[events.Command]:
    """Each space gets its notes in runs of `together`, in a shuffled order."""
    draw, texts = random.Random(1), events.passages(events.NOTE_BYTES)
    runs = [*range(spaces)] * (NOTES_PER_SPACE // together)
    draw.shuffle(runs)
    for space in runs:
        for _ in range(together):
            yield "NOTE", "ADD", events.space_name(space), draw.choice(texts)


def _row(server: Server, times: float, seconds: float) -> str:
    loads = [events.LATEST.loads(server, 0)[0]._replace(keys=int(times * SPACES_THAT_FIT))]
    count = int(server.measure(loads, 3 * SPACES_THAT_FIT).rate * seconds)  # which also fills the cache
    timing = median(server.measure(loads, max(count, 1000)) for _ in range(ROUNDS))
    cells = f"{times}×", f"{loads[0].keys:,}", f"{timing.rate:,.0f}", f"{timing.cpu_us:.0f}"
    return f"| {' | '.join(cells)} | {psutil.Process(server.process.pid).memory_info().rss / MIB:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--together", type=int, choices=(1, 5, 20), default=1, help="notes of a space in a row"
    )
    parser.add_argument("--up-to", type=float, default=TIMES_THE_CACHE[-1], help="times the cache's size")
    parser.add_argument("--seconds", type=float, default=0.5, help="of each run")
    asked = parser.parse_args()
    with running(ATTICD, {"ATTICD_MODEL": "off"}) as server:
        events.send_all(server, _writes(int(asked.up_to * SPACES_THAT_FIT), asked.together))
        server.client.execute_command("COMPACT")
        server.finish_indexing()
        print(
            "| Records ÷ cache | Spaces | Requests a second | CPU µs | Server, MiB |\n|--:|--:|--:|--:|--:|"
        )
        for times in TIMES_THE_CACHE:
            if times <= asked.up_to:
                print(_row(server, times, asked.seconds), flush=True)


if __name__ == "__main__":
    main()
