"""The events of the race: what each server is loaded with, what it is sent, and the target."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from bench import corpus
from bench.peers import ATTICD, Load, Server

KEYS = 100_000
VALUE_BYTES = 256
CLIENT_COUNTS = (1, 4, 16, 50, 128)
SLOW_SYNC_MS = 2
_KEY = "key:__rand_int__"

Command = tuple[Any, ...]


@cache
def passages() -> list[str]:
    """Real English, each of exactly the value size."""
    text = " ".join(sentence for sentence in corpus.sentences(2000) if sentence.isascii())
    return [text[start : start + VALUE_BYTES] for start in range(0, len(text) - VALUE_BYTES, VALUE_BYTES)]


def send_all(server: Server, commands: Iterable[Command]) -> None:
    commands = iter(commands)
    while batch := list(itertools.islice(commands, 5000)):
        pipeline = server.client.pipeline(transaction=False)
        for command in batch:
            pipeline.execute_command(*command)
        pipeline.execute()


def _numbered(count: int) -> Iterator[tuple[str, str]]:
    return zip((f"{number:012d}" for number in range(count)), itertools.cycle(passages()))


def _load_keys(count: int) -> Callable[[Server], None]:
    return lambda server: send_all(
        server, (("SET", f"key:{number}", text) for number, text in _numbered(count))
    )


def _load_facts(server: Server) -> None:
    command = ("FACT", "SET") if server.name == ATTICD else ("SET",)
    send_all(server, ((*command, f"user/{number}", text) for number, text in _numbered(KEYS)))


_records: list[bytes] = []


def _load_timeline(server: Server) -> None:
    """atticd goes first, so that the others can hold the very records that it returns."""
    if server.name == ATTICD:
        send_all(server, (("NOTE", "ADD", "repo/shop", text, "SESSION", "s") for _, text in _numbered(1000)))
        _records[:] = server.client.execute_command("LATEST", "repo/shop", "COUNT", 1000)
    else:
        server.client.rpush("notes", *_records)


@dataclass(frozen=True)
class Event:
    name: str
    clients: int
    command: Command  # "{text}" stands for a passage, another one in each round
    peer_command: Command | None = None
    pipeline: int = 1
    keys: int = KEYS
    target: float | None = None
    prepare: Callable[[Server], None] | None = field(default=_load_keys(KEYS))
    beside: Load | None = None  # runs meanwhile
    against_disk: bool = False  # each round also times bare syncs

    @property
    def title(self) -> str:
        pipeline = f", pipeline {self.pipeline}" if self.pipeline > 1 else ""
        return f"{self.name}, {self.clients} client{'s' * (self.clients > 1)}{pipeline}"

    def load(self, server: Server, round_number: int) -> Load:
        command = self.command if server.name == ATTICD else self.peer_command or self.command
        text = passages()[round_number % len(passages())]
        return Load(
            [word.replace("{text}", text) for word in command], self.clients, self.pipeline, self.keys
        )


_SET, _GET = ("SET", _KEY, "{text}"), ("GET", _KEY)


def _few() -> list[Event]:
    return [Event("SET", 1, _SET), Event("SET", 16, _SET), Event("SET", 128, _SET), Event("GET", 50, _GET)]


def strings() -> list[Event]:
    set_targets, get_targets = {1: 1.3, 16: 1.5, 128: 1.15}, {1: 1.0, 50: 1.0}
    return [
        *(
            Event("SET", clients, _SET, target=set_targets.get(clients), against_disk=clients == 1)
            for clients in CLIENT_COUNTS
        ),
        Event("SET", 16, _SET, pipeline=16, target=1.2),
        *(Event("GET", clients, _GET, target=get_targets.get(clients)) for clients in CLIENT_COUNTS),
        Event("GET", 16, _GET, pipeline=16, target=0.85),
    ]


def memory() -> list[Event]:
    fact, text = "user/__rand_int__", "{text} __rand_int__"
    latest, lrange = ("LATEST", "repo/shop"), ("LRANGE", "notes", "0", "19")
    note_add, rpush = ("NOTE", "ADD", "repo/shop", text), ("RPUSH", "notes", text)
    return [
        Event("FACT GET vs GET", 50, ("FACT", "GET", fact), ("GET", fact), target=1.0, prepare=_load_facts),
        Event("LATEST vs LRANGE of 20", 50, latest, lrange, target=1.0, prepare=_load_timeline),
        Event("NOTE ADD vs RPUSH", 16, note_add, rpush, target=1.0, prepare=None),
    ]


def collections() -> list[Event]:
    member = "member:__rand_int__"
    # A member that is there already writes nothing, so these draw from a range too wide for repeats.
    return [
        Event(command[0], 16, command, keys=10**9, target=1.0, prepare=None)
        for command in (
            ("LPUSH", "list", "{text}"),
            ("HSET", "hash", member, "{text}"),
            ("SADD", "set", member),
            ("ZADD", "sorted", "__rand_int__", member),
        )
    ]


def _get_beside_set() -> Event:
    return Event("GET beside 16 SET clients", 16, _GET, beside=Load(("SET", _KEY, passages()[0]), 16))


def mixed() -> list[Event]:
    return [_get_beside_set()]


def ten_times_the_keys() -> list[Event]:
    prepare = _load_keys(10 * KEYS)
    return [
        Event(name, clients, command, pipeline=pipeline, keys=10 * KEYS, prepare=prepare)
        for name, clients, command, pipeline in (
            ("SET", 16, _SET, 1),
            ("GET", 50, _GET, 1),
            ("GET", 16, _GET, 16),
        )
    ]


def interpreted() -> list[Event]:
    return [*_few(), Event("GET", 16, _GET, pipeline=16)]


def slow_disk() -> list[Event]:
    return [*_few()[:3], _get_beside_set()]
