"""Sorted sets, by a range of ranks, scores or names."""

import math
from collections.abc import Callable
from typing import Any

from atticd.engine.base.errors import Refused
from atticd.engine.keyspace.codes import SORTED_ADD, SORTED_CUT
from atticd.engine.keyspace.database import Database
from atticd.engine.keyspace.sorted_set import SortedSet
from atticd.protocol.values import Pairs
from atticd.server.dispatch.session import Session
from atticd.server.dispatch.table import ONE_KEY, command
from atticd.server.redis_commands.common.numbers import double, integer, span
from atticd.server.redis_commands.common.several_keys import store

Range = Callable[[SortedSet], tuple[int, int]]  # gives the first rank, and the rank after the last
Bound = Callable[[SortedSet], int]

_RANK, _SCORE, _LEX = b"BYRANK", b"BYSCORE", b"BYLEX"
_LIMIT = "[LIMIT offset count]"
_ANY = f"[BYSCORE|BYLEX] [REV] {_LIMIT}"
_READ = "readonly"


@command("ZREVRANGEBYLEX", -4, _READ, f"key max min {_LIMIT}", "ZRANGE with BYLEX and REV.", ONE_KEY)
@command("ZRANGEBYLEX", -4, _READ, f"key min max {_LIMIT}", "ZRANGE with BYLEX.", ONE_KEY)
@command(
    "ZREVRANGEBYSCORE",
    -4,
    _READ,
    f"key max min [WITHSCORES] {_LIMIT}",
    "ZRANGE with BYSCORE and REV.",
    ONE_KEY,
)
@command("ZRANGEBYSCORE", -4, _READ, f"key min max [WITHSCORES] {_LIMIT}", "ZRANGE with BYSCORE.", ONE_KEY)
@command("ZREVRANGE", -4, _READ, "key start stop [WITHSCORES]", "ZRANGE with REV.", ONE_KEY)
@command("ZRANGE", -4, _READ, f"key start stop {_ANY} [WITHSCORES]", "Gives a range of members.", ONE_KEY)
def zrange(session: Session, args: list[bytes]) -> Any:
    name = args[0].upper()
    kind, reverse = (None, None) if name == b"ZRANGE" else (_named_kind(name), b"REV" in name)
    pairs, with_scores = _select(session.db, args[1:], kind, reverse)
    return Pairs(pairs) if with_scores else [member for member, _ in pairs]


@command(
    "ZRANGESTORE", -5, "write denyoom", f"dst src min max {_ANY}", "Stores what ZRANGE gives.", (1, 2, 1)
)
def zrangestore(session: Session, args: list[bytes]) -> int:
    pairs, _ = _select(session.db, args[2:], None, None, storing=True)
    store(session.db, args[1], SORTED_ADD, (item for pair in pairs for item in pair))
    return len(pairs)


@command("ZLEXCOUNT", 4, "readonly fast", "key min max", "Counts the members between two names.", ONE_KEY)
@command("ZCOUNT", 4, "readonly fast", "key min max", "Counts the members between two scores.", ONE_KEY)
def zcount(session: Session, args: list[bytes]) -> int:
    start, stop = _ranks(session.db, args, _SCORE if args[0].upper() == b"ZCOUNT" else _LEX)
    return stop - start


@command("ZREMRANGEBYLEX", 4, "write", "key min max", "Removes the members between two names.", ONE_KEY)
@command("ZREMRANGEBYSCORE", 4, "write", "key min max", "Removes the members between two scores.", ONE_KEY)
@command("ZREMRANGEBYRANK", 4, "write", "key start stop", "Removes the members between two ranks.", ONE_KEY)
def zremrange(session: Session, args: list[bytes]) -> int:
    db = session.db
    start, stop = _ranks(db, args, _named_kind(args[0]))
    if stop > start:
        db.keyspace.change((SORTED_CUT, db.index, args[1], start, stop))
    return stop - start


def _named_kind(name: bytes) -> bytes:
    return next((kind for kind in (_SCORE, _LEX) if name.upper().endswith(kind)), _RANK)


def _ranks(db: Database, args: list[bytes], kind: bytes) -> tuple[int, int]:
    ranks, value = _range(kind, args[2], args[3]), db.find_as(args[1], SortedSet)
    return (0, 0) if value is None else ranks(value)


def _select(
    db: Database, args: list[bytes], kind: bytes | None, reverse: bool | None, storing: bool = False
) -> tuple[list[tuple[bytes, float]], bool]:
    """`args` starts at the key. What the command's name leaves open, None here, an option may choose."""
    key, low, high, *options = args
    with_scores, offset, limit, index = False, 0, -1, 0
    while index < len(options):
        word = options[index].upper()
        if word == b"WITHSCORES" and not storing:
            with_scores = True
        elif word == b"LIMIT" and index + 2 < len(options):
            offset, limit = integer(options[index + 1]), integer(options[index + 2])
            index += 2
        elif word == b"REV" and reverse is None:
            reverse = True
        elif word in (_SCORE, _LEX) and kind is None:
            kind = word
        else:
            raise Refused("syntax error")
        index += 1
    kind = kind or _RANK
    if kind == _RANK and limit != -1:
        raise Refused("syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
    if kind == _LEX and with_scores:
        raise Refused("syntax error, WITHSCORES not supported in combination with BYLEX")
    ranks = _range(kind, high, low) if reverse and kind != _RANK else _range(kind, low, high)
    value = db.find_as(key, SortedSet)
    if value is None or (offset < 0 and kind != _RANK):
        return [], with_scores
    start, stop = ranks(value)
    if kind == _RANK:
        start, stop = (len(value) - stop, len(value) - start) if reverse else (start, stop)
    elif reverse:
        stop -= offset
        start = start if limit < 0 else max(start, stop - limit)
    else:
        start += offset
        stop = stop if limit < 0 else min(stop, start + limit)
    return value.between(start, stop, bool(reverse)), with_scores


def _range(kind: bytes, low: bytes, high: bytes) -> Range:
    """Parsed apart from its use, because a bad range is an error even where there is no key."""
    if kind == _RANK:
        start, end = integer(low), integer(high)
        return lambda value: span(start, end, len(value))
    bound = _score_bound if kind == _SCORE else _name_bound
    first, after_last = bound(low, False), bound(high, True)
    return lambda value: (rank := first(value), max(rank, after_last(value)))


def _score_bound(text: bytes, upper: bool) -> Bound:
    score = double(text.removeprefix(b"(") or b"0", "min or max is not a float", saturate=True)
    if upper != text.startswith(b"("):  # the bound falls after the members with this score
        if score == math.inf:
            return len
        score = math.nextafter(score, math.inf)
    return lambda value: int(value.order.bisect_left((score,)))


def _name_bound(text: bytes, upper: bool) -> Bound:
    if text in (b"-", b"+"):
        return len if text == b"+" else lambda value: 0
    if not text.startswith((b"(", b"[")):
        raise Refused("min or max not valid string range item")
    name = text[1:] + b"\0" * (upper != text.startswith(b"("))
    return lambda value: value.count_named_before(name)
