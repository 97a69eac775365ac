"""What the SCAN family shares, and what hashes, sets and sorted sets share."""

import re
from typing import Any

from atticd.engine.base.errors import Refused
from atticd.engine.keyspace.database import Database
from atticd.engine.keyspace.members import Hash, Members
from atticd.protocol.values import Pairs
from atticd.server import limits
from atticd.server.redis_commands.common.numbers import INTEGER_MAX, integer, negatable
from atticd.server.redis_commands.common.patterns import matching

Found = dict[bytes, Any]  # members, with their values or scores

_CURSOR = re.compile(rb"\+?[0-9]{1,20}")


def parse_cursor(text: bytes) -> int:
    if not _CURSOR.fullmatch(text) or int(text) >> 64:
        raise Refused("invalid cursor")
    return int(text)


class ScanOptions:
    def __init__(self, words: list[bytes], kind: type[Members] | None) -> None:
        """`kind` is None for a scan of keys."""
        self.pattern = b"*"
        self.count = limits.SCAN_COUNT_DEFAULT
        self.type_name: bytes | None = None
        self.with_values = True
        rest = iter(words)
        for word in map(bytes.upper, rest):
            if word == b"NOVALUES":
                if kind is not Hash:
                    raise Refused("NOVALUES option can only be used in HSCAN")
                self.with_values = False
            elif (value := next(rest, None)) is None:
                raise Refused("syntax error")
            elif word == b"MATCH":
                self.pattern = value
            elif word == b"TYPE" and kind is None:
                self.type_name = value.lower()
            elif word == b"COUNT" and integer(value) > 0:
                self.count = int(value)
            else:
                raise Refused("syntax error")


def scan_members(db: Database, args: list[bytes], kind: type[Members]) -> tuple[bytes, Found, bool]:
    """The next cursor, the members found with their values, and whether the values are wanted."""
    cursor, value = parse_cursor(args[2]), db.find_as(args[1], kind)
    if value is None:
        return b"0", {}, False
    options = ScanOptions(args[3:], kind)
    if len(value) <= limits.SCANNED_AT_ONCE_MEMBERS:
        cursor, names = 0, list(value.members)
    else:
        cursor, names = value.positions().scan(cursor, options.count)
    found = {name: value.members[name] for name in matching(options.pattern, names)}
    return b"%d" % cursor, found, options.with_values


def members_of(db: Database, key: bytes, kind: type[Members]) -> Found:
    value = db.find_as(key, kind)
    return {} if value is None else value.members


def remove_members(db: Database, args: list[bytes], kind: type[Members], code: int) -> int:
    members = members_of(db, args[1], kind)
    present = {member: None for member in args[2:] if member in members}
    if present:
        db.keyspace.change((code, db.index, args[1], *present))
    return len(present)


def random_reply(db: Database, args: list[bytes], kind: type[Members], keyword: bytes) -> Any:
    """Answers `key [count [keyword]]`, where the keyword asks for the members' values too."""
    count = negatable(args[2]) if len(args) > 2 else 1
    if len(args) > 3:
        if len(args) > 4 or args[3].upper() != keyword:
            raise Refused("syntax error")
        if abs(count) > INTEGER_MAX // 2:
            raise Refused("value is out of range")
    value = db.find_as(args[1], kind)
    if value is None:
        return [] if len(args) > 2 else None
    picked = random_members(value, count)
    if len(args) > 3:
        return Pairs([(member, value.members[member]) for member in picked])
    return picked if len(args) > 2 else picked[0]


def random_members(value: Members, count: int) -> list[bytes]:
    """A negative count allows repeats."""
    if count >= len(value):
        return list(value.members)
    positions = value.positions()
    if count >= 0:
        return positions.sample(count)
    if -count > limits.RANDOM_PICKS_MAX:
        raise Refused(
            f"value is out of range: a negative count may ask for at most {limits.RANDOM_PICKS_MAX}"
        )
    return [positions.pick() for _ in range(-count)]
