# cython: annotation_typing=True
"""Strings."""

from typing import Any

from atticd.engine import limits as engine_limits
from atticd.engine.base.errors import Refused, WrongType
from atticd.engine.checksum import SEAL_BYTES, unseal
from atticd.engine.keyspace import codes
from atticd.engine.keyspace.database import Database
from atticd.engine.keyspace.long_string import LongString
from atticd.engine.keyspace.value import size_of, type_name
from atticd.protocol.values import OK, Encoded
from atticd.server import limits
from atticd.server.dispatch.session import Session
from atticd.server.dispatch.table import ONE_KEY, command, wrong_arity
from atticd.server.redis_commands.common import numbers
from atticd.server.redis_commands.common.numbers import integer

_TIMES = (b"EX", b"PX", b"EXAT", b"PXAT")
_TIME_SYNTAX = "(EX seconds)|(PX milliseconds)|(EXAT unix-time-seconds)|(PXAT unix-time-milliseconds)"
_WRITE = "write denyoom fast"


# In most cases `Session.execute_plain` makes the calls of these two itself, which spares a list of arguments.
@command("GET", 2, "readonly fast", "key", "Gives a key's value.", ONE_KEY)
def get(session: Session, args: list[bytes]) -> bytes | None:
    return session.db.get(args[1])


@command(
    "SET", -3, _WRITE, f"key value [NX|XX] [GET] [{_TIME_SYNTAX}|KEEPTTL]", "Sets a key's value.", ONE_KEY
)
def set_(session: Session, args: list[bytes]) -> Any:
    if len(args) > 3:
        return _set_with_options(session.db, args)
    session.db.set(args[1], args[2])
    return OK


def _set_with_options(db: Database, args: list[bytes]) -> Any:
    key = args[1]
    flags, unit, time = _options(args[3:], (b"NX", b"XX", b"GET"), b"KEEPTTL")
    expiry = _expiry(db, unit, time, "set")
    reply = db.get(key) if b"GET" in flags else OK
    exists = reply is not None if b"GET" in flags else db.find(key) is not None
    if (b"NX" if exists else b"XX") in flags:
        return reply if b"GET" in flags else None
    if expiry is None or expiry > db.keyspace.now():
        _store(db, key, args[2], db.expiries.get(key) if unit == b"KEEPTTL" else expiry)
    elif exists:
        db.keyspace.change((codes.DELETE, db.index, key))
    return reply


@command("SETNX", 3, _WRITE, "key value", "Sets a key that does not exist.", ONE_KEY)
def setnx(session: Session, args: list[bytes]) -> bool:
    absent = session.db.find(args[1]) is None
    if absent:
        session.db.set(args[1], args[2])
    return absent


@command("PSETEX", 4, _WRITE, "key milliseconds value", "Sets a key's value and time to live.", ONE_KEY)
@command("SETEX", 4, _WRITE, "key seconds value", "Sets a key's value and time to live.", ONE_KEY)
def setex(session: Session, args: list[bytes]) -> Encoded:
    name = args[0].decode().lower()
    _store(
        session.db, args[1], args[3], _expiry(session.db, b"EX" if name == "setex" else b"PX", args[2], name)
    )
    return OK


@command("GETSET", 3, _WRITE, "key value", "Sets a key's value, and gives the old one.", ONE_KEY)
def getset(session: Session, args: list[bytes]) -> bytes | None:
    old = session.db.get(args[1])
    session.db.set(args[1], args[2])
    return old


@command("GETDEL", 2, "write fast", "key", "Removes a key, and gives its value.", ONE_KEY)
def getdel(session: Session, args: list[bytes]) -> bytes | None:
    db = session.db
    value = db.get(args[1])
    if value is not None:
        db.keyspace.change((codes.DELETE, db.index, args[1]))
    return value


