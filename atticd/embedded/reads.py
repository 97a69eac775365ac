"""Reads of facts and notes, straight from a store's files, by the server's own commands."""

import os
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hiredis

from atticd.client import Record, Unavailable
from atticd.client.commands import Command
from atticd.client.errors import from_reply
from atticd.embedded.search import NeedsWriter
from atticd.engine import limits
from atticd.engine.base.errors import NotFound
from atticd.engine.disk import Disk
from atticd.engine.follower import Follower
from atticd.engine.memory.reader import MemoryReader
from atticd.protocol.replies import ReplyWriter

if TYPE_CHECKING:
    from atticd.embedded.session import LocalSession

_OPEN: "weakref.WeakSet[Reads]" = weakref.WeakSet()


class Reads:
    """Each read first catches up with every acknowledged write. Threads take turns."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._turn = threading.Lock()
        self._follower: Follower | None = None
        self._memory: MemoryReader | None = None
        self._session: LocalSession | None = None  # over `_memory`
        self._closed = False
        _OPEN.add(self)

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """Runs all of the commands, or else raises `NeedsWriter`."""
        from atticd.embedded import session  # it loads every command, which the commonest reads do without

        found = [*map(session.embedded_command, commands)]
        replies = ReplyWriter(limits.CLIENT_BUFFER_BYTES_MAX * len(found))
        with self._turn:
            if self._closed:
                raise self._is_closed()
            if None in found:
                raise NeedsWriter
            self._caught_up()
            assert self._follower
            self._session = self._session or session.LocalSession(self._follower)
            for command, arguments in filter(None, found):
                replies.write(self._session.run(command, arguments))
        # By way of RESP, so that each reply has the very form that a client would get.
        reader = hiredis.Reader(replyError=from_reply)
        reader.feed(replies.take())
        return [reader.gets() for _ in found]

    def fact(self, key: str) -> Record | None:
        with self._turn:
            memory = self._caught_up()
            lsn = memory.fact_lsn(key)
            return None if lsn is None else memory.view_at(lsn)

    def note(self, note_id: str) -> Record | None:
        with self._turn:
            memory = self._caught_up()
            entry = memory.catalog.notes.get(note_id)
            return None if entry is None else memory.view_at(entry.lsn)

    def latest(self, space: str, count: int, filters: dict[str, Any]) -> list[Record]:
        with self._turn:
            memory = self._caught_up()
            return [*map(memory.view_at, memory.latest_lsns(space, count, filters))]

    def let_go(self) -> None:
        """Closes the files that compaction has replaced."""
        with self._turn:
            if self._follower:
                self._caught_up()
            if self._session:
                self._session.queries.let_go()

    def close(self) -> None:
        with self._turn:
            if self._follower:
                self._follower.close()
            self._session = None  # with its index and model
            self._follower, self._memory, self._closed = None, None, True

    def forked(self) -> None:
        """Starts afresh after a fork, if a thread that did not come along was halfway through a read."""
        if self._turn.locked():
            self._turn, self._follower, self._memory, self._session = threading.Lock(), None, None, None

    def _caught_up(self) -> MemoryReader:
        follower = self._follower
        try:
            if follower is None:
                if self._closed:
                    raise self._is_closed()
                follower = self._follower = Follower(Disk(self._folder))
            follower.refresh()
        except (NotFound, FileNotFoundError):
            raise NeedsWriter from None
        if self._memory is not follower.memory:
            self._memory, self._session = follower.memory, None
        return follower.memory

    def _is_closed(self) -> Unavailable:
        return Unavailable(f"{self._folder} was closed; open it again")


def _after_fork() -> None:
    for reads in _OPEN:
        reads.forked()


os.register_at_fork(after_in_child=_after_fork)
