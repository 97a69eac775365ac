"""Deletes expired keys that nobody asks for. No timer runs while no key has an expiry."""

import asyncio
from contextlib import suppress

from atticd.engine.base.errors import Refused, SyncFailed
from atticd.engine.keyspace.keyspace import Keyspace
from atticd.server import limits
from atticd.server.connections.commit import Committer
from atticd.server.dispatch.table import COMMANDS
from atticd.server.service import Service


class Sweeper(Service):
    def __init__(self, keyspace: Keyspace, committer: Committer) -> None:
        self._keyspace = keyspace
        self._committer = committer
        self._timer: asyncio.TimerHandle | None = None
        self._soon = False

    def start(self) -> None:
        self._keyspace.on_deadline = self._look_soon
        self._sweep()

    async def stop(self) -> None:
        self._keyspace.on_deadline = lambda: None
        if self._timer:
            self._timer.cancel()
        with suppress(Refused, SyncFailed):
            self._keyspace.log_expirations()

    def _look_soon(self) -> None:
        if not self._soon:
            self._look_in(limits.SWEEP_SECONDS_MIN)

    def _look_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._soon = seconds <= limits.SWEEP_SECONDS_MIN
        self._timer = asyncio.get_running_loop().call_later(seconds, self._sweep)

    def _sweep(self) -> None:
        keyspace, log, committer = self._keyspace, self._committer.log, self._committer
        self._soon, before = False, log.lsn
        try:
            with suppress(Refused):
                keyspace.log_expirations()
            swept = keyspace.sweep(limits.SWEEP_KEYS_MAX)
        except SyncFailed as failure:
            committer.fail(failure)
            return
        if log.lsn > before:
            log.end_command()
            if committer.slow:  # a reply that shows one of these keys gone must wait, as after a DEL
                committer.must_wait(COMMANDS[b"DEL"], [b"DEL", *swept], True)
            committer.when_durable(lambda _: None, None)
        deadline = keyspace.next_deadline()
        if deadline is not None:
            seconds = (deadline - keyspace.now()) / 1000
            # The timer does not follow the wall clock through a sleep or a step, hence the upper bound.
            self._look_in(
                0 if seconds < 0 else min(max(seconds, limits.SWEEP_SECONDS_MIN), limits.SWEEP_SECONDS_MAX)
            )
        elif keyspace.unlogged:
            self._look_in(limits.SWEEP_SECONDS_MAX)
