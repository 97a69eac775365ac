"""Keys of any type."""

from atticd.engine.errors import Refused
from atticd.engine.keyspace import keyspace
from atticd.protocol.values import OK, Encoded
from atticd.server.session import Session
from atticd.server.table import command


@command("DEL", -2, "write", "key...", "Removes keys, and counts those that existed.", (1, -1, 1))
def delete(session: Session, args: list[bytes]) -> int:
    db = session.db
    present = [key for key in dict.fromkeys(args[1:]) if key in db.values]
    if present:
        db.keyspace.change((keyspace.DELETE, db.index, *present), freeing=True)
    return len(present)


@command("EXISTS", -2, "readonly fast", "key...", "Counts the keys that exist.", (1, -1, 1))
def exists(session: Session, args: list[bytes]) -> int:
    return sum(key in session.db.values for key in args[1:])


@command("DBSIZE", 1, "readonly fast", "", "Counts the database's keys.")
def dbsize(session: Session, args: list[bytes]) -> int:
    return len(session.db.values)


@command("FLUSHALL", -1, "write", "[ASYNC|SYNC]", "Removes every key. Facts and notes stay.")
def flushall(session: Session, args: list[bytes]) -> Encoded:
    if [arg.upper() for arg in args[1:]] not in ([], [b"SYNC"], [b"ASYNC"]):
        raise Refused("syntax error")
    session.db.keyspace.change((keyspace.FLUSH_ALL, 0), freeing=True)
    return OK
