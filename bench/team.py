"""Team sync through a PostgreSQL on this machine, over TLS and with its default durability."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import count, cycle, islice
from pathlib import Path

import psutil

from atticd.client import Client
from atticd.team import address, limits, membership, rows
from atticd.team.hub import Hub
from atticd.team.position import HubPoint
from atticd.team.sync import Syncer
from bench import corpus
from bench.search_rig import MIB, served, verdict
from tests.support.postgres import PASSWORD, Cluster, documented_grants, programs_folder, running_cluster

SPACE = "team"
NOTE_BYTES = 300
CONNECTIONS = 80
SPACES_PER_MACHINE = 3
# The estimate's team: each change is fetched by every machine, which is the worst case.
SECONDS_BETWEEN_CHANGES = 300


def atticd(client: Client, *arguments: str) -> None:
    command = [sys.executable, "-P", "-m", "atticd", "team", *arguments, "--dir", str(client.folder)]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True)


def share_and_sync(client: Client) -> float:
    started = time.perf_counter()
    atticd(client, "share", "--space", SPACE)
    atticd(client, "sync")
    return time.perf_counter() - started


def hub_cpu_seconds(cluster: Cluster) -> float:
    main = psutil.Process(cluster.process.pid)
    total = sum(main.cpu_times()[:4])  # with the children that have ended
    for child in main.children():
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:2])
    return total


def cost(cluster: Cluster, times: int, run: Callable[[], object]) -> tuple[float, float]:
    """The median time of a run, and the hub's mean CPU time for it, in milliseconds."""
    before, seconds = hub_cpu_seconds(cluster), []
    for _ in range(times):
        started = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds) * 1000, (hub_cpu_seconds(cluster) - before) / times * 1000


def idle_rounds(cluster: Cluster, clients: list[Client]) -> list[tuple[float, ...]]:
    """The stores take turns, so that whatever else the machine does weighs on them alike."""
    with ExitStack() as stack:
        syncers = [stack.enter_context(closing(Syncer(client, client.folder))) for client in clients]
        turns = [[cost(cluster, 200, syncer.round) for syncer in syncers] for _ in range(9)]
    return [tuple(map(statistics.median, zip(*costs, strict=True))) for costs in zip(*turns, strict=True)]


def delays(writer: Client, reader: Client, changes: int) -> list[float]:
    """From a write's reply on one store to its being readable on the other, by background sync alone."""
    waiting: dict[str, float] = {}
    found: list[float] = []
    for tick in count():
        if tick % 23 == 0 and len(waiting) + len(found) < changes:
            note_id = writer.note_add(SPACE, f"change {tick}")
            waiting[note_id] = time.perf_counter()
        for note_id in [each for each in waiting if reader.note_get(each, touch=False)]:
            found.append(time.perf_counter() - waiting.pop(note_id))
        if len(found) == changes:
            break
        time.sleep(0.01)
    return found


def estimate(cluster: Cluster, writer: Client) -> None:
    """Many connections take turns, so each finds the processor's caches cold, as a real machine's would."""
    joined = membership.load(writer.folder)
    space = joined.shares[SPACE].hub_space
    spaces = [space, *(f"space:other-{number}" for number in range(SPACES_PER_MACHINE - 1))]
    with ExitStack() as stack:
        hubs = [stack.enter_context(closing(Hub(joined.connection))) for _ in range(CONNECTIONS)]
        turn, head = cycle(hubs), hubs[0].heads(spaces)[space]
        change = writer.latest(SPACE, count=1)[0] | {"text": "x" * NOTE_BYTES}

        def send() -> None:
            fresh = [*rows.outgoing(change | {"id": os.urandom(10).hex()}, joined.name, turns=False)]
            assert next(turn).send(space, joined.name, HubPoint(), fresh)[1] == 1

        def fetch() -> None:
            hub = next(turn)
            assert hub.holds(space, head) and hub.page(space, head.seq, head.seq + 1)

        for warm_up in (send, fetch):
            cost(cluster, CONNECTIONS, warm_up)
        poll_ms, send_ms, fetch_ms = (
            cost(cluster, times, run)[1]
            for times, run in ((2000, lambda: next(turn).heads(spaces)), (400, send), (1000, fetch))
        )
        pids = cluster.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'atticd'")
        mib = statistics.median(psutil.Process(pid).memory_full_info().uss for (pid,) in pids) / MIB
    print(
        f"hub CPU: poll {poll_ms:.2f} ms, send {send_ms:.2f} ms, fetch {fetch_ms:.2f} ms; {mib:.1f} MiB a connection"
    )
    for machines in (10, 100, 1000):
        polls, sends = machines / (limits.TEAM_ROUND_SECONDS * 0.9), machines / SECONDS_BETWEEN_CHANGES
        fetches = min(polls, sends * machines)
        idle, busy = polls * poll_ms / 1000, (polls * poll_ms + sends * send_ms + fetches * fetch_ms) / 1000
        print(
            f"estimate for {machines:>5,} machines: {polls:4.0f} polls a second, {idle:.3f} cores idle, "
            f"{busy:.3f} cores at work, {machines * mib:,.0f} MiB"
        )


