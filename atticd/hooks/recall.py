"""Asking the server about one moment of a chat, over a bare connection, which loads faster than the client."""

import json
import os
import time
from contextlib import suppress

from atticd.apps.hook_log import logging_failure
from atticd.client.commands import checked, options
from atticd.client.wire import Wire, pack
from atticd.hooks import limits
from atticd.hooks.event import Event
from atticd.hooks.processes import in_background, time_limit
from atticd.hooks.tools import resolved

_STARTING = "hook.starting"  # in the store, from a hook's try to start the server until that has worked


class Recall:
    def __init__(self, store: str, event: Event, deadline: float) -> None:
        self._store = store
        self._event = event
        self._deadline = deadline  # in seconds since 1970
        self._wire: Wire | None = None

    def connect(self) -> Wire | None:
        """With no server running it starts one for the next event, and does not wait for it."""
        try:
            self._wire = self._wire or Wire(self._store, limits.MOMENT_SECONDS_MAX)
        except (FileNotFoundError, ConnectionError):
            if _may_start(self._store):
                in_background(lambda: self._introduce(resolved(self._event.folder), start=True))
        return self._wire

    def ask(self, folder: str, **moment: object) -> dict[str, str]:
        """The server's `text` and `deny`, each if there is one. `moment` has the options of RECALL MOMENT."""
        if not (wire := self.connect()):
            return {}
        folder = resolved(folder)
        reply = self._exchange(wire, folder, moment)
        if reply is None:
            # If finding the project takes too long for this event, it still goes on for the next one.
            os.waitpid(in_background(lambda: self._introduce(folder)), 0)
            reply = self._exchange(wire, folder, moment)
        return dict(json.loads(reply or "{}"))

    def _exchange(self, wire: Wire, folder: str, moment: dict[str, object]) -> bytes | None:
        request = pack(
            [self._command(folder, agent=self._event.subagent, until=int(self._deadline * 1000), **moment)]
        )
        reply: bytes | None = checked(wire.exchange(request, 1, limits.MOMENT_SECONDS_MAX)[0])
        return reply

    def _command(self, folder: str, **named: object) -> list[bytes]:
        words = ["RECALL", "MOMENT", self._event.main_chat, folder, *options(app=self._event.app, **named)]
        # Half an emoji in a command must not get the question refused, and the command let through.
        return [str(word).encode(errors="replace") for word in words]

    def _introduce(self, folder: str, start: bool = False) -> None:
        """Tells the server which project the chat's folder is in."""
        what = f"recall --app {self._event.app}"
        with logging_failure(self._store, what), time_limit(limits.INTRODUCTION_SECONDS_MAX):
            from atticd.agent.place import locate
            from atticd.client import Client

            with Client(self._store, start=start) as client:
                # An agent may wander into any folder, which must not make that a project.
                place = locate(client, folder, dry_run=True)
                where = {"space": place.space, "root": place.root and str(place.root), "branch": place.branch}
                client.execute(*self._command(folder, **where, denyonly=True))
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(self._store, _STARTING))


def _may_start(store: str) -> bool:
    """Whether to try now. A server that cannot start is not tried at each tool, nor a deleted store made again."""
    mark = os.path.join(store, _STARTING)
    with suppress(FileNotFoundError):
        if 0 <= time.time() - os.stat(mark).st_mtime < limits.START_RETRY_SECONDS:
            return False
    with suppress(FileNotFoundError), open(mark, "w"):
        return True
    return False
