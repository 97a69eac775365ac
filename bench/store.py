"""A store for years: restart, memory, size, writes during compaction and embedded reads, at two sizes."""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import psutil

from atticd.client import Client, NotRunning
from atticd.engine.base import limits
from atticd.engine.base.search_settings import MODEL_OFF, SearchSettings
from atticd.engine.base.sizes import MIB
from atticd.engine.disk import Disk
from atticd.engine.follower import Follower
from atticd.engine.search.indexing.indexer import Indexer
from bench import corpus, store_reads
from bench.peers import scratch_folder

MIB = MIB
SPACES = 100
CHAT_NOTES = 40
NOTES_PER_RULE = 40
LAST_SHARE = 0.24  # of 200,000 notes, that is just short of what makes a compaction due
IDLE_WRITES = 1500
RESTARTS = 3

Figures = dict[str, float]
TARGETS = {
    "first reply after a clean stop, s": "<= 1",
    "first reply after kill -9, s": "<= 2",
    "server memory, peak, MiB": "<= 220",
    "segments after compaction, % of the text": "<= 38",
    "write p99 during compaction, times idle": "<= 3",
    "fact get, times sqlite3's speed": ">= 1",
    "latest 20, times sqlite3's speed": ">= 1",
}


class Served:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.client = Client(folder, start=False)
        self.peak_mib = 0.0
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, model: bool = False) -> float:
        """The seconds from the program's launch to its first reply."""
        command = [sys.executable, "-P", "-m", "atticd", "serve", "--dir", str(self.folder), "--port", "0"]
        environment = os.environ if model else os.environ | {"ATTICD_MODEL": "off"}
        started = time.perf_counter()
        self._process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(NotRunning):
                self.client.latest(space_of(0))
                return time.perf_counter() - started
            time.sleep(0.003)
        raise SystemExit(f"the server did not start on {self.folder}")

    def end(self, kill: bool = False) -> None:
        if self._process and self._process.poll() is None:
            self.peak_mib = max(self.peak_mib, peak_mib(self._process.pid))
            self._process.kill() if kill else self._process.terminate()
            while self._process.poll() is None:  # a clean stop writes a checkpoint, which counts too
                with suppress(OSError, IndexError, psutil.Error):
                    self.peak_mib = max(self.peak_mib, peak_mib(self._process.pid))
                time.sleep(0.002)

    def restarts(self, kill: bool) -> float:
        seconds = []
        for _ in range(RESTARTS):
            self.end(kill)
            seconds.append(self.start())
        return statistics.median(seconds)

    def wait_for_index(self) -> None:
        while int((info := self.client.info())["index_pending"]):
            if info["index_error"]:
                raise SystemExit(info["index_error"])
            time.sleep(0.2)


