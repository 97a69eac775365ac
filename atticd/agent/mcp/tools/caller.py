"""Who is calling a tool, from where, and the parts of a reply that depend on it."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import cast

from atticd.agent.mcp import results
from atticd.agent.mcp.read_rules import ReadRules
from atticd.agent.mcp.results import Item, Listed, Stored
from atticd.agent.place import USER, Place, locate
from atticd.client import Memory, Record
from atticd.engine.errors import Refused

# The app's own id for the calling chat, under which its turns are captured too.
APP_CHAT: ContextVar[str | None] = ContextVar("APP_CHAT", default=None)

_OUTSIDE = (
    "No repository is open, so this went to the user space, which is not any project's. "
    "If you are working in one, call session_start with its folder as cwd."
)


class Caller:
    """One app's view of memory: its folder, its chat, and the rules that it has read."""

    def __init__(self, memory: Memory, folder: Path, app: str | None) -> None:
        self.memory = memory
        self.folder = folder
        self.app = app
        self._own_session = new_session()  # for an app that does not tell its own
        self._joined: dict[str | None, str] = {}  # the session that one of the app's chats asked to join
        self._read_rules: defaultdict[str | None, ReadRules] = defaultdict(ReadRules)  # by the app's chat

    @property
    def _session(self) -> str:
        return self._joined.get(APP_CHAT.get()) or APP_CHAT.get() or self._own_session

    @property
    def _rules(self) -> ReadRules:
        return self._read_rules[APP_CHAT.get()]

    def _place(self, space: str = "") -> Place:
        """Found anew for each call, since the branch or the remote may have changed."""
        place = locate(self.memory, self.folder, space or None)
        if space not in ("", USER):
            names = [each["name"] for each in self.memory.spaces()]
            if space not in names:
                choices = ", ".join(names[:20] or [USER])
                raise Refused(f"there is no space {space[:200]}. Leave it out, or use: {choices}")
        return place

    def _who(self, agent: str) -> str:
        return "/".join(filter(None, (self.app, agent))) or "agent"

    def _stored(self, place: Place, record: Record, *hints: str, chosen: bool = False) -> Stored:
        stored = cast(Stored, results.item(place, record))
        if record.get("redacted"):
            hints += ("A secret in the text was replaced before it was stored.",)
        if not place.repository and not chosen:
            hints += (_OUTSIDE,)
        if hints:
            stored["hint"] = " ".join(hints)
        return stored

    def _listed(
        self,
        place: Place,
        spaces: list[str],
        records: list[Record],
        limit: int,
        cursor: Callable[[list[Item]], str],
    ) -> Listed:
        shown = results.items(place, records[:limit])
        self._rules.saw(shown)
        listed = Listed(spaces=spaces, results=shown)
        if len(shown) < len(records):
            listed["hint"] = f"There are more: call again with {cursor(shown)}."
        return listed


def new_session() -> str:
    return os.urandom(6).hex()
