"""What operators use: INFO, CONFIG, CLIENT, SLOWLOG, and Redis's own tools."""

import os
import pty
import select
import subprocess
import tempfile
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import redis

from atticd.engine.base import home
from support.programs import program
from support.server import Server, running, wait_until


@pytest.fixture(scope="module")
def shared():
    with (
        tempfile.TemporaryDirectory(prefix="atticd-", ignore_cleanup_errors=True) as parent,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("HOME", parent)
        patch.setenv("ATTICD_MODEL", "off")
        with running(Server(Path(parent, "store"), tcp=True)) as server:
            yield server


@pytest.fixture
def client(shared):
    client = shared.redis(decode_responses=True)
    client.flushall()
    return client


def tool(server, name, *arguments, **options):
    command = [program(name), "-s", server.folder / home.SOCKET, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=150, **options)
    assert done.stderr == ""
    return done.stdout


@contextmanager
def terminal(server, *arguments):
    """Gives a function that types, and then reads until some text appears."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 200))
    command = [program("redis-cli"), "-s", server.folder / home.SOCKET, *arguments]
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as cli:

        def expect(wanted, typed=b""):
            os.write(ours, typed)
            seen, deadline = b"", time.monotonic() + 60
            while wanted not in seen:
                assert select.select([ours], [], [], max(deadline - time.monotonic(), 0))[0], seen
                seen += os.read(ours, 1 << 16)
            return seen

        try:
            yield expect
        finally:
            cli.kill()
            os.close(ours)
            os.close(theirs)


def test_a_bare_redis_benchmark_run_completes(shared, client):
    lines = tool(shared, "redis-benchmark", "-n", "200", "--csv").splitlines()
    names = {line.split('"')[1].split()[0] for line in lines[1:]}
    assert names >= {"PING_INLINE", "SET", "GET", "LPOP", "SPOP", "ZPOPMIN", "LRANGE_600", "MSET", "XADD"}


def test_redis_cli_scans_and_finds_big_keys(shared, client):
    lines = [f"SET key{number} v" for number in range(300)]
    lines += ["RPUSH l a b c", "HSET h f v", "SADD s a b", "ZADD z 1 a", "XADD x * f v"]
    assert "errors: 0, replies: 305" in tool(shared, "redis-cli", "--pipe", input="\r\n".join([*lines, ""]))
    assert sorted(tool(shared, "redis-cli", "--scan", "--pattern", "key29?").split()) == [
        f"key29{n}" for n in range(10)
    ]
    report = tool(shared, "redis-cli", "--bigkeys")
    assert "Sampled 305 keys" in report and '"l" has 3 items' in report and '"x" has 1 entries' in report
    assert "Sampled 305 keys" in tool(shared, "redis-cli", "--memkeys")


def test_redis_cli_shows_statistics_and_latency(shared, client):
    client.mset({str(number): "v" for number in range(77)})
    with terminal(shared, "--stat") as expect:
        assert b"\n77 " in expect(b"(+")
    assert int(tool(shared, "redis-cli", "--latency", "-i", "0.1", "--raw").split()[-1]) > 0


@pytest.mark.parametrize(
    ("typed", "hint"),
    [(b"fact set ", b"key text [IFREV n]"), (b"search ", b"query [IN space"), (b"set k v ", b"[NX|XX]")],
)
def test_interactive_redis_cli_gives_hints(shared, typed, hint):
    with terminal(shared) as expect:
        expect(b"> ")
        expect(hint, typed)


def test_info_and_memory_usage_follow_the_keys(client):
    client.set("small", "v", ex=1000)
    client.rpush("large", *["x" * 1000] * 1000)
    info = client.info("all")
    assert (
        client.memory_usage("small")
        < 500
        < 10**6
        < client.memory_usage("large", samples=0)
        < info["used_memory"]
    )
    assert client.memory_usage("absent") is None
    assert info["db0"]["keys"] == 2 and 0 < info["db0"]["avg_ttl"] <= 10**6
    assert info["used_memory_human"] == "1.00M" and info["role"] == client.role()[0] == "master"


@pytest.mark.parametrize(
    "setting",
    [
        "appendfsync everysec",
        "appendonly no",
        "no-appendfsync-on-rewrite yes",
        "maxmemory-policy allkeys-lru",
    ],
)
def test_config_set_cannot_weaken_durability(client, setting):
    before = client.config_get("*")
    with pytest.raises(redis.ResponseError, match="syncs every write"):
        client.execute_command("CONFIG", "SET", "maxmemory", "1kb", *setting.split())
    assert client.config_get("*") == before and client.config_set("appendfsync", "ALWAYS")


def test_maxmemory_can_be_changed(client):
    client.config_set("maxmemory", "1kb")
    with pytest.raises(redis.OutOfMemoryError):
        client.set("k", "x" * 2000)
    client.config_set("maxmemory", "2g")
    assert client.set("k", "x" * 2000) and client.config_get("maxmemory") == {"maxmemory": "2000000000"}


def test_the_slowlog_keeps_commands_but_no_password_or_note(shared, client):
    client.config_set("slowlog-log-slower-than", 0)
    client.slowlog_reset()
    client.set("k", "x" * 200)
    client.execute_command("AUTH", shared.password)
    client.execute_command("NOTE", "ADD", "user", "private")
    client.config_set("slowlog-log-slower-than", -1)
    commands = [entry["command"].decode() for entry in client.slowlog_get(3)]
    assert commands == ["NOTE ADD (redacted)", "AUTH (redacted)", f"SET k {'x' * 128}... (72 more bytes)"]
    client.config_set("slowlog-max-len", 1)
    assert client.slowlog_len() == 1


def test_clients_are_listed_and_killed(shared, client):
    victim = shared.raw(tcp=True)
    victim.call("HELLO", "2", "AUTH", "default", shared.password, "SETNAME", "victim")
    victim.call("SELECT", "3")
    victim.call("WATCH", "k")
    (line,) = (one for one in client.client_list() if one["name"] == "victim")
    assert (line["db"], line["cmd"], line["watch"]) == ("3", "watch", "1")
    assert line["addr"] == f"127.0.0.1:{victim.socket.getsockname()[1]}"
    assert (
        client.client_info()["id"] == client.client_id()
        and client.client_kill_filter(_id=client.client_id()) == 0
    )
    assert client.client_kill(line["addr"]) and client.client_kill_filter(_id=line["id"]) == 0
    with pytest.raises(EOFError):
        victim.read()
    itself = shared.raw()
    assert itself.call("CLIENT", "KILL", "ID", itself.call("CLIENT", "ID"), "SKIPME", "no") == 1
    with pytest.raises(EOFError):
        itself.read()


def test_shutdown_stops_the_server_with_every_write_kept(server):
    server.redis().set("k", "v")
    tool(server, "redis-cli", "SHUTDOWN", "NOSAVE")
    assert wait_until(lambda: server.process.poll() is not None) and server.process.returncode == 0
    assert server.start().redis().get("k") == b"v"
