"""Transactions. All that one writes goes in one group, so a crash keeps all of it or none."""

from collections.abc import Coroutine
from types import CoroutineType
from typing import Any

from atticd.engine import limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.sizes import MIB
from atticd.protocol.replies import ReplyTooLarge, ReplyWriter
from atticd.protocol.values import NULL_ARRAY, OK, Encoded, error
from atticd.server.dispatch import turns
from atticd.server.dispatch.session import Session, Transaction
from atticd.server.dispatch.table import EVERYTHING, KEYS, command
from atticd.server.redis_commands.common.transaction_cost import reserve

_TOO_LARGE = error(f"ERR this ran, but its reply would be longer than {limits.CLIENT_BUFFER_BYTES_MAX} bytes")


@command("MULTI", 1, "no_queue fast", "", "Starts a transaction.")
def multi(session: Session, args: list[bytes]) -> Encoded:
    if session.transaction is not None:
        raise Refused("MULTI calls can not be nested")
    session.transaction = Transaction()
    return OK


@command("DISCARD", 1, "no_queue fast", "", "Drops the commands queued since MULTI.")
def discard(session: Session, args: list[bytes]) -> Encoded:
    _end(session, "DISCARD")
    session.watch.clear()
    return OK


@command(
    "WATCH", -2, "no_queue fast", "key...", "Makes EXEC do nothing if a key changes first.", (1, -1, 1), KEYS
)
def watch(session: Session, args: list[bytes]) -> Encoded:
    if session.transaction is not None:
        raise Refused("WATCH inside MULTI is not allowed")
    session.watch.add(session.db, args[1:])
    return OK


@command("UNWATCH", 1, "fast", "", "Forgets the watched keys.")
def unwatch(session: Session, args: list[bytes]) -> Encoded:
    session.watch.clear()
    return OK


@command(
    "EXEC", 1, "no_queue write", "", "Runs the commands queued since MULTI, as one write.", touches=EVERYTHING
)
def execute(session: Session, args: list[bytes]) -> Any:
    transaction = _end(session, "EXEC")
    with session.store.keyspace.transaction(), turns.none_taken(session):
        unchanged = session.watch.holds()
        session.watch.clear()
        if transaction.failed:
            return error("EXECABORT Transaction discarded because of previous errors.")
        if not unchanged:
            return NULL_ARRAY
        try:
            reserve(session, transaction)
        except Refused as refusal:
            return error(f"EXECABORT Transaction discarded because of: {refusal.code} {refusal}")
        # Each reply is encoded at once, since a later command may change the value that it shows.
        writer = ReplyWriter(limits.CLIENT_BUFFER_BYTES_MAX - MIB)
        replies: list[Any] = []
        for found, queued in transaction.commands:
            reply = session.run(found, queued)
            replies.append(reply if type(reply) is CoroutineType else _encoded(session, writer, reply))
    return _await_all(session, replies) if any(type(reply) is CoroutineType for reply in replies) else replies


def _end(session: Session, name: str) -> Transaction:
    transaction, session.transaction = session.transaction, None
    if transaction is None:
        raise Refused(f"{name} without MULTI")
    return transaction


def _encoded(session: Session, writer: ReplyWriter, reply: Any) -> Encoded:
    if type(reply) is Encoded:
        return reply
    writer.resp3 = session.replies.resp3
    try:
        writer.write(reply)
    except ReplyTooLarge:
        return _TOO_LARGE
    writer.bytes_max -= writer.size()
    return Encoded(writer.take())


async def _await_all(session: Session, replies: list[Any]) -> list[Any]:
    waiting: list[Coroutine[Any, Any, Any]] = [reply for reply in replies if type(reply) is CoroutineType]
    try:
        return [await session.finish(reply) if type(reply) is CoroutineType else reply for reply in replies]
    finally:
        for coroutine in waiting:
            coroutine.close()
