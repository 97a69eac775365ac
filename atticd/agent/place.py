"""Where a chat or a command is: its space, and what keys and files mean there."""

import os
from pathlib import Path
from typing import NamedTuple

from atticd.agent import repository
from atticd.agent.repository import Repository
from atticd.client import Memory

USER = "user"


class Place(NamedTuple):
    space: str
    repository: Repository | None = None

    @property
    def root(self) -> Path | None:
        return self.repository.root if self.repository else None

    @property
    def branch(self) -> str | None:
        return self.repository.branch if self.repository else None

    @property
    def spaces(self) -> list[str]:
        """The spaces that apply here."""
        return list(dict.fromkeys((self.space, USER)))

    def key(self, key: str) -> str:
        """The real key, or key prefix, for one that a person or an agent wrote here."""
        if self.repository:
            for folder_name in (self.repository.name, self.repository.root.name):
                if key.startswith(prefix := f"repo/{folder_name}/"):
                    return f"{self.space}/{key.removeprefix(prefix)}"
        if key.startswith((f"{USER}/", "repo/", f"{self.space}/")):
            return key
        return f"{self.space}/{key}"


def locate(memory: Memory, folder: str | os.PathLike[str], space: str | None = None) -> Place:
    """The folder's place: its repository's space, or outside one `user`. `space` names another."""
    found = repository.find(folder)
    if not found:
        return Place(space or USER)
    own = memory.space_resolve(found.name, checkout=found.checkout, origin=found.origin)
    return Place(own, found) if space in (None, own) else Place(space or own)
