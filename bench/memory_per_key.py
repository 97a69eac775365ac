"""Resident memory for each key, and for each member of a large collection, beside Redis's and Valkey's.

Each figure is the growth of a fresh server's own process, divided by the count. `estimate` is atticd's
`used_memory`, which `maxmemory` goes by.
"""

import argparse
from collections.abc import Callable

from bench.events import Command, passages, send_all
from bench.peers import ATTICD, PEERS, running


def _key(number: int) -> str:
    return f"key:{number:012d}"


def _text(number: int, size: int) -> str:
    return passages()[number % len(passages())][:size]


def _items(number: int) -> list[str]:
    return [_text(number + index, 16) for index in range(5)]


SHAPES: dict[str, Callable[[int], Command]] = {
    "String of 16 B": lambda n: ("SET", _key(n), _text(n, 16)),
    "String of 256 B": lambda n: ("SET", _key(n), _text(n, 256)),
    "String of 256 B, with an expiry": lambda n: ("SET", _key(n), _text(n, 256), "EX", 3600),
    "Hash of 5 fields of 16 B": lambda n: (
        "HSET",
        _key(n),
        *(word for index, item in enumerate(_items(n)) for word in (f"field{index}", item)),
    ),
    "List of 5 items of 16 B": lambda n: ("RPUSH", _key(n), *_items(n)),
    "Set of 5 members of 16 B": lambda n: ("SADD", _key(n), *_items(n)),
    "Sorted set of 5 members of 16 B": lambda n: (
        "ZADD",
        _key(n),
        *(word for pair in enumerate(_items(n)) for word in pair),
    ),
    "Item of 256 B in one list": lambda n: ("RPUSH", "list", _text(n, 256)),
    "Field of 256 B in one hash": lambda n: ("HSET", "hash", _key(n), _text(n, 256)),
    "Member of 16 B in one set": lambda n: ("SADD", "set", _key(n)),
    "Member of 16 B in one sorted set": lambda n: ("ZADD", "sorted", n, _key(n)),
    "Entry of 256 B in one stream": lambda n: ("XADD", "stream", "*", "text", _text(n, 256)),
}


def measure(name: str, shape: Callable[[int], Command], count: int) -> tuple[float, float]:
    """Resident bytes for each, and the server's own count of them."""
    with running(name) as server:

        def used() -> tuple[int, int]:
            return server.process.memory_info().rss, server.client.info("memory")["used_memory"]

        send_all(server, map(shape, range(count // 10)))  # so that buffers have their full size
        before = used()
        send_all(server, map(shape, range(count // 10, count // 10 + count)))
        after = used()
    return (after[0] - before[0]) / count, (after[1] - before[1]) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    count = parser.parse_args().count
    print(f"| Bytes for each | atticd | its estimate | {' | '.join(PEERS)} | atticd ÷ Redis |")
    print("|---|" + "--:|" * (3 + len(PEERS)))
    for title, shape in SHAPES.items():
        ours, estimate = measure(ATTICD, shape, count)
        theirs = [measure(name, shape, count)[0] for name in PEERS]
        cells = " | ".join(f"{size:,.0f}" for size in (ours, estimate, *theirs))
        print(f"| {title} | {cells} | {ours / theirs[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
