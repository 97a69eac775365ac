import json

import pytest
import redis


@pytest.mark.parametrize(
    ("line", "breaks"),
    [
        *(
            (line, True)
            for line in ("SET k v", "APPEND k v", "DEL k", "EXPIRE k 100", "RENAME k j", "MOVE k 1")
        ),
        *((line, True) for line in ("RPUSH l b", "RENAME s absent", "SMOVE s absent a", "SUNIONSTORE k s")),
        *(
            (line, True)
            for line in ("FLUSHDB", "FLUSHALL", "SWAPDB 0 1", "LMOVE l l LEFT RIGHT", "LTRIM l 0 -1")
        ),
        *(
            (line, False)
            for line in ("GET k", "SETNX k w", "LREM l 0 z", "DEL absent", "INCR k", "SWAPDB 1 2")
        ),
        *((line, False) for line in ("COPY s k DB 1", "SET other v", "FACT SET user/k v")),
    ],
)
def test_another_client_breaks_a_watch_by_changing_a_key(run, line, breaks):
    run.transaction("SET k v", "RPUSH l a", "SADD s a")
    run("WATCH k l absent")
    run(line, session=run.connect())
    assert run.transaction("SET done 1") == (None if breaks else [b"OK"])
    assert run.transaction("SET done 1") == [b"OK"]


@pytest.mark.parametrize(
    "lines", [["UNWATCH"], ["MULTI", "DISCARD"], ["RESET"], ["MULTI", "NONSENSE", "EXEC"]]
)
def test_a_watch_ends(run, lines):
    for line in ["WATCH k", *lines, "SET k v"]:
        run(line)
    assert not run.session.db.watchers and run.transaction("GET k") == [b"v"]


def test_a_watch_guards_facts_and_notes_and_all_survive_a_kill(server):
    client, other = server.redis(), server.redis()
    for interfere in (True, False):
        with client.pipeline() as pipeline:
            pipeline.watch("turn")
            if interfere:
                other.incr("turn")
            pipeline.multi()
            pipeline.rpush("chat", "hello")
            pipeline.execute_command("FACT", "SET", "user/name", "Ada")
            pipeline.execute_command("NOTE", "ADD", "user", "said hello")
            if interfere:
                with pytest.raises(redis.WatchError):
                    pipeline.execute()
            else:
                pipeline.execute()
    server.kill()
    client = server.start().redis()
    assert client.execute_command("FACT", "GET", "user/name") == b"Ada"
    assert client.lrange("chat", 0, -1) == [b"hello"]
    client.flushall()
    assert [json.loads(note)["text"] for note in client.execute_command("LATEST", "user")] == ["said hello"]