@command(
    "GETEX",
    -2,
    "write fast needs_disk",
    f"key [{_TIME_SYNTAX}|PERSIST]",
    "Gives a key's value, and sets its expiry.",
    ONE_KEY,
)
def getex(session: Session, args: list[bytes]) -> bytes | None:
    db, key = session.db, args[1]
    _, unit, time = _options(args[2:], (), b"PERSIST")
    value = db.get(key)
    if value is not None and unit:
        expiry = _expiry(db, unit, time, "getex")
        if expiry is not None and expiry <= db.keyspace.now():
            db.keyspace.change((codes.DELETE, db.index, key))
        elif expiry is not None or key in db.expiries:
            db.keyspace.change((codes.EXPIRE, db.index, key, expiry))
    return value


@command("MGET", -2, "readonly fast", "key...", "Gives the values of several keys.", (1, -1, 1))
def mget(session: Session, args: list[bytes]) -> list[bytes | None]:
    values = [value if type_name(value) == "string" else None for value in session.db.find_all(args[1:])]
    if sum(size_of(value) for value in values if value) > engine_limits.CLIENT_BUFFER_BYTES_MAX:
        raise Refused(f"the reply would be longer than {engine_limits.CLIENT_BUFFER_BYTES_MAX} bytes")
    return [
        value and (unseal(value) if type(value) is bytes else value.read(0, len(value))) for value in values
    ]


@command("MSET", -3, "write denyoom", "(key value)...", "Sets several keys as one write.", (1, -1, 2))
def mset(session: Session, args: list[bytes]) -> Encoded:
    if len(args) % 2 == 0:
        raise wrong_arity("mset")
    session.db.keyspace.change((codes.MSET, session.db.index, *args[1:]))
    return OK


@command("MSETNX", -3, "write denyoom", "(key value)...", "Sets several keys if none exists.", (1, -1, 2))
def msetnx(session: Session, args: list[bytes]) -> bool:
    if len(args) % 2 == 0:
        raise wrong_arity("msetnx")
    absent = all(value is None for value in session.db.find_all(args[1::2]))
    if absent:
        mset(session, args)
    return absent


@command("INCR", 2, _WRITE, "key", "Adds 1 to a key's number.", ONE_KEY)
def incr(session: Session, args: list[bytes]) -> int:
    return _add(session.db, args[1], 1)


@command("DECR", 2, _WRITE, "key", "Takes 1 from a key's number.", ONE_KEY)
def decr(session: Session, args: list[bytes]) -> int:
    return _add(session.db, args[1], -1)


@command("INCRBY", 3, _WRITE, "key increment", "Adds to a key's number.", ONE_KEY)
def incrby(session: Session, args: list[bytes]) -> int:
    return _add(session.db, args[1], integer(args[2]))


@command("DECRBY", 3, _WRITE, "key decrement", "Takes from a key's number.", ONE_KEY)
def decrby(session: Session, args: list[bytes]) -> int:
    amount = integer(args[2])
    if amount == numbers.INTEGER_MIN:
        raise Refused("decrement would overflow")
    return _add(session.db, args[1], -amount)


@command("INCRBYFLOAT", 3, _WRITE, "key increment", "Adds a decimal number to a key's.", ONE_KEY)
def incrbyfloat(session: Session, args: list[bytes]) -> bytes:
    db, key = session.db, args[1]
    current = db.get(key)
    total = numbers.long_double_sum(
        numbers.long_double(b"0" if current is None else current), numbers.long_double(args[2])
    )
    _store(db, key, total, db.expiries.get(key))
    return total


@command("STRLEN", 2, "readonly fast", "key", "Gives the length of a key's value.", ONE_KEY)
def strlen(session: Session, args: list[bytes]) -> int:
    return _length(session.db.find(args[1]))


@command("APPEND", 3, _WRITE, "key value", "Adds to the end of a key's value.", ONE_KEY)
def append(session: Session, args: list[bytes]) -> int:
    length = _length(session.db.find(args[1]))
    return _write(session.db, args[1], length, length, args[2])


