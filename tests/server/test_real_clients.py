import asyncio
import json
import subprocess

import pytest
import redis
import redis.asyncio

from support.programs import program

BINARY = bytes(range(256)) + b"\r\n"


@pytest.fixture
def tcp_server(start_server):
    return start_server(tcp=True)


@pytest.mark.parametrize("protocol", [2, 3])
def test_redis_py(tcp_server, protocol):
    client = redis.Redis(
        port=tcp_server.port, password=tcp_server.password, protocol=protocol, client_name="me"
    )
    assert client.ping() and client.echo(BINARY) == BINARY and client.client_getname() in ("me", b"me")
    assert client.mset({BINARY: BINARY, "empty": ""})
    assert client.mget(BINARY, "empty", "none") == [BINARY, b"", None]
    assert client.pipeline().incr("n").incr("n", 5).exists("n", "none").delete("n").execute() == [1, 6, 1, 1]
    assert client.config_get("append*") == {"appendonly": "yes", "appendfsync": "always"}
    assert client.info()["loading"] == client.info("cluster")["cluster_enabled"] == 0
    assert client.command()["get"]["arity"] == 2

    pipeline = client.pipeline()
    pipeline.execute_command("FACT", "SET", "repo/shop/tests", "Run tests with make test.")
    pipeline.execute_command("NOTE", "ADD", "repo/shop", "Chose SQLite for the cache", "KIND", "decision")
    pipeline.execute_command("LATEST", "repo/shop")
    pipeline.execute_command("SEARCH", "how do I run the tests?", "IN", "repo/shop", "COUNT", 1)
    revision, note_id, (note,), (hit,) = pipeline.execute()
    assert (revision, json.loads(note)["id"], json.loads(hit)["key"]) == (
        1,
        note_id.decode(),
        "repo/shop/tests",
    )


@pytest.mark.parametrize("protocol", [2, 3])
async def test_concurrent_asyncio_writers_share_syncs(tcp_server, protocol):
    async with redis.asyncio.Redis(
        port=tcp_server.port, password=tcp_server.password, protocol=protocol
    ) as client:

        async def write():
            async with client.pipeline(transaction=False) as pipeline:
                for _ in range(10):
                    pipeline.incr("n")
                return await pipeline.execute()

        counts = [count for counts in await asyncio.gather(*(write() for _ in range(20))) for count in counts]
        assert sorted(counts) == list(range(1, 201))
        assert (await client.info())["syncs"] < 100
        note_id = await client.execute_command("NOTE", "ADD", "p", "café")
        assert json.loads(await client.execute_command("NOTE", "GET", note_id))["text"] == "café"


@pytest.mark.parametrize("version", ["-2", "-3"])
def test_redis_cli(tcp_server, version):
    def cli(*arguments, **options):
        login = ["-p", str(tcp_server.port), "-a", tcp_server.password, "--no-auth-warning", version]
        command = [program("redis-cli"), *login, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout

    assert cli("FACT", "SET", "repo/shop/tests", "Run make test") == "1\n"
    assert cli("FACT", "GET", "repo/shop/tests") == "Run make test\n"
    assert "errors: 0, replies: 500" in cli("--pipe", input='NOTE ADD repo/shop "a piped note"\r\n' * 500)
    assert json.loads(cli("LATEST", "repo/shop", "COUNT", "1"))["text"] == "a piped note"
    assert json.loads(cli("SEARCH", "make"))["key"] == "repo/shop/tests"
