"""The SCAN family and random picks, on collections too large to be given whole."""

import random
from collections import Counter

import pytest

KINDS = {  # the scan, items for each member, how to add, how to remove
    "keys": ("SCAN", 1, "SET {} v", "DEL {}"),
    "hash": ("HSCAN k", 2, "HSET k {} v", "HDEL k {}"),
    "set": ("SSCAN k", 1, "SADD k {}", "SREM k {}"),
    "zset": ("ZSCAN k", 2, "ZADD k 1 {}", "ZREM k {}"),
}


def scanned(run, scan, step, between=lambda: None):
    cursor, found = b"0", []
    while True:
        cursor, items = run(f"{scan} {cursor.decode()} COUNT 20")
        found += map(int, items[::step])
        if cursor == b"0":
            return found
        assert len(items) <= 20 * step
        between()


@pytest.mark.parametrize("kind", KINDS)
def test_a_scan_gives_all_that_stayed_however_the_rest_comes_and_goes(run, kind):
    scan, step, add, remove = KINDS[kind]
    chooser, stay, present = random.Random(1), set(range(0, 1600, 8)), set(range(1600))
    run.transaction(*map(add.format, range(1600)))

    def churn():
        others = sorted(present - stay)
        gone = chooser.sample(others, min(len(others), 90))
        new = [chooser.randrange(2000) for _ in range(10)]
        run.transaction(*map(remove.format, gone), *map(add.format, new))
        present.difference_update(gone)
        present.update(new)

    assert stay <= set(scanned(run, scan, step, churn))
    assert sorted(scanned(run, scan, step)) == sorted(present)


def test_picks_are_even_after_removals(run):
    run("SADD", "s", *range(100))
    run("SRANDMEMBER s")
    run("SREM", "s", *range(0, 90, 2))
    counts = Counter(run("SRANDMEMBER s -55000"))
    assert set(counts) == set(run("SMEMBERS s")) and 700 < min(counts.values()) <= max(counts.values()) < 1300
    for count in (1, 10, 50, 55, 60):
        picked = run("SRANDMEMBER", "s", count)
        assert len(picked) == len(set(picked)) == min(count, 55) and set(picked) <= set(counts)


def test_random_fields_and_members_come_with_their_own_values(run):
    run.transaction("HSET h a 1 b 2 c 3", "ZADD z 1 a 2 b 3 c")
    for line in ("HRANDFIELD h -9 WITHVALUES", "ZRANDMEMBER z -9 WITHSCORES", "ZRANDMEMBER z 2 WITHSCORES"):
        reply = run(line)
        assert len(reply) == 2 * abs(int(line.split()[2]))
        assert set(map(bytes.__add__, reply[::2], reply[1::2])) <= {b"a1", b"b2", b"c3"}
    assert {run("HRANDFIELD h"), run("ZRANDMEMBER z")} <= {b"a", b"b", b"c"} and run("RANDOMKEY") in (
        b"h",
        b"z",
    )


def test_replay_removes_the_members_that_spop_chose(run):
    run("SADD", "s", *range(200))
    popped = {run("SPOP s"), *run("SPOP s 20"), *run("SPOP s 100")}
    run.crash()
    assert set(run("SMEMBERS s")) == {b"%d" % number for number in range(200)} - popped and len(popped) == 121
