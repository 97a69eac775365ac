"""Reads of facts and notes, straight from a store's files, by the server's own commands."""

import os
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from types import CoroutineType
from typing import Any, NamedTuple

import hiredis

from atticd.client import Record, Unavailable
from atticd.client.errors import from_reply
from atticd.client.memory import Argument, Command
from atticd.embedded.records import RecordCache, decode
from atticd.engine import limits
from atticd.engine.disk import Disk
from atticd.engine.errors import NotFound, Refused
from atticd.engine.follower import Follower
from atticd.engine.memory.reader import MemoryReader
from atticd.protocol.replies import ReplyWriter
from atticd.server import commands as command_modules
from atticd.server import table
from atticd.server.session import error_for

_OPEN: "weakref.WeakSet[Reads]" = weakref.WeakSet()


class NeedsWriter(Exception):
    """This cannot be answered from the files alone, or there are none yet."""


class _Session(NamedTuple):
    """All that a command may use here. One that reaches for more is run by the writer instead."""

    memory: MemoryReader


class Reads:
    """Each read first catches up with every acknowledged write. Threads take turns."""

    def __init__(self, folder: Path) -> None:
        command_modules.load()
        self._folder = folder
        self._turn = threading.Lock()
        self._follower: Follower | None = None
        self._records: RecordCache | None = None
        self._closed = False
        _OPEN.add(self)

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """All of them or, by `NeedsWriter`, none."""
        found = [*map(_memory_read, commands)]
        replies = ReplyWriter(limits.CLIENT_BUFFER_BYTES_MAX * len(found))
        with self._turn:
            if self._closed:
                raise self._is_closed()
            if None in found:
                raise NeedsWriter
            session = _Session(self._caught_up().memory)
            for command, arguments in filter(None, found):
                try:
                    reply = command.handler(session, arguments)
                except Refused as refusal:
                    reply = error_for(refusal)
                except AttributeError:
                    raise NeedsWriter from None
                if type(reply) is CoroutineType:
                    reply.close()
                    raise NeedsWriter
                replies.write(reply)
        # By way of RESP, so that each reply has the very form that a client would get.
        reader = hiredis.Reader(replyError=from_reply)
        reader.feed(replies.take())
        return [reader.gets() for _ in found]

    def fact(self, key: str) -> Record | None:
        with self._turn:
            records = self._caught_up()
            lsn = records.memory.fact_lsn(key)
            record: Record | None = None if lsn is None else decode(records.cache.get(lsn))
            return record

    def note(self, note_id: str) -> Record | None:
        with self._turn:
            records = self._caught_up()
            entry = records.memory.catalog.notes.get(note_id)
            record: Record | None = None if entry is None else decode(records.cache.get(entry.lsn))
            return record

    def latest(self, space: str, count: int, filters: dict[str, Any]) -> list[Record]:
        with self._turn:
            records = self._caught_up()
            get = records.cache.get
            return [decode(get(entry.lsn)) for entry in records.memory.latest(space, count, **filters)]

    def let_go(self) -> None:
        """Of files that compaction has replaced."""
        with self._turn:
            if self._follower:
                self._caught_up()

    def close(self) -> None:
        with self._turn:
            follower, self._follower, self._records, self._closed = self._follower, None, None, True
            if follower:
                follower.close()

    def forked(self) -> None:
        """A thread that did not come along may have been halfway through a read."""
        if self._turn.locked():
            self._turn, self._follower, self._records = threading.Lock(), None, None

    def _caught_up(self) -> RecordCache:
        follower, records = self._follower, self._records
        try:
            if follower is None:
                if self._closed:
                    raise self._is_closed()
                follower = self._follower = Follower(Disk(self._folder))
            follower.refresh()
        except (NotFound, FileNotFoundError):
            raise NeedsWriter from None
        if records is None or records.memory is not follower.memory:
            records = self._records = RecordCache(follower.memory)
        return records

    def _is_closed(self) -> Unavailable:
        return Unavailable(f"{self._folder} was closed; open it again")


def _memory_read(command: Command) -> tuple[table.Command, list[bytes]] | None:
    try:
        # The names and the count of arguments are enough, and a write's text need not be encoded twice.
        found = table.find([*map(_encoded, command[:2]), *[b""] * (len(command) - 2)]) if command else None
    except Refused:
        return None  # the server may be newer, and know it
    if found and found.touches == table.MEMORY and "readonly" in found.flags:
        return found, [*map(_encoded, command)]
    return None


def _encoded(argument: Argument) -> bytes:
    if isinstance(argument, bytes):
        return argument
    if isinstance(argument, str | int | float):
        return str(argument).encode(errors="surrogatepass")
    raise TypeError(f"an argument cannot be a {type(argument).__name__}")


def _after_fork() -> None:
    for reads in _OPEN:
        reads.forked()


os.register_at_fork(after_in_child=_after_fork)
