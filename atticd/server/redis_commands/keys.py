"""Keys of any type."""

from typing import Any

from atticd.engine import limits as engine_limits
from atticd.engine.base.errors import Refused
from atticd.engine.keyspace import codes
from atticd.engine.keyspace.database import Database
from atticd.engine.keyspace.value import size_of, type_name
from atticd.protocol.values import OK, Encoded, status
from atticd.server import limits
from atticd.server.dispatch.session import Session
from atticd.server.dispatch.table import ONE_KEY, command
from atticd.server.redis_commands.common.numbers import integer
from atticd.server.redis_commands.common.patterns import matching
from atticd.server.redis_commands.common.scanning import ScanOptions, parse_cursor

_ALL = (1, -1, 1)
_TWO = (1, 2, 1)
_SAME = "source and destination objects are the same"


@command("UNLINK", -2, "write", "key...", "The same as DEL.", _ALL)
@command("DEL", -2, "write", "key...", "Removes keys, and counts those that existed.", _ALL)
def delete(session: Session, args: list[bytes]) -> int:
    db = session.db
    db.expire_due(args[1:])
    present = [key for key in dict.fromkeys(args[1:]) if key in db.values]
    if present:
        db.keyspace.change((codes.DELETE, db.index, *present))
    return len(present)


@command("TOUCH", -2, "readonly fast", "key...", "The same as EXISTS, since no key is ever evicted.", _ALL)
@command("EXISTS", -2, "readonly fast", "key...", "Counts the keys that exist.", _ALL)
def exists(session: Session, args: list[bytes]) -> int:
    return sum(value is not None for value in session.db.find_all(args[1:]))


@command("TYPE", 2, "readonly fast", "key", "Names the type of a key's value.", ONE_KEY)
def type_(session: Session, args: list[bytes]) -> Encoded:
    return status(type_name(session.db.find(args[1])))


@command("RENAMENX", 3, "write fast needs_disk", "key newkey", "Renames a key if the name is free.", _TWO)
@command("RENAME", 3, "write needs_disk", "key newkey", "Renames a key, replacing any other.", _TWO)
def rename(session: Session, args: list[bytes]) -> Encoded | bool:
    db, replace = session.db, args[0].upper() == b"RENAME"
    value, other = db.find_all(args[1:])
    if value is None:
        raise Refused("no such key")
    renamed = args[1] != args[2] and (other is None or replace)
    if renamed:
        db.keyspace.change((codes.RENAME, db.index, args[1], args[2], db.index))
    return OK if replace else renamed


@command("MOVE", 3, "write fast needs_disk", "key db", "Moves a key to another database.", ONE_KEY)
def move(session: Session, args: list[bytes]) -> bool:
    db, key, target = session.db, args[1], _database(session, args[2])
    if target is db:
        raise Refused(_SAME)
    if db.find(key) is None or target.find(key) is not None:
        return False
    db.keyspace.change((codes.RENAME, db.index, key, key, target.index))
    return True


@command("COPY", -3, "write denyoom", "source destination [DB db] [REPLACE]", "Copies a key.", _TWO)
def copy(session: Session, args: list[bytes]) -> bool:
    db = target = session.db
    replace, rest = False, iter(args[3:])
    for word in map(bytes.upper, rest):
        if word == b"REPLACE":
            replace = True
        elif word == b"DB" and (number := next(rest, None)) is not None:
            target = _database(session, number)
        else:
            raise Refused("syntax error")
    if target is db and args[1] == args[2]:
        raise Refused(_SAME)
    value = db.find(args[1])
    if value is None or (target.find(args[2]) is not None and not replace):
        return False
    db.keyspace.change((codes.COPY, db.index, args[1], args[2], target.index), size_of(value))
    return True


@command("KEYS", 2, "readonly", "pattern", "Names the keys that match.")
def keys(session: Session, args: list[bytes]) -> list[bytes]:
    return _live(session.db, matching(args[1], list(session.db.values)))


@command(
    "SCAN",
    -2,
    "readonly",
    "cursor [MATCH pattern] [COUNT count] [TYPE type]",
    "Names the keys, a few a call.",
)
def scan(session: Session, args: list[bytes]) -> list[Any]:
    db, cursor, options = session.db, parse_cursor(args[1]), ScanOptions(args[2:], None)
    cursor, names = db.values.slots.scan(cursor, options.count)
    names = _live(db, matching(options.pattern, names))
    if options.type_name is not None:
        names = [key for key in names if type_name(db.values[key]).encode() == options.type_name]
    return [b"%d" % cursor, names]


@command("RANDOMKEY", 1, "readonly", "", "Names a key at random.")
def randomkey(session: Session, args: list[bytes]) -> bytes | None:
    db = session.db
    while db.values:
        key = db.values.pick()
        if db.find(key) is not None:
            return key
        db.keyspace.sweep(limits.SWEEP_KEYS_MAX)
    return None


def _live(db: Database, names: list[bytes]) -> list[bytes]:
    before = len(db.values)
    db.expire_due(names)
    return names if len(db.values) == before else [key for key in names if key in db.values]


@command("DBSIZE", 1, "readonly fast", "", "Counts the database's keys.")
def dbsize(session: Session, args: list[bytes]) -> int:
    return len(session.db.values)


@command("SELECT", 2, "fast", "index", "Chooses this connection's database.")
def select(session: Session, args: list[bytes]) -> Encoded:
    session.db = _database(session, args[1])
    return OK


@command("SWAPDB", 3, "write fast needs_disk", "index1 index2", "Swaps the keys of two databases.")
def swapdb(session: Session, args: list[bytes]) -> Encoded:
    integer(args[1], "invalid first DB index")
    integer(args[2], "invalid second DB index")
    first, second = _database(session, args[1]), _database(session, args[2])
    if first is not second:
        first.keyspace.change((codes.SWAP, first.index, second.index))
    return OK


@command("FLUSHDB", -1, "write", "[ASYNC|SYNC]", "Removes the database's keys. Facts and notes stay.")
@command("FLUSHALL", -1, "write", "[ASYNC|SYNC]", "Removes every key. Facts and notes stay.")
def flush(session: Session, args: list[bytes]) -> Encoded:
    if [arg.upper() for arg in args[1:]] not in ([], [b"SYNC"], [b"ASYNC"]):
        raise Refused("syntax error")
    code = codes.FLUSH if args[0].upper() == b"FLUSHDB" else codes.FLUSH_ALL
    session.db.keyspace.change((code, session.db.index))
    return OK


def _database(session: Session, number: bytes) -> Database:
    index = integer(number)
    if not 0 <= index < engine_limits.DATABASES:
        raise Refused("DB index is out of range")
    return session.db.keyspace.databases[index]
