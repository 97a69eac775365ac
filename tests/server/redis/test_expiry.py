import time

import pytest

from atticd.engine.keyspace.watch import Watch
from support.in_process import START_MS
from support.server import wait_until

MAKERS = ["SET k v", "HSET k f v", "RPUSH k v", "SADD k v", "ZADD k 1 v", "XADD k * f v"]
READERS = [
    "GET k",
    "EXISTS k",
    "TYPE k",
    "TTL k",
    "KEYS *",
    "SCAN 0",
    "RANDOMKEY",
    "MGET k",
    "LLEN k",
    "DEL k",
]


@pytest.mark.parametrize(
    "lines",
    [
        ["SET k v EX 100"],
        ["SET k v PX 100000"],
        [f"SET k v PXAT {START_MS + 100_000}"],
        ["SETEX k 100 v"],
        ["PSETEX k 100000 v"],
        ["SET k v", "EXPIRE k 100"],
        ["SET k v", "PEXPIRE k 100000"],
        ["SET k v", "GETEX k EX 100"],
        [
            "SET k 1 EX 100",
            "INCR k",
            "INCRBYFLOAT k 1",
            "APPEND k 0",
            "SETRANGE k 99999 0",
            "SET k v KEEPTTL",
        ],
        ["SET j v EX 100", "RENAME j k"],
        ["SET j v EX 100", "SET k v EX 5", "COPY j k REPLACE"],
    ],
)
def test_an_expiry_is_absolute_through_replay_and_compaction(run, lines):
    for line in lines:
        run(line)
    run.now += 40_000
    for step in (run.crash, lambda: run.store.compact(), run.crash):
        step()
        assert (run("TTL k"), run("PTTL k")) == (60, 60_000)
    run.now += 60_000
    assert run("GET k") == b"v"
    run.now += 1
    assert run("GET k") is None


@pytest.mark.parametrize("reader", READERS)
def test_a_key_seen_expired_stays_gone_after_a_crash_with_the_clock_set_back(run, reader):
    before = run(reader)
    run("SET k v EX 1")
    run.now += 2000
    assert run(reader) == before
    run.now = START_MS
    run.crash()
    assert run("EXISTS k") == 0


@pytest.mark.parametrize("maker", MAKERS)
def test_a_write_starts_afresh_on_an_expired_key_of_any_type(run, maker):
    run(maker)
    run("EXPIRE k 1")
    run.now += 2000
    assert run("RPUSH k new") == 1
    run.now = START_MS
    run.crash()
    assert (run("LRANGE k 0 -1"), run("TTL k")) == ([b"new"], -1)


def test_replay_applies_writes_to_a_key_that_has_since_expired(run):
    run.transaction("RPUSH k a b", "EXPIRE k 1", "LPOP k", "PERSIST k")
    run.now += 2000
    run.crash()
    assert run("LRANGE k 0 -1") == [b"b"]


def test_an_expired_key_is_read_as_gone_where_nothing_can_be_written(run):
    run.transaction("RPUSH k old", "EXPIRE k 1")
    run.fill_disk()
    while run("FLUSHDB", session=_on_database_1(run)) == b"OK":  # the room kept for deletes
        pass
    run.now += 2000
    assert run("LRANGE k 0 -1") == [] and run.keyspace.unlogged
    run.now = START_MS
    assert run("EXISTS k") == 0
    run.drive.capacity = 2**40
    assert run("RPUSH k new") == 1
    run.crash()
    assert (run("LRANGE k 0 -1"), run("TTL k")) == ([b"new"], -1)


@pytest.mark.parametrize(
    ("line", "left"), [("DEL stays", 0), ("FLUSHDB", 0), ("FLUSHALL", 0), ("DEL absent", 1)]
)
def test_a_delete_does_not_wait_for_expirations_that_have_no_room(run, line, left):
    long_key = b"k" * 200_000
    run.transaction(("SET", long_key, "v", "EX", 1), "SET stays v")
    run.fill_disk()
    run("DEL filler")
    run.drive.capacity = 0  # so that giving up the reserve frees nothing
    run.now += 2000
    assert run("GET", long_key) is None and run.keyspace.unlogged
    assert not isinstance(run(line), str)
    run.drive.capacity = 2**40
    run("SET new v")
    run.now = START_MS
    run.crash()
    assert run("DBSIZE") == 1 + left


def _on_database_1(run):
    session = run.connect()
    session.db = run.keyspace.databases[1]
    return session


@pytest.mark.parametrize("line", ["LMOVE k k LEFT RIGHT", "RENAME k k", "EXISTS k k", "COPY k j", "LPOP k"])
@pytest.mark.parametrize("readings_in_time", range(4))
def test_a_key_may_fall_due_in_the_middle_of_a_command(run, line, readings_in_time):
    run.transaction("RPUSH k a b", "EXPIRE k 1")
    times = iter([START_MS] * readings_in_time)
    run.keyspace.clock = lambda: next(times, START_MS + 2000)
    assert run(line) in (b"a", b"OK", None, 0, 2, "ERR no such key") or line == "COPY k j"
    before = run.contents()
    run.crash()
    assert run.contents() == before


def test_time_stands_still_in_a_transaction(run):
    run("SET k v EX 1")
    times = iter([START_MS])
    run.keyspace.clock = lambda: next(times, START_MS + 2000)
    assert run.transaction("GET k", "GET k", "TTL k") == [b"v", b"v", 1]


def test_plain_commands_read_no_clock(run):
    run("SET other v EX 100")
    run.keyspace.clock = None
    assert [run("SET k v"), run("GET k"), run("RPUSH l v")] == [b"OK", b"v", 1]


def test_a_sweep_finds_just_the_keys_that_are_due(run):
    for number in range(3000):
        run("SET", number, "v", "PX", 1 + number % 3 * 1000)
        run("PEXPIRE", number, (3000, 1, 500)[number % 3])
    run("PERSIST 1")
    run.now += 600
    while run.keyspace.next_deadline() < run.now:
        run.keyspace.sweep(100)
    assert set(run.keyspace.databases[0].values) == {b"1", *(b"%d" % n for n in range(0, 3000, 3))}


def test_expiring_breaks_a_watch_unless_the_key_was_already_due(run):
    run("SET k v EX 1")
    run("SET j v EX 1")
    early, late = Watch(), Watch()
    early.add(run.session.db, [b"k"])
    run.now += 2000
    late.add(run.session.db, [b"j"])
    assert not early.holds() and late.holds()


def test_the_server_deletes_keys_that_nobody_reads(server):
    client = server.redis()
    client.set("later", "v", ex=1000)
    pipeline = client.pipeline()
    for number in range(1200):
        pipeline.set(number, "v", px=50)
    pipeline.execute()
    wait_until(lambda: client.dbsize() == 1)
    assert client.info()["expired_keys"] == 1200 and client.info()["db0"]["expires"] == 1
    assert abs(client.time()[0] - time.time()) < 600
    server.kill()
    assert server.start().redis().dbsize() == 1
