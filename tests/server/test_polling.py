import asyncio

from atticd.engine import limits
from atticd.server.polling import Poller


async def test_polling_takes_two_close_requests_and_ends_by_itself(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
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
    monkeypatch.setattr("os.cpu_count", lambda: 1)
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
