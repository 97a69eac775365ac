"""Hashes."""

from typing import Any

from atticd.engine.base.errors import Refused
from atticd.engine.keyspace.codes import HASH_REMOVE, HASH_SET
from atticd.engine.keyspace.database import Database
from atticd.engine.keyspace.members import Hash
from atticd.protocol.values import OK, Encoded, Pairs
from atticd.server.dispatch.session import Session
from atticd.server.dispatch.table import ONE_KEY, command, wrong_arity
from atticd.server.redis_commands.common import numbers
from atticd.server.redis_commands.common.scanning import parse_random_count, random_members, scan_members

_WRITE = "write denyoom fast"
_READ = "readonly fast"


@command("HSET", -4, _WRITE, "key (field value)...", "Sets fields, and counts the new ones.", ONE_KEY)
def hset(session: Session, args: list[bytes]) -> int:
    if len(args) % 2:
        raise wrong_arity(args[0].decode().lower())
    db = session.db
    before = len(_fields(db, args[1]))
    db.keyspace.change((HASH_SET, db.index, *args[1:]))
    return len(db.values[args[1]].members) - before


@command("HMSET", -4, _WRITE, "key (field value)...", "Sets fields.", ONE_KEY)
def hmset(session: Session, args: list[bytes]) -> Encoded:
    hset(session, args)
    return OK


@command("HSETNX", 4, _WRITE, "key field value", "Sets a field that does not exist.", ONE_KEY)
def hsetnx(session: Session, args: list[bytes]) -> bool:
    db = session.db
    absent = args[2] not in _fields(db, args[1])
    if absent:
        db.keyspace.change((HASH_SET, db.index, *args[1:]))
    return absent


@command("HDEL", -3, "write fast", "key field...", "Removes fields, and counts those that existed.", ONE_KEY)
def hdel(session: Session, args: list[bytes]) -> int:
    db = session.db
    fields = _fields(db, args[1])
    present = {field: None for field in args[2:] if field in fields}
    if present:
        db.keyspace.change((HASH_REMOVE, db.index, args[1], *present))
    return len(present)


@command("HINCRBY", 4, _WRITE, "key field increment", "Adds to a field's number.", ONE_KEY)
def hincrby(session: Session, args: list[bytes]) -> int:
    db, amount = session.db, numbers.integer(args[3])
    current = numbers.integer(_fields(db, args[1]).get(args[2], b"0"), "hash value is not an integer")
    total = numbers.integer_sum(current, amount)
    db.keyspace.change((HASH_SET, db.index, args[1], args[2], b"%d" % total))
    return total


@command("HINCRBYFLOAT", 4, _WRITE, "key field increment", "Adds a decimal number to a field's.", ONE_KEY)
def hincrbyfloat(session: Session, args: list[bytes]) -> bytes:
    db, amount = session.db, numbers.long_double(args[3])
    if amount is None:
        raise Refused("value is NaN or Infinity")
    current = numbers.long_double(_fields(db, args[1]).get(args[2], b"0"), "hash value is not a float")
    total = numbers.long_double_sum(current, amount)
    db.keyspace.change((HASH_SET, db.index, args[1], args[2], total))
    return total


@command("HGET", 3, _READ, "key field", "Gives a field's value.", ONE_KEY)
def hget(session: Session, args: list[bytes]) -> bytes | None:
    return _fields(session.db, args[1]).get(args[2])


@command("HMGET", -3, _READ, "key field...", "Gives the values of several fields.", ONE_KEY)
def hmget(session: Session, args: list[bytes]) -> list[bytes | None]:
    return list(map(_fields(session.db, args[1]).get, args[2:]))


@command("HGETALL", 2, "readonly", "key", "Gives every field with its value.", ONE_KEY)
def hgetall(session: Session, args: list[bytes]) -> dict[bytes, bytes]:
    return _fields(session.db, args[1])


@command("HKEYS", 2, "readonly", "key", "Names every field.", ONE_KEY)
def hkeys(session: Session, args: list[bytes]) -> list[bytes]:
    return list(_fields(session.db, args[1]))


@command("HVALS", 2, "readonly", "key", "Gives every value.", ONE_KEY)
def hvals(session: Session, args: list[bytes]) -> list[bytes]:
    return list(_fields(session.db, args[1]).values())


@command("HLEN", 2, _READ, "key", "Counts the fields.", ONE_KEY)
def hlen(session: Session, args: list[bytes]) -> int:
    return len(_fields(session.db, args[1]))


@command("HEXISTS", 3, _READ, "key field", "Says whether a field exists.", ONE_KEY)
def hexists(session: Session, args: list[bytes]) -> bool:
    return args[2] in _fields(session.db, args[1])


@command("HSTRLEN", 3, _READ, "key field", "Gives the length of a field's value.", ONE_KEY)
def hstrlen(session: Session, args: list[bytes]) -> int:
    return len(_fields(session.db, args[1]).get(args[2], b""))


@command("HRANDFIELD", -2, "readonly", "key [count [WITHVALUES]]", "Names fields at random.", ONE_KEY)
def hrandfield(session: Session, args: list[bytes]) -> Any:
    count, with_values = parse_random_count(args, b"WITHVALUES") if len(args) > 2 else (1, False)
    value = session.db.find_as(args[1], Hash)
    if value is None:
        return [] if len(args) > 2 else None
    picked = random_members(value, count)
    if with_values:
        return Pairs([(field, value.members[field]) for field in picked])
    return picked if len(args) > 2 else picked[0]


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


def _fields(db: Database, key: bytes) -> dict[bytes, bytes]:
    value = db.find_as(key, Hash)
    return {} if value is None else value.members
