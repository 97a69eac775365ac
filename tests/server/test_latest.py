import json

import pytest


@pytest.mark.parametrize("protocol", [2, 3])
def test_latest_follows_every_change_however_often_it_is_asked(server, protocol):
    client = server.redis(protocol=protocol)
    send = client.execute_command

    def texts(*options):
        first, again = (send("LATEST", "user", *options) for _ in range(2))
        assert first == again
        return [json.loads(record)["text"] for record in again]

    old = send("NOTE", "ADD", "user", "one")
    assert texts() == ["one"]
    send("NOTE", "ADD", "user", "two")
    assert (texts(), texts("COUNT", 1)) == (["two", "one"], ["two"])
    send("NOTE", "UPDATE", old, "TEXT", "first")
    assert texts() == ["two", "first"]
    send("FORGET", "NOTE", old)
    assert texts() == ["two"]
    transaction = client.pipeline()
    for command in (("LATEST", "user"), ("NOTE", "ADD", "user", "three"), ("LATEST", "user")):
        transaction.execute_command(*command)
    before, _, after = transaction.execute()
    assert (len(before), len(after)) == (1, 2)
