"""What the search benchmarks share: stores with notes in them, a server, and ways to watch it."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from atticd.client import Client, NotRunning
from atticd.engine.base.errors import Refused
from atticd.engine.base.names import now_ms
from atticd.engine.base.search_settings import INDEX_FOLDER, MODEL_OFF, SearchSettings
from atticd.engine.disk import Disk
from atticd.engine.follower import Follower
from atticd.engine.memory.records import Note
from atticd.engine.search.indexing import hints
from atticd.engine.search.indexing.indexer import Indexer
from atticd.engine.store import Store
from bench.embeddings import cache_folder

MIB = 1024 * 1024
SPACE = "bench"


def write(folder: Path, notes: Iterable[tuple[str, Note]]) -> list[str | None]:
    """Adds notes to their spaces with no server, and compacts."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    ids = []
    with closing(Store(Disk(folder))) as store:
        for space, one in notes:
            ids.append(store.memory.add_note(space, one))
            if len(ids) % 500 == 0:
                store.log.commit()
        store.log.commit()
        store.compact()
    return ids


def note(text: str, kind: str = "note", session: str | None = None) -> Note:
    return Note("", "", 1, "", now_ms(), text, kind, session)


def index(folder: Path, meaning: bool = False) -> str:
    """Runs the indexer in a process of its own, and says what that cost."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_index, folder, meaning).result()


def kept_store(name: str, texts: Callable[[], Iterable[str]]) -> Path:
    """A store with its word index, made on the first run and kept for later ones."""
    folder = cache_folder() / name
    report = folder.with_suffix(".txt")
    with suppress(Refused, OSError):
        Follower(Disk(folder)).close()
        (folder / INDEX_FOLDER / hints.USES).unlink(missing_ok=True)  # the last run's would tilt this one
        print(f"kept from an earlier run: {report.read_text()}")
        return folder
    report.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    write(folder, ((SPACE, note(text)) for text in texts()))
    report.write_text(index(folder))
    print(report.read_text())
    return folder


@contextmanager
def served(folder: Path, meaning: bool) -> Iterator[Client]:
    command = [sys.executable, "-P", "-m", "atticd", "serve", "--dir", str(folder), "--port", "0"]
    environment = os.environ if meaning else os.environ | {"ATTICD_MODEL": MODEL_OFF}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            with Client(folder, start=False) as client:
                while not _answers(client):
                    if server.poll() is not None:
                        raise SystemExit(f"the server did not start on {folder}")
                    time.sleep(0.05)
                yield client
        finally:
            server.terminate()


def wait_for_index(client: Client) -> None:
    """Until the indexer has nothing to do, which includes checking the caches after a start."""
    spent = None
    while True:
        time.sleep(1.5)
        info = client.info()
        if problem := info["index_error"] or info["model_error"]:
            raise SystemExit(problem)
        indexer = int(info["indexer_process_id"])
        before, spent = spent, sum(psutil.Process(indexer).cpu_times()[:2]) if indexer else 0
        if spent == before and not int(info["index_pending"]) + int(info["embed_pending"]):
            return


def footprint(client: Client, folder: Path) -> str:
    size = sum(path.stat().st_size for path in (folder / "index").rglob("*") if path.is_file())
    return f"index on disk: {size / MIB:.0f} MiB; search process: {_memory(client.info()['searcher_process_id'])}"


def timed(run: Callable[[str], object], inputs: Iterable[str]) -> tuple[float, float]:
    """p50 and p99, in milliseconds."""
    seconds = []
    for one in inputs:
        started = time.perf_counter()
        run(one)
        seconds.append(time.perf_counter() - started)
    p50, p99 = np.percentile(seconds, [50, 99]) * 1000
    return p50, p99


def verdict(met: bool, target: str) -> str:
    return f"(target {target}: {'met' if met else 'MISSED'})"


def _index(folder: Path, meaning: bool) -> str:
    started = time.process_time()
    settings = SearchSettings.from_environment() if meaning else SearchSettings(MODEL_OFF)
    with closing(Follower(Disk(folder))) as follower, closing(Indexer(follower, settings)) as indexer:
        if problem := indexer.catch_up().problem:
            raise SystemExit(problem)
        notes, seconds = len(follower.memory.catalog.notes), time.process_time() - started
        return (
            f"indexing {notes:,} notes by words{' and meaning' * meaning} took {seconds:.0f} CPU-seconds "
            f"({notes / seconds:,.0f} a second); indexer: {_memory('self')}"
        )


def _memory(process_id: str) -> str:
    try:
        lines = Path(f"/proc/{process_id}/status").read_text().splitlines()
    except OSError:
        return "memory is read from /proc, on Linux"
    mib = {line.split(":")[0]: int(line.split()[1]) // 1024 for line in lines if line.endswith("kB")}
    return f"{mib['RssAnon']} MiB of its own, {mib['RssFile']} MiB of mapped files, peak {mib['VmHWM']} MiB in all"


def _answers(client: Client) -> bool:
    try:
        return bool(client.execute("PING"))
    except NotRunning:
        return False
