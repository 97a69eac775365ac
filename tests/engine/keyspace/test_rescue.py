"""What repair makes of Redis keys after an effect is lost."""

import random

import pytest
from msgspec import msgpack

from atticd.engine.keyspace import codes
from atticd.engine.upkeep.key_rescue import KeyRescue
from atticd.engine.upkeep.report import Report
from support.in_process import InProcess
from support.keyspace_commands import KeyspaceCommands


@pytest.mark.parametrize("seed", range(4))
def test_each_key_is_right_or_is_reported(seed):
    chooser, run = random.Random(seed), InProcess()
    commands = KeyspaceCommands(chooser, chance=True)
    for _ in range(600):
        run(*commands.write())
    effects = run.logged_effects()
    truth = by_key(run.keyspace)
    for lost in chooser.sample(range(len(effects)), 30):
        rescue = KeyRescue(Report([]))
        for index, effect in enumerate(effects):
            rescue.skip(effect if seed % 2 else None) if index == lost else rescue.add(msgpack.encode(effect))
        rescue.finish()
        rescue.hold_back()
        assert all(truth.get(key) == value for key, value in by_key(rescue.keyspace).items()), effects[lost]


def by_key(keyspace):
    found = {}
    for effect in map(msgpack.decode, keyspace.dump()):
        found.setdefault((effect[1], effect[2]), []).append(effect)
    return found


def test_a_key_set_after_the_loss_is_kept_through_a_rename_and_a_swap():
    rescue = KeyRescue(Report([]))
    rescue.skip([codes.LIST_PUSH_RIGHT, 0, b"new", b"item"])
    for effect in ([codes.SET, 0, b"old", b"v"], [codes.RENAME, 0, b"old", b"new", 0], [codes.SWAP, 0, 3]):
        rescue.add(msgpack.encode(effect))
    rescue.finish()
    rescue.hold_back()
    assert rescue.keyspace.databases[3].get(b"new") == b"v"
