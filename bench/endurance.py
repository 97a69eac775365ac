"""A long mixed load on 1,000 connections: writes, reads, searches, hooks, forgetting, compaction, restarts.

    python -m bench.endurance [--minutes 20]

It fails if anything acknowledged is lost, or if memory or open files grow. A restart would hide a leak,
so the middle of the run has none, and growth is judged there. Old notes are forgotten as new ones come,
so that the data itself stays the same size.
"""

import argparse
import asyncio
import json
import random
import resource
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import redis.asyncio
import redis.exceptions

from atticd.engine.base import home
from bench import corpus
from bench.peers import scratch_folder

CONNECTIONS = 1000
PAUSE_SECONDS = 0.5  # the mean, between one connection's requests
CHAT_SECONDS = 20
CHATS_KEPT = 3
RESTARTS = (0.04, 0.08, 0.12, 0.16, 0.2, 0.9, 0.95)  # as shares of the run
STEADY = (0.35, 0.9)
GROWTH_MAX = 1.15
SPACE = "repo/shop"
ATTICD = (sys.executable, "-P", "-m", "atticd")
LOST_CONNECTION = (redis.exceptions.ConnectionError, redis.exceptions.TimeoutError, OSError)


class Sample(NamedTuple):
    share: float
    server_mib: float
    children_mib: float
    files: int
    disk_mib: float