def peak_mib(process_id: int | str) -> float:
    """The most that was ever resident, shared libraries included. Off Linux, what is resident now."""
    if sys.platform != "linux":
        return psutil.Process(int(process_id)).memory_info().rss / MIB
    return int(Path(f"/proc/{process_id}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def space_of(number: int) -> str:
    return f"repo/project-{number // CHAT_NOTES % SPACES}"


def add(client: Client, pieces: list[tuple[int, str]]) -> None:
    for start in range(0, len(pieces), 500):
        commands = [
            ("NOTE", "ADD", space_of(n), text, "KIND", "turn", "SESSION", f"chat-{n // CHAT_NOTES}")
            for n, text in pieces[start : start + 500]
        ]
        if refused := [reply for reply in client.pipeline(commands) if not isinstance(reply, bytes)]:
            raise SystemExit(refused[0])


def writes(client: Client, more: Callable[[int], bool]) -> list[float]:
    """One at a time and spaced out, as an agent's are."""
    seconds: list[float] = []
    while more(len(seconds)):
        started = time.perf_counter()
        client.execute("NOTE", "ADD", "writes", f"The build took {len(seconds)} seconds.")
        seconds.append(time.perf_counter() - started)
        time.sleep(0.0005)
    return seconds


def writes_around_compaction(client: Client) -> tuple[list[float], list[float]]:
    idle = writes(client, lambda done: done < IDLE_WRITES)
    assert client.info()["compacting"] == "0", "a compaction began by itself"
    compaction = threading.Thread(target=client.compact)
    compaction.start()
    return idle, writes(client, lambda done: compaction.is_alive())


def p99_ms(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=100)[98] * 1000


def timed_verb(*arguments: object) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-P", "-m", "atticd", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def prepare(folder: Path, notes: int) -> None:
    """A compacted and indexed store with all but the last of the notes."""
    server = Served(folder.with_suffix(".partial"))
    shutil.rmtree(server.folder, ignore_errors=True)
    try:
        server.start()
        rules = enumerate(corpus.sentences(notes // NOTES_PER_RULE))
        server.client.pipeline([("FACT", "SET", f"repo/project-{n % SPACES}/rule-{n}", t) for n, t in rules])
        add(server.client, [*enumerate(corpus.pieces(notes - int(notes * LAST_SHARE)))])
        server.client.compact()
    finally:
        server.end()
    words_only = SearchSettings(MODEL_OFF)
    with (
        closing(Follower(Disk(server.folder))) as follower,
        closing(Indexer(follower, words_only)) as indexer,
    ):
        indexer.catch_up()
    server.folder.rename(folder)


def grow(server: Served, notes: int) -> Figures:
    """Adds the last notes, restarts with all of them in the log, and compacts while one client writes."""
    client, pieces = server.client, [*enumerate(corpus.pieces(notes))]
    if len(pieces) < notes:
        raise SystemExit(f"this machine has text for {len(pieces):,} notes; ATTICD_CORPUS names more folders")
    text_bytes = sum(len(text.encode()) for _, text in pieces)
    add(client, pieces[-int(notes * LAST_SHARE) :])
    del pieces
    figures = {"first reply after kill -9, s": server.restarts(kill=True)}
    figures["first reply after a clean stop, s"] = server.restarts(kill=False)
    server.wait_for_index()
    idle, compacting = writes_around_compaction(client)
    client.compact()
    server.wait_for_index()
    return figures | {
        "text, MiB": text_bytes / MIB,
        "segments after compaction, % of the text": 100 * int(client.info()["segment_bytes"]) / text_bytes,
        "write p99, idle, ms": p99_ms(idle),
        "write p99, during compaction, ms": p99_ms(compacting),
        "write p99 during compaction, times idle": p99_ms(compacting) / p99_ms(idle),
    }


def use(server: Served) -> Figures:
    """Fills the server's cache and its table of duplicates, then has the model loaded."""
    client, figures = server.client, {}
    for space in client.spaces():
        client.latest(space["name"], count=200)
        client.note_add(space["name"], "Saving a note looks for its duplicate.", unique=True)
    server.end()
    server.start(model=True)
    while (info := client.info())["model"] in ("waiting", "downloading"):
        time.sleep(0.2)
    client.search("how is a file opened?")
    if info["model"] == "ready":
        for name in ("indexer", "searcher"):
            figures[f"{name} with the model, peak, MiB"] = peak_mib(client.info()[f"{name}_process_id"])
    server.end()
    server.start()
    return figures


def upkeep(server: Served) -> Figures:
    store, copy = server.folder, server.folder.with_name("backup")
    figures = {
        "verify, s": timed_verb("verify", "--dir", store),
        "backup, s": timed_verb("backup", copy, "--dir", store),
        "look for text to forget, s": timed_verb("forget", "--matching", "zq", "--dry-run", "--dir", store),
    }
    shutil.rmtree(copy)
    note = random.Random(1).choice(server.client.latest(space_of(0), count=limits.RECORDS_PER_REPLY_MAX))
    return figures | {"forget one note, s": timed_verb("forget", "note", note["id"], "--yes", "--dir", store)}


def measure(prepared: Path, notes: int) -> Figures:
    with scratch_folder() as scratch:
        server = Served(shutil.copytree(prepared, scratch / "store"))
        os.sync()
        try:
            server.start()
            figures = grow(server, notes) | use(server) | store_reads.race(server.folder) | upkeep(server)
        finally:
            server.end()
    return figures | {"server memory, peak, MiB": server.peak_mib}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, nargs="+", default=[corpus.PIECES // 10, corpus.PIECES])
    parser.add_argument(
        "--keep", type=Path, help="a folder for the prepared stores, which a later run reuses"
    )
    options, columns = parser.parse_args(), []
    with scratch_folder() as scratch:
        for notes in options.notes:
            prepared = (options.keep or scratch).absolute() / f"store-{notes}"
            if not prepared.exists():
                prepare(prepared, notes)
            columns.append(measure(prepared, notes))
    print(f"{'notes':48}" + "".join(f"{notes:>10,}" for notes in options.notes) + "   target")
    for name in sorted(columns[-1], key=lambda name: name not in TARGETS):
        cells = "".join(f"{column.get(name, float('nan')):10.2f}" for column in columns)
        print(f"{name:48}{cells}   {TARGETS.get(name, '')}")


if __name__ == "__main__":
    main()
