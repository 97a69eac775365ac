"""Which project's folder each chat of an app is in.

The app says so, by the folder that it starts the adapter in or by its roots. Only where it does not may
the agent name one, and only once: any other takes the tool `other_project`, which the person approves.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from atticd.agent.place import is_project
from atticd.engine.base import working_trees

Chat = str | None  # the app's id for it; all chats of an app that tells none are None

# An app with a window may start the adapter in its own or the system's files.
_NOT_WORKPLACES = (
    "/Applications", "/Library", "/System", "/app", "/bin", "/etc", "/nix", "/opt", "/sbin", "/snap", "/usr",
    "/var/lib", "~/Applications", "~/Library/Application Support", "~/Library/Containers", "~/snap",
)  # fmt: skip


class Projects:
    def __init__(self, started_in: Path, *, by_person: bool) -> None:
        """`by_person` says that the person chose that folder, as with an app in a terminal."""
        self.started_in = started_in
        self.of_app = (
            started_in if is_project(started_in) and (by_person or _is_workplace(started_in)) else None
        )
        self._roots: list[Path] = []
        self._follows_roots = False
        self._named: dict[Chat, Path] = {}
        self._by_session: dict[str, Path] = {}
        self._contested: set[Chat] = set()
        self._adrift: set[Chat] = set()

    def follow(self, roots: Sequence[Path]) -> None:
        """Takes the project from the folders that the app has open now."""
        folders = [Path(os.path.realpath(root)) for root in roots if is_project(root)]
        start = Path(os.path.realpath(self.started_in))
        if folders != self._roots:
            self._roots = folders
            self._contested.clear()
        if not folders:
            self.of_app = None if self._follows_roots else self.of_app
            return
        self._follows_roots = True
        if is_project(start) and any(start.is_relative_to(folder) for folder in folders):
            self.of_app = self.started_in
        elif self.of_app not in folders:
            self.of_app = next(filter(working_trees.top, folders), folders[0])

    def settle(self, folder: Path) -> bool:
        """Takes the project from the app's plugin, and says if it did.

        A project that is known already stays, since an agent could pose as the plugin.
        """
        if self.of_app or self._named or not (folder.is_absolute() and is_project(folder)):
            return False
        self.of_app = self.started_in = folder
        return True

    def folder(self, chat: Chat, session: str = "") -> Path | None:
        """The chat's project folder, if known. The session counts only where the app tells no chat's id."""
        named = None if chat in self._adrift else self._named.get(chat)
        return self.of_app or (None if chat else self._by_session.get(session)) or named

    def last_named(self, chat: Chat) -> Path | None:
        return self._named.get(chat)

    def drift(self, chat: Chat) -> None:
        """Notes that what may be a new chat has named no folder, so the last one's is not its project."""
        self._adrift.add(chat)

    def name(self, chat: Chat, folder: Path, session: str) -> None:
        """Notes the folder that a chat has started in. It counts only while the app names none."""
        self._named[chat] = self._by_session[session] = folder
        self._adrift.discard(chat)

    def contest(self, chat: Chat) -> None:
        """Notes that chats which cannot be told apart are in several projects."""
        self._contested.add(chat)

    def is_unclear(self, chat: Chat, session: str) -> bool:
        has_choice = not self.of_app or len(self._roots) > 1
        return has_choice and chat in self._contested and session not in self._by_session


def _is_workplace(folder: Path) -> bool:
    real, home = Path(os.path.realpath(folder)), Path(os.path.realpath(Path.home()))
    at_home = real.is_relative_to(home)
    if working_trees.top(real):
        return True
    if at_home and real.relative_to(home).as_posix().startswith("."):
        return False
    places = (each for each in _NOT_WORKPLACES if each.startswith("~") == at_home)
    return not any(real.is_relative_to(os.path.realpath(os.path.expanduser(each))) for each in places)