def add(client: Client, texts: Iterator[str], notes: int) -> None:
    for done in range(0, notes, 1000):
        client.note_add_many(
            {"space": SPACE, "text": text} for text in islice(texts, min(1000, notes - done))
        )


def make_hub(cluster: Cluster, database: str) -> None:
    cluster.sql(f"CREATE DATABASE {database} OWNER keeper")
    with closing(Hub(address.parse(cluster.url("keeper", database=database)))) as owner:
        owner.join(None)
        owner.link.transact(lambda connection: connection.execute(documented_grants()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=100_000)
    notes = parser.parse_args().notes
    if programs_folder() is None:
        raise SystemExit("this needs PostgreSQL's initdb, on PATH or in /usr/lib/postgresql")
    address.ignore_environment()
    texts = cycle(corpus.pieces(min(notes, 100_000), NOTE_BYTES))

    with running_cluster() as cluster, tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:

        def member(role: str, database: str) -> Client:
            cluster.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}' IN ROLE atticd_member")
            client = stack.enter_context(served(Path(scratch, role), meaning=False))
            atticd(client, "join", cluster.url(role, database=database), "--name", role)
            return client

        cluster.sql(f"CREATE ROLE atticd_member; CREATE ROLE keeper LOGIN PASSWORD '{PASSWORD}'")
        make_hub(cluster, "large")
        make_hub(cluster, "small")
        red, blue, green = member("red", "large"), member("blue", "large"), member("green", "small")
        print(f"PostgreSQL {cluster.sql('SHOW server_version')[0][0]}; compiled: {red.info()['compiled']}")

        add(red, texts, notes)
        up, down = share_and_sync(red), share_and_sync(blue)
        assert blue.info()["notes"] == red.info()["notes"] == str(notes)
        size = cluster.sql("SELECT pg_database_size('large') - pg_database_size('small')")[0][0]
        print(
            f"first sync of {notes:,} notes: {up:.1f} s up + {down:.1f} s down = {up + down:.1f} s "
            f"{verdict(up + down < 60, 'under 60 s')}; {size / notes:.0f} bytes a note on the hub"
        )

        seen = delays(red, blue, 40)
        print(
            f"a change is visible on the other store after: median {statistics.median(seen):.1f} s, "
            f"longest of {len(seen)} {max(seen):.1f} s {verdict(max(seen) < 5, 'within 5 s')}"
        )

        add(green, texts, 100)
        share_and_sync(green)
        small, large = idle_rounds(cluster, [green, red])
        for held, (round_ms, hub_ms) in ((100, small), (notes, large)):
            print(
                f"idle round with {held:>9,} notes: {round_ms:.2f} ms, and {hub_ms:.2f} ms of the hub's CPU"
            )
        print(
            f"  ratio {large[0] / small[0]:.2f} {verdict(large[0] < 1.2 * small[0], 'no growth, within 20%')}"
        )

        atticd(blue, "leave")  # so that its fetching is not counted
        estimate(cluster, red)


if __name__ == "__main__":
    main()
