"""One command of a shell line."""

import posixpath
from dataclasses import dataclass, field


class Unknown(str):
    """A word as it was typed, since its value is known only when the line runs, as that of `$FILE` is."""


@dataclass
class Command:
    """A path that is not absolute is from `folder`, and `folder` is from where the line starts."""

    words: list[str]  # without quotes, variable assignments and wrappers; none in a bare redirection
    folder: str | None = "."  # None if it is not known
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    removes: list[str] = field(default_factory=list)  # those of `writes` that go, with all that is in them
    wrappers: list[list[str]] = field(
        default_factory=list
    )  # what runs it, such as `sudo …`, with all its words
    works_in: str | None = "."  # the path of an option such as `make -C web`

    @property
    def program(self) -> str:
        return program_of(self.words)

    def from_start(self, path: str | None) -> str | None:
        """One of its paths from where the line starts, if that is known."""
        return None if path is None else located(self.folder, path)


def program_of(words: list[str]) -> str:
    """The program's name without its folder."""
    return posixpath.basename(words[0]) if words else ""


def located(folder: str | None, path: str) -> str | None:
    """Where a path that is given in the folder leads, if that can be known."""
    if isinstance(path, Unknown) or not path or (folder is None and not path.startswith("/")):
        return None
    return posixpath.normpath(posixpath.join(folder or "", path))
