"""When embedding may run. Even at the lowest priority it slows a busy server, whose caches and core it shares."""

import time
from collections.abc import Callable

from atticd.server import limits


class Traffic:
    def __init__(self, commands_run: Callable[[], int]) -> None:
        self._commands_run = commands_run
        self._counted, self._counted_at = commands_run(), time.monotonic()
        self._busy_since: float | None = None
        self._busy_until = 0.0

    def allows_embedding(self) -> bool:
        """While the server is quiet. A busy one embeds a batch now and then, so that the work never stops."""
        now, count = time.monotonic(), self._commands_run()
        if (seconds := now - self._counted_at) >= limits.INDEX_DELAY_SECONDS / 2:
            if count - self._counted > limits.BUSY_COMMANDS_PER_SECOND * seconds:
                self._busy_until = now + limits.BUSY_LULL_SECONDS
            self._counted, self._counted_at = count, now
            self._busy_since = (self._busy_since or now) if now < self._busy_until else None
        return self._busy_since is None or now - self._busy_since >= limits.BUSY_EMBED_PAUSE_SECONDS

    def embedded(self) -> None:
        if self._busy_since is not None:
            self._busy_since = time.monotonic()
