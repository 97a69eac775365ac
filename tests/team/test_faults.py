"""Only an invalid record is skipped, and no row or space stops the others."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from atticd.agent.place import locate
from atticd.client.errors import from_reply
from atticd.team import HubError, address, limits, member
from support.machines import as_everyone_sees_it, settle
from support.postgres import documented_grants, pooler_program, running_pooler
from support.projects import git, make_repository

LARGEST = 2**63 - 1


def insert(hub, seq, body="NULL", **where):
    hub.sql(
        f"""INSERT INTO atticd.changes (space, seq, mark, item, version, author, erases, body, sender, login)
        VALUES ('space:s', {seq}, 'm', 'note:{"a" * 20}', '', 'blue', false, {body}, 'blue', 'blue')""",
        **where,
    )


@pytest.mark.parametrize(
    "reply", ["ERR internal error; the server's log has the details", "CORRUPT x", "OOM x", "LOADING x"]
)
def test_a_passing_local_fault_skips_no_row(red, blue, monkeypatch, reply):
    red.note_add("s", "x")
    red.sync()
    with monkeypatch.context() as failing, pytest.raises(HubError):
        failing.setattr(blue, "merge_many", lambda records: [from_reply(reply) for _ in records])
        blue.sync()
    blue.sync()
    assert (blue.texts(), blue.status().rejected) == (["x"], 0)


@pytest.mark.parametrize("seqs", [[LARGEST], [LARGEST - 1], [2**62, 2**62 + 1, LARGEST], [2**32 + 1, 2**40]])
def test_a_row_numbered_far_ahead_stops_nothing(hub, red, blue, machine, seqs):
    red.note_add("s", "before")
    settle(red, blue)
    for seq in seqs:
        insert(hub, seq)
    red.note_add("s", "red")
    blue.note_add("s", "blue")
    late = machine("green")
    settle(red, blue, late)
    assert red.texts() == blue.texts() == late.texts() == ["before", "blue", "red"]
    assert (red.status().rejections[-1].seq, red.status().rejections[-1].sender) == (seqs[-1], "blue")
    assert red.status().to_receive == 0 and not member.status(red).failing


def test_a_cursor_that_had_followed_such_a_row_recovers(hub, red, blue, monkeypatch):
    insert(hub, LARGEST)
    with monkeypatch.context() as trusting_any_number:
        trusting_any_number.setattr(limits, "TEAM_GAP_ROWS_MAX", LARGEST)
        red.sync()
    blue.note_add("s", "blue")
    red.note_add("s", "red")
    settle(blue, red)
    assert red.texts() == blue.texts() == ["blue", "red"]


def test_a_row_that_is_not_utf8_is_skipped_alone(cluster, blank):
    cluster.sql("DROP DATABASE IF EXISTS raw")
    cluster.sql("CREATE DATABASE raw OWNER keeper ENCODING 'SQL_ASCII' TEMPLATE template0")
    machines = {role: blank() for role in ("keeper", "blue")}
    for role, each in machines.items():
        member.join(each, address.parse(cluster.url(role, database="raw")), role)
        each.share("s")
        cluster.sql(documented_grants(), database="raw")
    keeper, blue = machines.values()
    blue.note_add("s", "before é")
    blue.sync()
    insert(cluster, 2, r"E'\xff'", database="raw")
    blue.note_add("s", "after")
    settle(blue, keeper)
    assert keeper.texts() == ["after", "before é"]
    assert [(each.seq, each.reason) for each in keeper.status().rejections] == [(2, "it is not UTF-8")]


def test_a_space_that_someone_holds_stops_no_other_and_sits_out_rounds(hub, red, blue, monkeypatch):
    monkeypatch.setattr(limits, "TEAM_LOCK_SECONDS_MAX", 0.05)
    monkeypatch.setattr(limits, "TEAM_ROUND_SECONDS", 1000)
    for each in (red, blue):
        each.share("t")
    red.note_add("s", "first")
    red.sync()
    red.note_add("s", "held up")
    red.note_add("t", "goes on")
    with hub.connect() as holder, holder.transaction():
        holder.execute("SELECT 1 FROM atticd.spaces WHERE space = 'space:s' FOR UPDATE")
        held, other = red.syncer.round()
    assert ("holding the space" in held.error, other.error, other.sent) == (True, None, 1)
    assert member.status(red).failing and member.status(red).last_error.startswith("s: ")
    assert red.syncer.round(backing_off=True)[0].error
    settle(red, blue)
    assert blue.texts() == ["first", "held up"] and not member.status(red).failing


@pytest.mark.parametrize("named", [None, "api"])
@pytest.mark.parametrize("agreement_kept", [True, False])
def test_a_space_with_a_new_remote_is_not_synced_until_it_is_shared_again(
    hub, machine, named, agreement_kept
):
    red = machine("red", space=None)
    space = red.space_resolve("api", checkout="checkout:1", origin="remote:h/team/api")
    red.share(space, named=named)
    if not agreement_kept:  # as the first release left it
        red.setting_delete(space, "team-remotes")
    red.note_add(space, "for the team")
    red.sync()
    red.store.memory.bind_space(space, ["checkout:1", "remote:h/team/api", "remote:h/private/other"])
    red.note_add(space, "hush")
    with pytest.raises(HubError, match=r"h/private/other.*team share"):
        red.sync()
    assert "hush" not in hub.dump() and red.status().paused
    red.share(space)
    assert red.sync().sent and not red.status().paused
    old_team = hub.sql("SELECT body FROM atticd.changes WHERE space = 'remote:h/team/api'")
    assert "hush" not in str(old_team)


@pytest.mark.parametrize(
    "change", [("set-url", "origin", "git@example.com:me/diary.git"), ("remove", "origin")]
)
@pytest.mark.parametrize("with_a_second_clone", [False, True])
def test_nothing_saved_after_a_real_change_of_remote_is_sent(
    hub, machine, tmp_path, change, with_a_second_clone
):
    red, remote = machine("red", space=None), "git@example.com:acme/shop.git"
    red.share(locate(red, shop := make_repository(tmp_path / "shop", remote)).space)
    if with_a_second_clone:
        locate(red, make_repository(tmp_path / "again", remote))
    red.note_add("repo/shop", "for the team")
    red.sync()
    git(shop, "remote", *change)
    red.note_add(locate(red, shop).space, "hush")
    red.syncer.round()
    assert "for the team" in hub.dump() and "hush" not in hub.dump()


def test_a_remote_that_changes_during_a_round_sends_nothing(hub, machine, monkeypatch):
    red = machine("red", space=None)
    red.share(space := red.space_resolve("api", checkout="checkout:1", origin="remote:h/team/api"))

    def changes(*arguments, real=red.changes, **named):
        red.store.memory.bind_space(space, ["checkout:1", "remote:h/private/other"])
        red.note_add(space, "hush")
        return real(*arguments, **named)

    monkeypatch.setattr(red, "changes", changes)
    assert red.syncer.round()[0].error and "hush" not in hub.dump()


@pytest.mark.skipif(pooler_program() is None, reason="PgBouncer is not installed")
def test_sync_through_pgbouncer_in_transaction_mode(hub, machine, monkeypatch):
    monkeypatch.setattr(
        limits, "TEAM_PAGE_ROWS", 4
    )  # so that each statement runs often enough to be prepared
    roles = ("red", "red", "red", "blue")
    with running_pooler(hub) as port:
        machines = [machine(role, port=port) for role in roles]
        together = threading.Barrier(len(machines))

        def work(each):
            together.wait()
            for number in range(10):
                ids = [each.note_add("s", f"{each.folder.name} {number} {copy}") for copy in range(5)]
                each.fact_set("s/k", f"{each.folder.name} {number}")
                each.sync()
                each.forget_note(ids[0])

        with ThreadPoolExecutor(len(machines)) as threads:
            list(threads.map(work, machines))
        settle(*machines)
        assert hub.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'red'")[0][0] <= 2
    first, *others = map(as_everyone_sees_it, machines, roles)
    assert others == [first] * 3 and len(first[1]) == 4 * 10 * 4 + 1
    assert not any(each.status().rejected for each in machines)