class Run:
    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder = folder
        self.store = folder / "store"
        self.seconds = seconds
        self.started = time.monotonic()
        self.sentences = list(corpus.sentences(5000))
        self.counts: Counter[str] = Counter()
        self.samples: list[Sample] = []
        self.faults: list[str] = []
        # What was acknowledged
        self.values: dict[str, int] = {}
        self.facts: dict[str, int] = {}
        self.notes: dict[int, dict[str, str]] = {}  # texts by chat and id
        self.turn = asyncio.Lock()  # hooks start a server of their own, so none runs during a restart

    @property
    def share(self) -> float:
        return (time.monotonic() - self.started) / self.seconds

    @property
    def chat(self) -> int:
        return int((time.monotonic() - self.started) // CHAT_SECONDS)

    def connect(self) -> Any:
        return redis.asyncio.Redis(
            unix_socket_path=str(self.store / home.SOCKET),
            retry=None,
            decode_responses=True,
            socket_timeout=120,
        )

    async def start_server(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.server = psutil.Popen([*ATTICD, "serve", "--dir", self.store, "--port", "0"], stderr=log)
        async with self.connect() as client:
            while self.server.poll() is None:
                with suppress(*LOST_CONNECTION):
                    await client.ping()
                    return
                await asyncio.sleep(0.05)
        sys.exit((self.folder / "log").read_text())

    async def work(self, number: int) -> None:
        key, fact, step = f"key:{number}", f"{SPACE}/rule/{number}", 0
        async with self.connect() as client:
            while self.share < 1:
                await asyncio.sleep(random.expovariate(1 / PAUSE_SECONDS))
                step += 1
                kind = random.choices(
                    ("SET", "GET", "NOTE ADD", "LATEST", "SEARCH", "FACT SET"), (100, 60, 8, 20, 2, 0.2)
                )[0]
                text, chat = random.choice(self.sentences), self.chat
                try:
                    if kind == "SET":
                        await client.set(key, f"{step} {text:1000}")
                        self.values[key] = step
                    elif kind == "GET":
                        self.check(key, await client.get(key), self.values.get(key))
                    elif kind == "NOTE ADD":
                        note_id = await client.execute_command(
                            kind, SPACE, text, "SESSION", chat, "KIND", "lesson"
                        )
                        self.notes.setdefault(chat, {})[note_id] = text
                    elif kind == "FACT SET":
                        await client.execute_command(kind, fact, f"{step} {text}")
                        self.facts[fact] = step
                    else:
                        await client.execute_command(
                            kind, *((SPACE,) if kind == "LATEST" else (text, "IN", SPACE))
                        )
                    self.counts[kind] += 1
                except LOST_CONNECTION:
                    self.counts["requests cut off by a restart"] += 1
                except redis.exceptions.ResponseError as error:
                    self.faults.append(f"{kind}: {error}")

    def check(self, key: str, found: str | None, acknowledged: int | None) -> None:
        # A later write may have landed although its reply was cut off.
        if acknowledged is not None and (found is None or int(found.split()[0]) < acknowledged):
            self.faults.append(f"lost step {acknowledged} of {key}")

    async def check_all(self) -> None:
        values, facts = dict(self.values), dict(self.facts)
        notes = {note_id: text for chat in self.notes.values() for note_id, text in chat.items()}
        async with self.connect() as client:
            pipeline = client.pipeline(transaction=False)
            for command, names in (("GET", values), ("FACT GET", facts), ("NOTE GET", notes)):
                for name in names:
                    pipeline.execute_command(command, name)
            found = iter(await pipeline.execute())
        for key, step in (*values.items(), *facts.items()):
            self.check(key, next(found), step)
        for (note_id, text), record in zip(notes.items(), found, strict=True):
            if record is None or not (json.loads(record)["text"] == text or "redacted" in json.loads(record)):
                self.faults.append(f"lost note {note_id}")
        self.counts["values checked after restarts"] += len(values) + len(facts) + len(notes)

    async def restart(self) -> None:
        for index, share in enumerate(RESTARTS):
            await asyncio.sleep((share - self.share) * self.seconds)
            async with self.turn:
                kind = ("kill", "terminate")[index % 2]
                getattr(self.server, kind)()
                await asyncio.to_thread(self.server.wait)
                await self.start_server()
                await self.check_all()
                self.counts[f"restarts by {kind}"] += 1

    async def forget_and_compact(self) -> None:
        while self.share < 1:
            await asyncio.sleep(CHAT_SECONDS)
            async with self.turn, self.connect() as client:
                for chat in [chat for chat in self.notes if chat <= self.chat - CHATS_KEPT]:
                    self.counts["notes forgotten, whose ids are kept"] += len(self.notes.pop(chat))
                    await client.execute_command("FORGET", "SESSION", SPACE, chat)
                await client.execute_command("COMPACT")
                self.counts["compactions with forgetting"] += 1

    async def run_hooks(self) -> None:
        repository = self.folder / "shop"
        subprocess.run(["git", "init", "-q", repository], check=True)
        while self.share < 1:
            await asyncio.sleep(2)
            event = json.dumps(
                {"cwd": str(repository), "session_id": str(self.counts["hooks"]), "source": "startup"}
            )
            command = [*ATTICD, "hook", "start", "--app", "claude-code", "--dir", str(self.store)]
            async with self.turn:
                hook = await asyncio.to_thread(
                    subprocess.run, command, input=event, capture_output=True, text=True
                )
            self.counts["hooks"] += 1
            if self.facts and f"{SPACE}/rule/" not in hook.stdout:
                self.faults.append(f"a hook gave no rule: {hook.stdout[:200]}")

    async def watch(self) -> None:
        while self.share < 1:
            await asyncio.sleep(2)
            async with self.turn:
                with suppress(psutil.NoSuchProcess, FileNotFoundError):
                    children = self.server.children(recursive=True)
                    sizes = [process.memory_info().rss / 2**20 for process in (self.server, *children)]
                    files = sum(process.num_fds() for process in (self.server, *children))
                    disk = sum(path.stat().st_size for path in self.store.rglob("*")) / 2**20
                    self.samples.append(Sample(self.share, sizes[0], sum(sizes[1:]), files, disk))

    async def run(self) -> None:
        await self.start_server()
        try:
            chores = (self.restart(), self.forget_and_compact(), self.run_hooks(), self.watch())
            await asyncio.gather(*chores, *map(self.work, range(CONNECTIONS)))
            await self.check_all()
        finally:
            self.server.terminate()
            self.server.wait()
        if "Traceback" in (log := (self.folder / "log").read_text()):
            self.faults.append(log)

    def report(self) -> None:
        for name, count in sorted(self.counts.items()):
            print(f"{count:12,} {name}")
        steady = [sample for sample in self.samples if STEADY[0] <= sample.share < STEADY[1]]
        quarter = len(steady) // 4
        print("\n| Median while steady | First quarter | Last quarter |\n|---|--:|--:|")
        for name in Sample._fields[1:]:
            first, last = (
                statistics.median(getattr(sample, name) for sample in part)
                for part in (steady[:quarter], steady[-quarter:])
            )
            print(f"| {name} | {first:,.0f} | {last:,.0f} |")
            if last > first * GROWTH_MAX and name != "disk_mib":  # tombstones and history are kept on purpose
                self.faults.append(f"{name} grew from {first:.0f} to {last:.0f}")
        if self.faults:
            sys.exit("\n".join([f"{len(self.faults)} faults:", *self.faults[:20]]))
        print("\nNothing acknowledged was lost.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=20)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * CONNECTIONS), hard))
    with scratch_folder() as folder:
        run = Run(folder, parser.parse_args().minutes * 60)
        asyncio.run(run.run())
        run.report()


if __name__ == "__main__":
    main()
