"""What the disk itself can do, what SQLite does on it, and a way to make it seem slower."""

import os
import random
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from atticd.engine.disk import BLOCK_BYTES, Disk
from bench.peers import SCRATCH, Timing, find, scratch_folder

_SLOW_SYNCS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>
#define SLOW(name) int name(int fd) { usleep(DELAY_US); return ((int (*)(int))dlsym(RTLD_NEXT, #name))(fd); }
SLOW(fsync)
SLOW(fdatasync)
"""


def slow_disk(delay_ms: float) -> dict[str, str]:
    """The environment under which each sync of a program takes that much longer. Linux only."""
    library = Path(SCRATCH, f"slow-{delay_ms}.so")
    SCRATCH.mkdir(parents=True, exist_ok=True)
    flags = ["-shared", "-fPIC", f"-DDELAY_US={int(delay_ms * 1000)}", "-x", "c", "-", "-ldl"]
    subprocess.run([find("cc"), "-o", library, *flags], input=_SLOW_SYNCS, text=True, check=True)
    return {"LD_PRELOAD": str(library)}


def timed(step: Callable[[int], object], count: int) -> Timing:
    times, cpu_before = [], time.process_time()
    for index in range(count):
        started = time.perf_counter()
        step(index)
        times.append(time.perf_counter() - started)
    cuts = statistics.quantiles(times, n=100)
    cpu_us = (time.process_time() - cpu_before) * 1e6 / count
    return Timing(count / sum(times), cuts[49] * 1e3, cuts[98] * 1e3, cpu_us)


def bare_syncs(count: int = 4000) -> Timing:
    """One block written into zeros and synced, with nothing else to do: the limit for one writer."""
    block = os.urandom(BLOCK_BYTES)
    with scratch_folder() as folder, closing(Disk(folder).appender("syncs")) as file:
        file.write(0, bytes(count * BLOCK_BYTES))
        file.sync()

        def step(index: int) -> None:
            file.write(index * BLOCK_BYTES, block)
            file.sync()

        return timed(step, count)


def sqlite(keys: int, value: bytes, count: int = 4000) -> tuple[Timing, Timing]:
    """SET and GET as one thread does them in process, with no socket: WAL and synchronous=FULL."""
    with scratch_folder() as folder, closing(sqlite3.connect(folder / "db", isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON;"
            "CREATE TABLE kv (key TEXT PRIMARY KEY, value BLOB); BEGIN"
        )
        names = [f"key:{number:012d}" for number in range(keys)]
        db.executemany("INSERT INTO kv VALUES (?, ?)", ((name, value) for name in names))
        db.execute("COMMIT")
        random.shuffle(names)
        # SQLite skips a write that changes nothing, so each value differs from the one stored.
        changed = value[::-1]
        sets = timed(
            lambda index: db.execute("UPDATE kv SET value=? WHERE key=?", (changed, names[index])), count
        )
        gets = timed(
            lambda index: db.execute("SELECT value FROM kv WHERE key=?", (names[index],)).fetchone(), keys
        )
        return sets, gets