@command("SETRANGE", 4, "write denyoom", "key offset value", "Overwrites part of a key's value.", ONE_KEY)
def setrange(session: Session, args: list[bytes]) -> int:
    offset = integer(args[2])
    if offset < 0:
        raise Refused("offset is out of range")
    length = _length(session.db.find(args[1]))
    return _write(session.db, args[1], length, offset, args[3]) if args[3] else length


@command("SUBSTR", 4, "readonly", "key start end", "The old name of GETRANGE.", ONE_KEY)
@command("GETRANGE", 4, "readonly", "key start end", "Gives part of a key's value.", ONE_KEY)
def getrange(session: Session, args: list[bytes]) -> bytes:
    db, key, start, end = session.db, args[1], integer(args[2]), integer(args[3])
    value = db.find(key)
    length = _length(value)
    if not length or end < start < 0:
        return b""
    start, stop = numbers.span(start, max(end, -length), length)
    if type(value) is bytes:
        if length <= engine_limits.WHOLE_STRING_BYTES_MAX:
            return unseal(value)[start:stop]
        # The text stays the same, so this is no change to log or to tell a watcher of.
        value = LongString(unseal(value))
        db.values.put(key, value)
        db.keyspace.used_bytes -= SEAL_BYTES
    return bytes(value.read(start, stop))


def _options(
    words: list[bytes], allowed: tuple[bytes, ...], no_time: bytes
) -> tuple[set[bytes], bytes, bytes]:
    """The flags, the keyword about expiry if there is one, and its time."""
    flags, unit, time, rest = set(), b"", b"", iter(words)
    for word in map(bytes.upper, rest):
        if word in allowed:
            flags.add(word)
        elif unit not in (b"", word):
            raise Refused("syntax error")
        elif word == no_time:
            unit = word
        elif word in _TIMES and (given := next(rest, None)) is not None:
            unit, time = word, given
        else:
            raise Refused("syntax error")
    if b"NX" in flags and b"XX" in flags:
        raise Refused("syntax error")
    return flags, unit, time


def _expiry(db: Database, unit: bytes, time: bytes, name: str) -> int | None:
    if unit not in _TIMES:
        return None
    milliseconds = integer(time) * (1000 if unit.startswith(b"EX") else 1)
    expiry = milliseconds if unit.endswith(b"AT") else milliseconds + db.keyspace.now()
    if milliseconds <= 0 or expiry > numbers.INTEGER_MAX:
        raise Refused(f"invalid expire time in '{name}' command")
    return expiry


def _store(db: Database, key: bytes, value: bytes, expiry: int | None) -> None:
    if expiry is None:
        db.set(key, value)
    else:
        db.keyspace.change((codes.SET, db.index, key, value, expiry))


def _add(db: Database, key: bytes, amount: int) -> int:
    current = db.get(key)
    total = numbers.integer_sum(0 if current is None else integer(current), amount)
    _store(db, key, b"%d" % total, db.expiries.get(key))
    return total


def _length(value: Any) -> int:
    if type(value) is bytes:
        return len(value) - SEAL_BYTES
    if value is None or type(value) is LongString:
        return len(value or b"")
    raise WrongType


def _write(db: Database, key: bytes, length: int, offset: int, data: bytes) -> int:
    if offset + len(data) > limits.VALUE_BYTES_MAX:
        raise Refused("string exceeds maximum allowed size (proto-max-bulk-len)")
    # What the write builds on is checked now, since once it is logged it may not be refused.
    value = db.values.get(key)
    if type(value) is LongString:
        value.read(min(offset, length - 1), offset + len(data))
    elif value is not None:
        unseal(value)
    db.keyspace.change((codes.STRING_WRITE, db.index, key, offset, data), max(offset - length, 0))
    return max(length, offset + len(data))
