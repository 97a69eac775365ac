"""Git's working trees, found from their files alone."""

import os
from collections.abc import Iterator
from pathlib import Path


def top(folder: str | os.PathLike[str]) -> Path | None:
    """The top of the working tree around the folder."""
    return next(tops_around(os.path.realpath(folder)), None)


def tops_around(real_path: str) -> Iterator[Path]:
    """The innermost comes first. The home folder and `/` are none, even when kept in git."""
    while real_path.strip("/"):
        if os.path.lexists(f"{real_path}/.git"):
            if real_path == os.path.realpath(Path.home()):
                return
            if git_folder(root := Path(real_path)):
                yield root
        real_path = os.path.dirname(real_path)


def git_folder(root: Path) -> Path | None:
    git = root / ".git"
    pointer = read(git)  # a worktree or submodule has a file here
    if pointer.startswith("gitdir:"):
        git = root / pointer.removeprefix("gitdir:").strip()
    return git.resolve() if os.path.isfile(git / "HEAD") else None


def common_folder(git: Path) -> Path:
    """The git folder that all worktrees of the repository share."""
    return (git / read(git / "commondir")).resolve()


def read(path: Path) -> str:
    """A small file's text, or nothing. A repository may hold a pipe in its place, which would never end."""
    try:
        return path.read_text("utf-8-sig", errors="replace").strip() if path.is_file() else ""
    except OSError:
        return ""
