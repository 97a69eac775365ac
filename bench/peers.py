"""The servers in a race, each on a fresh folder of the same disk, and redis-benchmark to drive them.

Redis, Valkey and redis-benchmark are found on PATH, or in the folders that `ATTICD_PEERS` names.
"""

import csv
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import redis

ATTICD = "atticd"
PEERS = ("Redis", "Valkey")
# Not the system's temporary folder, which may be in RAM, where a sync costs nothing.
SCRATCH = Path(os.environ.get("ATTICD_BENCH_DIR", "build/bench")).absolute()


def find(name: str) -> str:
    path = os.pathsep.join(filter(None, (os.environ.get("ATTICD_PEERS"), os.environ["PATH"])))
    return shutil.which(name, path=path) or sys.exit(f"{name} is not on PATH or in ATTICD_PEERS")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        yield Path(folder)


class Load(NamedTuple):
    """What redis-benchmark sends."""

    command: Sequence[str]
    clients: int
    pipeline: int = 1
    keys: int = 100_000


class Timing(NamedTuple):
    rate: float  # requests a second
    p50_ms: float
    p99_ms: float
    cpu_us: float = 0.0  # the server's and its children's, for each request


class Server:
    def __init__(self, name: str, folder: Path, environment: dict[str, str]) -> None:
        self.name = name
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        options = ["--dir", str(folder), "--port", str(self.port)]
        if name == ATTICD:
            command = [sys.executable, "-P", "-m", "atticd", "serve", "--no-auth", *options]
        else:
            durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", "", "--bind", "127.0.0.1"]
            command = [find(f"{name.lower()}-server"), *options, *durable]
        self.process = psutil.Popen(
            command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self.client = redis.Redis("127.0.0.1", self.port, retry=None, socket_timeout=120)

    def wait_until_ready(self) -> None:
        while self.process.poll() is None:
            with suppress(redis.ConnectionError):
                self.client.ping()
                return
            time.sleep(0.02)
        sys.exit(f"{self.name} did not start")

    def version(self) -> str:
        info = self.client.info("server")
        return str(info.get("atticd_version") or info.get("valkey_version") or info["redis_version"])

    def finish_compacting(self) -> None:
        """So that one event's writes do not weigh on the next event."""
        while any(
            self.client.info("persistence").get(name) for name in ("compacting", "aof_rewrite_in_progress")
        ):
            time.sleep(0.05)

    def finish_indexing(self) -> None:
        """Of words. Embedding takes far longer, and goes on during the event."""
        while self.name == ATTICD and self.client.info("search")["index_pending"]:
            time.sleep(0.2)

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        total = 0.0
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    def signal_all(self, action: str) -> None:
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                getattr(process, action)()

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Between its turns a server is frozen, so its background work falls on its own runs alone."""
        self.signal_all("resume")
        try:
            yield
        finally:
            self.signal_all("suspend")

    def benchmark_command(self, load: Load, count: int) -> list[str]:
        sizes = ["-n", count, "-c", load.clients, "-P", load.pipeline, "-r", load.keys]
        return [find("redis-benchmark"), "-p", str(self.port), "--csv", *map(str, sizes), *load.command]

    def measure(self, loads: Sequence[Load], count: int) -> Timing:
        """Sends the loads one after another, each with an equal share of the requests."""
        share = count // len(loads)
        share -= share % loads[0].pipeline
        cpu_before = self.cpu_seconds()
        rates, p50s, p99s = zip(*(self._drive(load, share) for load in loads), strict=True)
        cpu_us = (self.cpu_seconds() - cpu_before) * 1e6 / (share * len(loads))
        return Timing(statistics.harmonic_mean(rates), statistics.mean(p50s), statistics.mean(p99s), cpu_us)

    def _drive(self, load: Load, count: int) -> tuple[float, float, float]:
        # It ends with an error status at the first error reply, so a rate counts successes only.
        printed = subprocess.run(
            self.benchmark_command(load, count), capture_output=True, text=True, check=True
        )
        # The first field repeats the command unescaped, so count from the end.
        rate, _, _, p50, _, p99, _ = next(csv.reader([",".join(printed.stdout.rsplit(",", 7)[1:])]))
        return float(rate), float(p50), float(p99)


@contextmanager
def running(name: str, environment: dict[str, str] | None = None) -> Iterator[Server]:
    with scratch_folder() as folder:
        server = Server(name, folder, environment or {})
        try:
            server.wait_until_ready()
            yield server
        finally:
            server.client.close()
            server.signal_all("kill")
            server.process.wait()
