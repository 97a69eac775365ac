"""Keeps the event loop awake while requests come back to back.

Waking a sleeping process costs more than serving a request, and the client pays part of it. So after two
requests in quick succession the loop polls for a moment before it sleeps. Occasional requests, which
are all that an agent sends, never start this.
"""

import asyncio
from time import monotonic

from atticd.server import limits
from atticd.server.connections.cores import usable_cores


class Poller:
    def __init__(self) -> None:
        # On one core the client could not run while we poll.
        self.enabled = usable_cores() > 1
        self.polling = False
        self._seconds = limits.STAY_AWAKE_SECONDS
        self._active_at = 0.0
        self._back_to_back = False  # the last request came soon after the last activity
        self._call_soon = asyncio.get_running_loop().call_soon

    def heard(self) -> float:
        """Notes a request, and gives the time."""
        now = monotonic()
        self._back_to_back = now - self._active_at < self._seconds
        self._stay_awake(now)
        return now

    def answered(self) -> None:
        """Notes replies that had to wait, whose clients will now send again."""
        self._stay_awake(monotonic())

    def _stay_awake(self, now: float) -> None:
        self._active_at = now
        if self._back_to_back and self.enabled and not self.polling:
            self.polling = True
            self._call_soon(self._poll)

    def _poll(self) -> None:
        # The loop does not sleep while a callback is ready.
        self.polling = monotonic() - self._active_at < self._seconds
        if self.polling:
            self._call_soon(self._poll)
