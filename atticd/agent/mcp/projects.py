"""Which project's folder each chat of an app is in.

The app says so, by the folder that it starts the adapter in or by its roots. Only where it does not may
the agent name one, and only once: any other takes the tool `other_project`, which the person approves.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from atticd.agent import repository
from atticd.agent.place import is_project

Chat = str | None  # the app's id for it; all chats of an app that tells none are None


class Projects:
    def __init__(self, started_in: Path) -> None:
        self.started_in = started_in
        self.of_app = started_in if is_project(started_in) else None
        self._follows_roots = False
        self._named: dict[Chat, Path] = {}
        self._by_session: dict[str, Path] = {}
        self._contested: set[Chat] = set()

    def follow(self, roots: Sequence[Path]) -> None:
        """Takes the project from the folders that the app has open now."""
        folders = [Path(os.path.realpath(root)) for root in roots if is_project(root)]
        start = Path(os.path.realpath(self.started_in))
        if not folders:
            self.of_app = None if self._follows_roots else self.of_app
            return
        self._follows_roots = True
        if is_project(start) and any(start.is_relative_to(folder) for folder in folders):
            self.of_app = self.started_in
        elif self.of_app not in folders:
            self.of_app = next(filter(repository.top, folders), folders[0])

    def settle(self, folder: Path) -> bool:
        """Takes the project from the app's plugin, and says if it did.

        A project that is known already stays, since an agent could pose as the plugin.
        """
        if self.of_app or self._named or not (folder.is_absolute() and is_project(folder)):
            return False
        self.of_app = self.started_in = folder
        return True

    def folder(self, chat: Chat, session: str = "") -> Path | None:
        """None if no project is known. The session counts only where the app tells no chat's id."""
        return self.of_app or (None if chat else self._by_session.get(session)) or self._named.get(chat)

    def name(self, chat: Chat, folder: Path, session: str) -> None:
        """Notes the folder that a chat has started in. It counts only while the app names none."""
        self._named[chat] = self._by_session[session] = folder

    def contest(self, chat: Chat) -> None:
        """Notes that chats which cannot be told apart are in several projects."""
        self._contested.add(chat)

    def is_unclear(self, chat: Chat, session: str) -> bool:
        return not self.of_app and chat in self._contested and session not in self._by_session
