"""When keys expire."""

from atticd.engine.base.errors import Refused
from atticd.engine.keyspace import codes
from atticd.server.dispatch.session import Session
from atticd.server.dispatch.syntax import shown
from atticd.server.dispatch.table import ONE_KEY, command
from atticd.server.redis_commands.common.numbers import INTEGER_MAX, INTEGER_MIN, integer

_WRITE = "write fast needs_disk"
_READ = "readonly fast"
_IF = "[NX|XX|GT|LT]"


@command("PEXPIREAT", -3, _WRITE, f"key unix-time-milliseconds {_IF}", "Sets when a key expires.", ONE_KEY)
@command("EXPIREAT", -3, _WRITE, f"key unix-time-seconds {_IF}", "Sets when a key expires.", ONE_KEY)
@command("PEXPIRE", -3, _WRITE, f"key milliseconds {_IF}", "Sets a key's time to live.", ONE_KEY)
@command("EXPIRE", -3, _WRITE, f"key seconds {_IF}", "Sets a key's time to live.", ONE_KEY)
def expire(session: Session, args: list[bytes]) -> bool:
    db, name, key = session.db, args[0].decode().lower(), args[1]
    conditions, now = _conditions(args[3:]), db.keyspace.now()
    expiry = integer(args[2]) * (1 if name.startswith("p") else 1000)
    base = 0 if name.endswith("at") else now
    if not INTEGER_MIN <= expiry <= INTEGER_MAX - base:
        raise Refused(f"invalid expire time in '{name}' command")
    expiry += base
    if db.find(key) is None:
        return False
    old = db.expiries.get(key)
    if old is None:
        met = {b"NX", b"LT"}
    else:
        met = {b"XX", b"GT"} if expiry > old else {b"XX", b"LT"} if expiry < old else {b"XX"}
    if not conditions <= met:
        return False
    db.keyspace.change(
        (codes.EXPIRE, db.index, key, expiry) if expiry > now else (codes.DELETE, db.index, key)
    )
    return True


def _conditions(words: list[bytes]) -> set[bytes]:
    for word in words:
        if word.upper() not in (b"NX", b"XX", b"GT", b"LT"):
            raise Refused(f"Unsupported option {shown(word)[1:-1]}")
    conditions = set(map(bytes.upper, words))
    if b"NX" in conditions and len(conditions) > 1:
        raise Refused("NX and XX, GT or LT options at the same time are not compatible")
    if conditions >= {b"GT", b"LT"}:
        raise Refused("GT and LT options at the same time are not compatible")
    return conditions


@command("PERSIST", 2, _WRITE, "key", "Removes a key's expiry.", ONE_KEY)
def persist(session: Session, args: list[bytes]) -> bool:
    db, key = session.db, args[1]
    if db.find(key) is None or key not in db.expiries:
        return False
    db.keyspace.change((codes.EXPIRE, db.index, key, None))
    return True


@command("PEXPIRETIME", 2, _READ, "key", "Gives when a key expires, in Unix milliseconds.", ONE_KEY)
@command("EXPIRETIME", 2, _READ, "key", "Gives when a key expires, in Unix seconds.", ONE_KEY)
@command("PTTL", 2, _READ, "key", "Gives a key's time to live, in milliseconds.", ONE_KEY)
@command("TTL", 2, _READ, "key", "Gives a key's time to live, in seconds.", ONE_KEY)
def ttl(session: Session, args: list[bytes]) -> int:
    db, name, key = session.db, args[0].upper(), args[1]
    if db.find(key) is None:
        return -2
    if key not in db.expiries:
        return -1
    milliseconds = max(db.expiries[key] - (db.keyspace.now() if name.endswith(b"TTL") else 0), 0)
    return milliseconds if name.startswith(b"P") else (milliseconds + 500) // 1000
