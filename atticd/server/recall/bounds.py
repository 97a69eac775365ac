"""Which paths are a project's own: those under its top, and in the other worktrees of its repository."""

import os
from functools import cached_property
from pathlib import Path

from atticd.engine.base import working_trees


class Bounds:
    """It remembers what it saw on the disk, so it serves one moment. All paths are absolute."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._tops: dict[str, str | None] = {}  # by folder

    def from_top(self, path: str) -> str | None:
        """The path's name in the project, which is `.` for a top. None if it is outside."""
        path = os.path.normpath(path)
        if top := self._top_of(path):
            return os.path.relpath(path, top)
        real = os.path.realpath(path) if "\0" not in path else path  # a link may lead into the project
        return os.path.relpath(real, top) if real != path and (top := self._top_of(real)) else None

    def is_in_another_repository(self, folder: str) -> bool:
        return self.from_top(folder) is None and "\0" not in folder and bool(working_trees.top(folder))

    def _top_of(self, path: str) -> str | None:
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if folder not in self._tops:
            own = (str(top) for top in working_trees.tops_around(folder) if self._is_own(top))
            is_inside = f"{folder}/".startswith(os.path.join(self.root, ""))
            self._tops[folder] = next(own, self.root if is_inside else None)
        return self._tops[folder]

    def _is_own(self, top: Path) -> bool:
        return str(top) == self.root or (
            self._repository is not None and _repository(top) == self._repository
        )

    @cached_property
    def _repository(self) -> Path | None:
        return _repository(Path(self.root))


def _repository(top: Path) -> Path | None:
    git = working_trees.git_folder(top)
    return git and working_trees.common_folder(git)
