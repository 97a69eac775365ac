"""What the search benchmarks share: a server with notes in it, and ways to watch it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from atticd.client import Client, NotRunning
from atticd.client.records import NewNote

MIB = 1024 * 1024


@contextmanager
def served(model: bool, kept: Path | None = None) -> Iterator[tuple[Client, Path]]:
    """A server on a scratch store, or on `kept`, where a later run finds the notes and the index."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch, "store")
        command = [sys.executable, "-P", "-m", "atticd", "serve", "--dir", str(folder), "--port", "0"]
        environment = os.environ if model else os.environ | {"ATTICD_MODEL": "off"}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
            try:
                with Client(folder, start=False) as client:
                    while not _answers(client):
                        if server.poll() is not None:
                            raise SystemExit(f"the server did not start on {folder}")
                        time.sleep(0.05)
                    yield client, folder
            finally:
                server.terminate()


def add(client: Client, notes: Iterable[NewNote]) -> list[Any]:
    ids: list[Any] = []
    remaining = iter(notes)
    while batch := list(islice(remaining, 500)):
        ids += client.note_add_many(batch)
    return ids


def wait_for_index(client: Client) -> str:
    """Returns what the indexer spent, by its own CPU time, which other work on the machine does not change."""
    spent = "the index was complete already"
    while int((info := client.info())["index_pending"]) + int(info["embed_pending"]):
        if problem := info["index_error"] or info["model_error"]:
            raise SystemExit(problem)
        time.sleep(0.5)
        with suppress(OSError):
            process = client.info()["indexer_process_id"]
            ticks = sum(map(int, Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]))
            seconds = max(ticks, 1) / os.sysconf("SC_CLK_TCK")
            rate = int(info["notes"]) / seconds
            spent = f"indexing took {seconds:.0f} CPU-seconds ({rate:,.0f} notes a second); indexer: {memory(process)}"
    return spent


def memory(process_id: str) -> str:
    try:
        lines = Path(f"/proc/{process_id}/status").read_text().splitlines()
    except OSError:
        return "memory is read from /proc, on Linux"
    mib = {line.split(":")[0]: int(line.split()[1]) // 1024 for line in lines if line.endswith("kB")}
    return f"{mib['RssAnon']} MiB of its own, {mib['RssFile']} MiB of mapped files, peak {mib['VmHWM']} MiB in all"


def footprint(client: Client, folder: Path) -> str:
    size = sum(path.stat().st_size for path in (folder / "index").rglob("*") if path.is_file())
    return f"index on disk: {size / MIB:.0f} MiB; searcher: {memory(client.info()['searcher_process_id'])}"


def timed(run: Callable[[str], object], inputs: Iterable[str]) -> tuple[float, float]:
    """p50 and p99, in milliseconds."""
    seconds = []
    for one in inputs:
        started = time.perf_counter()
        run(one)
        seconds.append(time.perf_counter() - started)
    p50, p99 = np.percentile(seconds, [50, 99]) * 1000
    return p50, p99


def _answers(client: Client) -> bool:
    try:
        return bool(client.execute("PING"))
    except NotRunning:
        return False
