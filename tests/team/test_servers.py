"""The verbs and the background sync, with real servers."""

import io
import json
import os
import random
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from atticd import Client
from atticd.cli import run
from atticd.engine.base import home
from atticd.team import HubError, limits, member, trust
from atticd.team.worker import keep_syncing
from support.machines import as_everyone_sees_it, settle
from support.postgres import PASSWORD
from support.projects import git, make_repository, processes_naming
from support.server import wait_until

NO_BACKGROUND = "from atticd.server.children.team import TeamSync; TeamSync.start = lambda self: None"


@pytest.fixture
def cli(monkeypatch, capsys):
    def cli(server, *arguments, code=0, stdin="", terminal=False):
        monkeypatch.setenv("ATTICD_HOME", str(server.folder))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        sys.stdin.isatty = lambda: terminal
        exit_code = run(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert exit_code == code, err
        assert PASSWORD not in out + err
        return json.loads(out) if "--json" in arguments else SimpleNamespace(out=out, err=err)

    return cli


def worker_of(server):
    with Client(server.folder, start=False) as client:
        return int(client.info("team")["team_process_id"])


def test_from_joining_to_leaving(hub, start_server, machine, cli, tmp_path, monkeypatch, scratch_home):
    server = start_server(prelude=NO_BACKGROUND)
    git(tmp_path, "config", "--global", "user.email", "Red@example.com")
    assert "joined no hub" in cli(server, "team", "status").out
    assert "team join" in cli(server, "team", "sync", code=1).err
    wrong = hub.url("red").replace(PASSWORD, "wrong-one")
    refusal = cli(server, "team", "join", wrong, code=1).err
    assert "password authentication failed" in refusal and "wrong-one" not in refusal
    assert not (server.folder / home.TEAM_HUB).exists()

    monkeypatch.setattr("typer.prompt", lambda *_, **__: PASSWORD)
    bare = hub.url("red").replace(f":{PASSWORD}", "")
    assert "no password" in cli(server, "team", "join", bare, code=1).err
    assert "as red@example.com" in cli(server, "team", "join", bare, terminal=True).out
    monkeypatch.chdir(scratch_home)
    assert "no project" in cli(server, "team", "share", code=1).err

    monkeypatch.chdir(make_repository(tmp_path / "shop", "git@example.com:acme/shop.git"))
    cli(server, "fact", "set", "--key", "port", "--content", "8443")
    cli(server, "note", "add", "Use SQLite", "--kind", "decision")
    cli(server, "note", "add", "raw", "--kind", "turn")
    asked = cli(server, "team", "share", terminal=True, stdin="n\n", code=1).out
    assert all(
        part in asked for part in ("repo/shop/port", "1 note (decision 1)", "fixes (1 so", "every member")
    )
    assert "--yes" in cli(server, "team", "share", code=1).err
    assert cli(server, "team", "sync", "--json") == []
    cli(server, "team", "share", terminal=True, stdin="y\n")
    assert "repo/shop  2 to send" in cli(server, "team", "status").out

    blue = machine("blue", "blue", space=None)
    blue.share("repo/work", named="remote:example.com/acme/shop")
    blue.fact_set("repo/work/port", "9443\x1b[2J")
    blue.note_add("repo/work", "Use DuckDB")
    assert "the names are blue, keeper" in cli(server, "team", "trust", "bleu", code=4).err
    assert "is you" in cli(server, "team", "trust", "red@example.com", code=1).err
    assert "Rules from blue now" in cli(server, "team", "trust", "Blue").out
    blue.sync()
    assert "repo/shop: sent 2, received 2" in cli(server, "team", "sync").out
    assert cli(server, "team", "status", "--json")["trusted"] == ["blue"]
    cli(server, "team", "trust", "blue", "--revoke")
    blue.fact_set("repo/work/lint", "ruff")
    blue.sync()
    assert "Waiting for review: 1" in cli(server, "team", "sync").out
    assert "still waits (1)" in cli(server, "team", "trust", "blue").out
    shown = cli(server, "team", "status").out
    assert "holds: 9443\\x1b[2J  (blue" in shown and "lost:  8443  (you" in shown
    assert cli(server, "team", "status", "--json")["conflicts"][0]["key"] == "repo/shop/port"
    for author, text in (("blue", "Use DuckDB"), ("me", "Use SQLite")):
        assert [hit["text"] for hit in cli(server, "search", "use", "--author", author, "--json")] == [text]

    cli(server, "team", "leave", "--space", "repo/shop")
    assert "not shared" in cli(server, "team", "leave", "--space", "repo/shop", code=1).err
    (server.folder / home.TEAM_HUB).write_text(PASSWORD)
    assert "damaged" in cli(server, "team", "status", code=1).err
    cli(server, "team", "leave")
    assert len(cli(server, "latest", "--json")) == 3
    assert cli(server, "team", "status", "--json")["trusted"] == []
    git(tmp_path, "config", "--global", "user.email", "changed@example.com")
    assert "as red@example.com" in cli(server, "team", "join", "-", stdin=hub.url("red") + "\r\n").out


def test_forgetting_for_everyone_asks_by_name_even_with_yes(hub, start_server, blue, machine, cli):
    server, green = start_server(prelude=NO_BACKGROUND), machine("green")
    cli(server, "team", "join", hub.url("red"))
    cli(server, "team", "share", "--space", "s", "--yes")
    kept = blue.note_add("s", "kept by the rest")
    note = blue.note_add("s", "hush", session="chat")
    green.fact_set("s/k", "hush")
    settle(blue, green)
    cli(server, "team", "sync")
    cli(server, "review", "accept", "--all")

    assert "remain in other stores, as far as blue" in cli(server, "forget", "note", kept, "--yes").out
    for what, names in (
        (["note", note], "blue"),
        (["chat", "chat", "--space", "s"], "blue"),
        (["fact", "s/k", "--space", "s"], "green"),
        (["--matching", "hush"], "blue, green"),
        (["space", "s"], "blue, green"),
    ):
        assert f"records by {names} for" in cli(server, "forget", *what, "--everyone", "--yes", code=1).err
    cli(server, "team", "sync")
    settle(blue)
    assert len(blue.texts()) == 3

    cli(server, "forget", "space", "s", "--everyone", stdin="y\n")
    cli(server, "team", "sync")
    settle(blue)
    blue.accept_all()
    assert blue.texts() == ["kept by the rest"]


def test_the_background_sync_keeps_the_password_waits_for_nothing_and_ends_with_the_server(
    hub, relay, start_server, blue, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("PGOPTIONS", "--no-such-option=1")  # as for some other database
    server = start_server()
    monkeypatch.delenv("PGOPTIONS")
    assert not worker_of(server)
    cli(server, "team", "join", hub.url("red", relay.port) + "?sslmode=disable")
    cli(server, "team", "share", "--space", "s", "--yes")
    with Client(server.folder, start=False) as client:
        blue.note_add("s", "from blue")
        client.note_add("s", "from red")
        client.execute("SET", "s", "a Redis value")
        wait_until(lambda: blue.sync() and len(blue.texts()) == len(client.latest("s")) == 2)
        assert "Redis value" not in hub.dump()

        cli(server, "backup", tmp_path / "backup")
        assert "from blue" in cli(server, "export").out
        files = [*server.folder.rglob("*"), *(tmp_path / "backup").iterdir()]
        holders = [path for path in files if path.is_file() and PASSWORD.encode() in path.read_bytes()]
        assert [(path, path.stat().st_mode & 0o777) for path in holders] == [
            (server.folder / home.TEAM_HUB, 0o600)
        ]
        assert PASSWORD not in server.log + str(client.info()) and not processes_naming(PASSWORD)
        cli(server, "team", "status", "--json")

        frozen, thawed = threading.Event(), threading.Event()
        relay.tap = lambda data: frozen.set() or (thawed.wait() and False)
        assert frozen.wait(60)
        client.fact_set("s/k", "while the hub is silent")
        assert "while the hub is silent" in client.context("s")["text"]
        assert cli(server, "team", "status", "--json")["spaces"][0]["to_send"] == 1
        cli(server, "team", "leave")
        thawed.set()
    assert not worker_of(server)

    cli(server, "team", "join", hub.url("red"))
    assert worker_of(server) in processes_naming("team.worker", server.folder)
    server.kill()
    wait_until(lambda: not processes_naming("team.worker", server.folder))


def test_three_servers_converge_while_they_and_the_hub_are_killed(hub, start_server, store_folder, cli):
    chance, roles = random.Random(1), ("red", "blue", "green")
    quick = "from atticd.server import limits; limits.TEAM_RESPAWN_SECONDS = 0.2"
    servers = [start_server(folder=store_folder.with_name(role), prelude=quick) for role in roles]
    clients = [Client(server.folder, start=False) for server in servers]
    for server, role in zip(servers, roles, strict=True):
        cli(server, "team", "join", hub.url(role))
        cli(server, "team", "share", "--space", "s", "--yes")
    for client in clients:
        for role in roles:
            trust.set_trust(client, role, True)

    def rows():
        return hub.sql("SELECT count(*) FROM atticd.changes")[0][0]

    kept = set()
    for kill in (
        lambda: os.kill(worker_of(servers[0]), signal.SIGKILL),
        lambda: servers[1].kill() or servers[1].start(),
        lambda: hub.crash() or hub.start(),
    ):
        before = rows()
        for client in clients:
            ids = client.note_add_many({"space": "s", "text": f"{chance.random()}"} for _ in range(400))
            client.fact_set(f"s/{chance.choice('ab')}", f"{chance.random()}")
            client.forget_note(ids.pop(chance.randrange(len(ids))))
            kept.update(ids)
        wait_until(lambda before=before: rows() > before, 120)  # some are sending, and the rest are about to
        kill()

    for client in clients:
        wait_until(lambda client=client: client.info("atticd")["notes"] == str(len(kept)), 120)
    for server in servers * 2:
        cli(server, "team", "sync")
    first, *others = map(as_everyone_sees_it, clients, roles)
    assert others == [first] * 2 and set(first[1]) - {"s/a", "s/b"} == kept
    assert hub.sql("SELECT count(*) FROM atticd.changes WHERE body IS NOT NULL") == [(len(kept) + 9,)]
    for client in clients:
        assert not member.status(client).failing
        client.close()


def test_failures_back_off_up_to_a_limit_and_are_logged_once(capsys):
    results, pauses = iter([False] * 9 + [True, False]), []

    def run_round():
        if not next(results):
            raise HubError("unreachable")

    with pytest.raises(StopIteration):
        keep_syncing(run_round, pauses.append)
    assert limits.TEAM_ROUND_SECONDS < pauses[0] < pauses[1] < pauses[2] < pauses[8]
    assert max(pauses) <= limits.TEAM_BACKOFF_SECONDS_MAX
    assert pauses[9] <= limits.TEAM_ROUND_SECONDS < pauses[10] < pauses[1]
    assert capsys.readouterr().err.count("unreachable") == 2


def test_without_the_extra_the_message_says_how_to_get_it(store_folder):
    program = "import sys; sys.modules['psycopg'] = None; from atticd.__main__ import main; main()"
    command = [sys.executable, "-P", "-c", program, "team", "join", "postgresql:///m", "--dir", store_folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "atticd[team]" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert not store_folder.exists()
