"""Noticing that a chat has done much and saved nothing."""

from collections.abc import Callable

from atticd.engine.base.kinds import CAPTURED
from atticd.engine.base.names import now_ms
from atticd.engine.memory.reader import MemoryReader
from atticd.server import limits


class UnsavedWork:
    """Not every app tells its tools the chat's id, so a note counts unless it is known to be another chat's."""

    def __init__(self, memory: MemoryReader, is_another_chat: Callable[[str], bool]) -> None:
        self._memory = memory
        self._is_another_chat = is_another_chat
        self._since, self._actions, self._actions_max = now_ms(), 0, limits.UNSAVED_ACTIONS

    def add(self, space: str) -> None:
        """Counts an edit, or a command that does more than look."""
        self._notice_saves(space)
        self._actions += 1

    def is_much(self, space: str) -> bool:
        self._notice_saves(space)
        return self._actions >= self._actions_max

    def reminded(self) -> None:
        """An agent that finds nothing worth saving is asked ever more rarely."""
        self._actions, self._actions_max = 0, 2 * self._actions_max

    def _notice_saves(self, space: str) -> None:
        timelines, now = self._memory.timelines(space), now_ms()
        for kind, notes in timelines.by_kind.items() if timelines else ():
            for note in () if kind in CAPTURED else notes[-limits.RECALL_CANDIDATES_MAX :]:
                if self._since <= note.at <= now and not (
                    note.theirs or self._is_another_chat(note.session or "")
                ):
                    self._since, self._actions, self._actions_max = note.at + 1, 0, limits.UNSAVED_ACTIONS
