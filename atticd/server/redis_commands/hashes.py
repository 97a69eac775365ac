"""Hashes."""

from typing import Any

from atticd.engine.base.errors import Refused
from atticd.engine.keyspace.codes import HASH_REMOVE, HASH_SET
from atticd.engine.keyspace.members import Hash
from atticd.protocol.values import OK, Encoded
from atticd.server.dispatch.session import Session
from atticd.server.dispatch.table import ONE_KEY, command, wrong_arity
from atticd.server.redis_commands.common import numbers
from atticd.server.redis_commands.common.scanning import (
    members_of,
    random_reply,
    remove_members,
    scan_members,
)

_WRITE = "write denyoom fast"
_READ = "readonly fast"


@command("HSET", -4, _WRITE, "key (field value)...", "Sets fields, and counts the new ones.", ONE_KEY)
def hset(session: Session, args: list[bytes]) -> int:
    if len(args) % 2:
        raise wrong_arity(args[0].decode().lower())
    db = session.db
    before = len(members_of(db, args[1], Hash))
    db.keyspace.change((HASH_SET, db.index, *args[1:]))
    return len(db.values[args[1]].members) - before


@command("HMSET", -4, _WRITE, "key (field value)...", "Sets fields.", ONE_KEY)
def hmset(session: Session, args: list[bytes]) -> Encoded:
    hset(session, args)
    return OK


@command("HSETNX", 4, _WRITE, "key field value", "Sets a field that does not exist.", ONE_KEY)
def hsetnx(session: Session, args: list[bytes]) -> bool:
    db = session.db
    absent = args[2] not in members_of(db, args[1], Hash)
    if absent:
        db.keyspace.change((HASH_SET, db.index, *args[1:]))
    return absent


@command("HDEL", -3, "write fast", "key field...", "Removes fields, and counts those that existed.", ONE_KEY)
def hdel(session: Session, args: list[bytes]) -> int:
    return remove_members(session.db, args, Hash, HASH_REMOVE)


@command("HINCRBY", 4, _WRITE, "key field increment", "Adds to a field's number.", ONE_KEY)
def hincrby(session: Session, args: list[bytes]) -> int:
    db, amount = session.db, numbers.integer(args[3])
    current = numbers.integer(
        members_of(db, args[1], Hash).get(args[2], b"0"), "hash value is not an integer"
    )
    total = numbers.integer_sum(current, amount)
    db.keyspace.change((HASH_SET, db.index, args[1], args[2], b"%d" % total))
    return total


@command("HINCRBYFLOAT", 4, _WRITE, "key field increment", "Adds a decimal number to a field's.", ONE_KEY)
def hincrbyfloat(session: Session, args: list[bytes]) -> bytes:
    db, amount = session.db, numbers.long_double(args[3])
    if amount is None:
        raise Refused("value is NaN or Infinity")
    current = numbers.long_double(
        members_of(db, args[1], Hash).get(args[2], b"0"), "hash value is not a float"
    )
    total = numbers.long_double_sum(current, amount)
    db.keyspace.change((HASH_SET, db.index, args[1], args[2], total))
    return total


@command("HGET", 3, _READ, "key field", "Gives a field's value.", ONE_KEY)
def hget(session: Session, args: list[bytes]) -> bytes | None:
    return members_of(session.db, args[1], Hash).get(args[2])


@command("HMGET", -3, _READ, "key field...", "Gives the values of several fields.", ONE_KEY)
def hmget(session: Session, args: list[bytes]) -> list[bytes | None]:
    return list(map(members_of(session.db, args[1], Hash).get, args[2:]))


@command("HGETALL", 2, "readonly", "key", "Gives every field with its value.", ONE_KEY)
def hgetall(session: Session, args: list[bytes]) -> dict[bytes, bytes]:
    return members_of(session.db, args[1], Hash)


@command("HKEYS", 2, "readonly", "key", "Names every field.", ONE_KEY)
def hkeys(session: Session, args: list[bytes]) -> list[bytes]:
    return list(members_of(session.db, args[1], Hash))


@command("HVALS", 2, "readonly", "key", "Gives every value.", ONE_KEY)
def hvals(session: Session, args: list[bytes]) -> list[bytes]:
    return list(members_of(session.db, args[1], Hash).values())


@command("HLEN", 2, _READ, "key", "Counts the fields.", ONE_KEY)
def hlen(session: Session, args: list[bytes]) -> int:
    return len(members_of(session.db, args[1], Hash))


@command("HEXISTS", 3, _READ, "key field", "Says whether a field exists.", ONE_KEY)
def hexists(session: Session, args: list[bytes]) -> bool:
    return args[2] in members_of(session.db, args[1], Hash)


@command("HSTRLEN", 3, _READ, "key field", "Gives the length of a field's value.", ONE_KEY)
def hstrlen(session: Session, args: list[bytes]) -> int:
    return len(members_of(session.db, args[1], Hash).get(args[2], b""))


@command("HRANDFIELD", -2, "readonly", "key [count [WITHVALUES]]", "Names fields at random.", ONE_KEY)
def hrandfield(session: Session, args: list[bytes]) -> Any:
    return random_reply(session.db, args, Hash, b"WITHVALUES")


@command(
    "HSCAN",
    -3,
    "readonly",
    "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
    "Gives the fields, a few a call.",
    ONE_KEY,
)
def hscan(session: Session, args: list[bytes]) -> list[Any]:
    cursor, found, with_values = scan_members(session.db, args, Hash)
    return [cursor, [item for pair in found.items() for item in pair] if with_values else list(found)]
