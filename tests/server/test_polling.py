import asyncio
import os
import sys

import pytest

from atticd.server import limits
from atticd.server.connections import cores, polling
from atticd.server.connections.polling import Poller


async def test_polling_takes_two_close_requests_and_ends_by_itself(monkeypatch):
    monkeypatch.setattr(polling, "usable_cores", lambda: 2)
    monkeypatch.setattr(limits, "STAY_AWAKE_SECONDS", 0.2)
    poller = Poller()
    poller.heard()
    assert not poller.polling
    while not poller.polling:
        poller.heard()
    async with asyncio.timeout(30):
        while poller.polling:
            await asyncio.sleep(0.01)


async def test_one_core_is_left_to_the_client(monkeypatch):
    monkeypatch.setattr(polling, "usable_cores", lambda: 1)
    poller = Poller()
    for _ in range(100):
        poller.heard()
    assert not poller.polling


def test_a_writer_is_answered_when_those_who_wrote_beside_it_have_gone_quiet(server):
    writers = [server.raw() for _ in range(16)]
    for round_number in range(20):
        for writer in writers:
            writer.send("INCR", "count")
        assert max(writer.read() for writer in writers) == 16 * (round_number + 1)
    assert writers[0].call("INCR", "count") == 321


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux pins a process")
async def test_a_process_that_is_pinned_to_one_core_does_not_poll():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert not Poller().enabled
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
@pytest.mark.parametrize(
    ("membership", "files", "usable"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 0.5),
        (
            "3:cpu,cpuacct:/docker/x",
            {"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000"},
            1.5,
        ),
        ("3:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_a_containers_quota_counts(monkeypatch, tmp_path, membership, files, usable):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    assert cores.usable_cores() == usable
