"""The hub's tables, roles and transactions, and its failures."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest

from atticd.engine.base.errors import Refused
from atticd.engine.upkeep.backup import backup
from atticd.team import HubError, address, limits, member, schema
from atticd.team.hub import Hub
from support.machines import as_everyone_sees_it, settle
from support.server import wait_until
from support.simulated_disk import Drive
from support.stores import copy_of, elsewhere


def join(cluster, role, name=None, **named):
    with closing(Hub(address.parse(cluster.url(role, **named)))) as hub:
        return hub.join(name)


@contextmanager
def held_before_commit(relay, machine):
    """The machine has inserted its rows, and commits when the block ends."""
    reached, released = threading.Event(), threading.Event()

    def hold(data):
        if b"COMMIT" in data:
            reached.set()
            released.wait()

    relay.tap = hold
    with ThreadPoolExecutor(2) as pool:
        held = pool.submit(machine.sync)
        try:
            assert reached.wait(60)
            yield pool, held
        finally:
            released.set()


def waits_for_a_lock(cluster):
    return cluster.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'")


def test_first_joins_at_once_create_the_tables_once(database):
    with ThreadPoolExecutor(4) as pool:
        joins = list(pool.map(lambda name: join(database, "keeper", name), "abcd"))
    assert sum(each.created for each in joins) == 1
    assert join(database, "keeper", "a").namesakes == ["b", "c", "d"]


def test_a_migration_that_was_cut_short_can_be_repeated(hub):
    hub.sql("DELETE FROM atticd.hub")
    assert join(hub, "keeper").created


def test_a_newer_atticd_migrates_the_hub_and_an_older_one_then_stops(hub, red, monkeypatch):
    red.note_add("s", "kept")
    red.sync()
    with monkeypatch.context() as newer:
        newer.setattr(
            schema, "MIGRATIONS", [*schema.MIGRATIONS, ["ALTER TABLE atticd.changes ADD extra TEXT"]]
        )
        with pytest.raises(HubError, match="older atticd"):
            red.sync()
        assert [join(hub, "keeper").created for _ in range(2)] == [True, False]
        assert hub.sql("SELECT count(*), max(extra) FROM atticd.changes") == [(1, None)]
    for attempt in (red.sync, lambda: join(hub, "keeper")):
        with pytest.raises(HubError, match="newer atticd"):
            attempt()


def test_a_join_that_cannot_work_names_the_cause(hub, red):
    with pytest.raises(HubError, match=r"permission denied.*grants"):
        join(hub, "stranger")
    with pytest.raises(HubError, match="name of the role red"):
        join(hub, "blue", "red")
    with pytest.raises(HubError, match='"nowhere" does not exist'):
        join(hub, "blue", database="nowhere")
    with pytest.raises(Refused, match="leave` first"):
        member.join(red, address.parse(hub.url("red")), "another")
    hub.sql("CREATE DATABASE narrow TEMPLATE template0 ENCODING 'LATIN1'")
    with pytest.raises(HubError, match="LATIN1"):
        join(hub, "keeper", database="narrow")


def test_the_documented_grants_give_a_member_no_more_than_the_docs_say(hub, machine, blue):
    red = machine("red", space="user")
    red.share("s")
    red.note_add("user", "private")
    red.note_add("s", "shared")
    red.sync()
    row = "INSERT INTO atticd.changes VALUES ('{}', 9, '', '', '', 'red', false, '{{}}', {})"
    with psycopg.connect(hub.url("blue"), autocommit=True) as connection:
        assert connection.execute("SELECT space FROM atticd.changes").fetchall() == [("space:s",)]
        for statement in (
            row.format("space:s", "'red', 'red'"),
            row.format("space:s", "'red', 'blue'"),
            row.format("user:red", "'blue', 'blue'"),
            "UPDATE atticd.changes SET body = 'reworded'",
            "UPDATE atticd.members SET login = 'blue'",
            "DELETE FROM atticd.changes",
        ):
            with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.ForeignKeyViolation)):
                connection.execute(statement)
        assert connection.execute("UPDATE atticd.changes SET body = NULL").rowcount == 1


@pytest.mark.parametrize("isolation", ["read committed", "serializable"])
def test_a_slow_commit_is_neither_overtaken_nor_skipped(hub, relay, machine, isolation):
    hub.sql(f"ALTER DATABASE postgres SET default_transaction_isolation = '{isolation}'")
    slow, quick, reader = machine("red", port=relay.port), machine("blue"), machine("green")
    slow.note_add("s", "begun first")
    quick.note_add("s", "ready first")
    with held_before_commit(relay, slow) as (pool, _):
        overtaking = pool.submit(quick.sync)
        # With a bare sequence the second would now commit, and the reader's cursor would pass the first.
        wait_until(lambda: overtaking.done() or waits_for_a_lock(hub))
        reader.sync()
    assert overtaking.result().sent == 1
    reader.sync()
    assert reader.texts() == quick.texts() == ["begun first", "ready first"]
    assert bool(quick.syncer.hub.link.retries) == (isolation == "serializable")


def test_retries_come_to_an_end(hub, red, monkeypatch):
    monkeypatch.setattr(limits, "TEAM_TRIES_MAX", 3)
    hub.sql(
        """CREATE FUNCTION atticd.fail() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN RAISE serialization_failure; END';
        CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON atticd.changes
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION atticd.fail()"""
    )
    red.note_add("s", "x")
    with pytest.raises(HubError, match="3 times"):
        red.sync()
    hub.sql("DROP FUNCTION atticd.fail CASCADE")
    assert red.sync().sent == 1


def test_a_machine_that_falls_asleep_while_sending_does_not_hold_up_the_rest(
    relay, machine, blue, monkeypatch
):
    sleeper = machine("red", port=relay.port)
    sleeper.note_add("s", "asleep")
    blue.note_add("s", "awake")
    with monkeypatch.context() as short:
        short.setattr(limits, "TEAM_TRANSACTION_IDLE_SECONDS_MAX", 1)
        with held_before_commit(relay, sleeper):
            short.undo()
            assert blue.sync().sent == 1
    settle(sleeper, blue)
    assert blue.texts() == ["asleep", "awake"]


def test_a_commit_whose_reply_is_lost_is_not_doubled(hub, relay, machine):
    red = machine("red", port=relay.port)
    red.note_add("s", "once")
    lost = []
    relay.tap = lambda data: (
        data.startswith(b"C") and b"COMMIT" in data and not lost and not lost.append(data)
    )
    red.sync()
    assert lost and hub.sql("SELECT count(*) FROM atticd.changes") == [(1,)]


def test_a_silent_hub_is_given_up_on_and_the_error_is_kept(relay, machine, monkeypatch):
    red, thawed = machine("red", port=relay.port), threading.Event()
    red.sync()
    relay.tap = lambda data: thawed.wait() and False
    with monkeypatch.context() as short, pytest.raises(HubError, match="did not answer"):
        short.setattr(limits, "TEAM_POLL_SECONDS_MAX", 0.1)
        red.sync()
    assert member.status(red).failing and member.status(red).synced_at
    thawed.set()
    red.sync()
    assert not member.status(red).failing and "did not answer" in member.status(red).last_error


@pytest.mark.parametrize("rows_since", [0, 2, 5], ids=["behind", "level", "past"])
def test_a_hub_restored_from_an_older_dump_is_filled_again(hub, red, machine, rows_since):
    red.note_add("s", "in the dump")
    red.sync()
    dump = hub.dump()
    blue = machine("blue")
    red.note_add("s", "after, by red")
    blue.fact_set("s/k", "after, by blue")
    settle(red, blue)
    hub.restore(dump)
    green = machine("green")
    for number in range(rows_since):  # so that the lost rows' numbers are used again
        green.note_add("s", f"since {number}")
    green.sync()
    assert red.sync().hub_rewound
    settle(red, blue, green)
    assert len(green.texts()) == 3 + rows_since
    assert as_everyone_sees_it(red, "red") == as_everyone_sees_it(green, "green")
    assert hub.sql("SELECT count(*) FROM atticd.changes") == [(3 + rows_since,)]


def test_a_restore_in_the_middle_of_a_round_is_noticed(hub, red, monkeypatch):
    dump = hub.dump()
    red.note_add("s", "first")
    red.sync()
    red.note_add("s", "second")
    restores, send = [dump], red.syncer.hub.send

    def send_after_restore(*arguments):
        if restores:
            hub.restore(restores.pop())
        return send(*arguments)

    monkeypatch.setattr(red.syncer.hub, "send", send_after_restore)
    assert red.sync().sent == 2


def test_a_hub_that_lost_everything_is_filled_again_after_a_join(hub, machine):
    keeper = machine("keeper")
    keeper.note_add("s", "x")
    keeper.sync()
    hub.sql("DROP SCHEMA atticd CASCADE")
    with pytest.raises(HubError, match="team join"):
        keeper.sync()
    member.join(keeper, address.parse(hub.url("keeper")))
    assert keeper.sync().sent == 1


@pytest.mark.parametrize("how", ["backup", "copied files"])
def test_a_restored_store_gets_its_later_records_back_and_sends_its_new_ones(red, blue, how):
    red.fact_set("s/k", "in the backup")
    red.sync()
    saved = copy_of(red.drive) if how == "copied files" else Drive()
    if how == "backup":
        backup(red.drive.disk(), elsewhere(saved))
    red.fact_set("s/k", "after the backup")
    blue.note_add("s", "a teammate's")
    settle(red, blue)
    red.boot(saved)
    for number in range(9):  # these take the LSNs of records that were sent
        red.note_add("s", f"new {number}")
    settle(red, blue)
    assert len(red.texts()) == 11 and "author" not in red.fact_get("s/k")
    assert as_everyone_sees_it(red, "red") == as_everyone_sees_it(blue, "blue")
