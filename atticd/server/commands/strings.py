"""Strings."""

import re
from typing import Any

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.keyspace import keyspace
from atticd.protocol.values import OK, Encoded
from atticd.server.session import Session
from atticd.server.table import command, wrong_arity

_INTEGER = re.compile(rb"0|-?[1-9][0-9]{0,18}")


@command("GET", 2, "readonly fast", "key", "Gives a key's value.", (1, 1, 1))
def get(session: Session, args: list[bytes]) -> bytes | None:
    return session.db.get(args[1])


@command("SET", -3, "write denyoom", "key value", "Sets a key's value.", (1, 1, 1))
def set_(session: Session, args: list[bytes]) -> Any:
    if len(args) > 3:
        raise Refused("syntax error")
    session.db.set(args[1], args[2])
    return OK


@command("MGET", -2, "readonly fast", "key...", "Gives the values of several keys.", (1, -1, 1))
def mget(session: Session, args: list[bytes]) -> list[bytes | None]:
    if sum(len(session.db.values.get(key, b"")) for key in args[1:]) > limits.CLIENT_BUFFER_BYTES_MAX:
        raise Refused(f"the reply would be longer than {limits.CLIENT_BUFFER_BYTES_MAX} bytes")
    return [session.db.get(key) for key in args[1:]]


@command("MSET", -3, "write denyoom", "(key value)...", "Sets several keys as one write.", (1, -1, 2))
def mset(session: Session, args: list[bytes]) -> Encoded:
    if len(args) % 2 == 0:
        raise wrong_arity("mset")
    session.db.keyspace.change((keyspace.MSET, session.db.index, *args[1:]))
    return OK


@command("INCR", 2, "write denyoom fast", "key", "Adds 1 to a key's number.", (1, 1, 1))
def incr(session: Session, args: list[bytes]) -> int:
    return _add(session, args[1], 1)


@command("INCRBY", 3, "write denyoom fast", "key increment", "Adds to a key's number.", (1, 1, 1))
def incrby(session: Session, args: list[bytes]) -> int:
    return _add(session, args[1], _integer(args[2]))


def _add(session: Session, key: bytes, amount: int) -> int:
    current = session.db.get(key)
    total = (0 if current is None else _integer(current)) + amount
    if not -(2**63) <= total < 2**63:
        raise Refused("increment or decrement would overflow")
    session.db.set(key, b"%d" % total)
    return total


def _integer(text: bytes) -> int:
    if not _INTEGER.fullmatch(text) or not -(2**63) <= int(text) < 2**63:
        raise Refused("value is not an integer or out of range")
    return int(text)
