"""Matches paths against globs as a .gitignore does. Both are from a project's top."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from atticd.engine.base import limits
from atticd.engine.base.errors import Refused

if TYPE_CHECKING:
    from pathspec import Pattern

_WILDCARD = re.compile(r"(?<!\\)[*?\[]")
_STARS = re.compile(r"(?<!\\)\*+")


def matches(globs: Sequence[str], path_from_top: str) -> bool:
    """The last glob that fits decides, and one that starts with `!` excepts. A folder's path ends in `/`."""
    return deciding_glob(globs, path_from_top) is not None


def deciding_glob(globs: Sequence[str], path_from_top: str) -> str | None:
    """The glob by which the path matches. With nothing but exceptions, all else matches."""
    for glob in reversed(globs):
        if (pattern := _compiled(glob)) and pattern.match_file(path_from_top):
            return glob if pattern.include else None
    return "**" if globs and all(glob.startswith("!") for glob in globs) else None


def matches_folder(globs: Sequence[str], folder_from_top: str) -> bool:
    """Whether the folder matches, or files in it may by their name, as they do with `web/**/*.ts`."""
    inside = "" if folder_from_top == "." else f"{folder_from_top}/"
    return matches([each for glob in globs for each in _with_any_name(glob)], f"{inside}\0")


def glob_inside(globs: Sequence[str], folder_from_top: str) -> str | None:
    """A glob that spells out a place in the folder, as `db/migrations/**` does for `db`."""
    inside = "" if folder_from_top == "." else f"{folder_from_top}/"
    placed = (glob for glob in globs if not glob.startswith("!"))
    return next((glob for glob in placed if glob.lstrip("/").replace("\\", "").startswith(inside)), None)


def check(what: str, glob: str) -> None:
    """Refuses a glob that could never match."""
    if _compiled(glob) is None:
        problem = (
            "it has too many stars" if has_too_many_stars(glob) else "it is not a glob that can match a file"
        )
        raise Refused(f"{what} {glob[:100]!r}: {problem}")


def compile_ahead(globs: Sequence[str]) -> None:
    for glob in globs:
        _compiled(glob)


def _with_any_name(glob: str) -> list[str]:
    folder, slash, name = glob.rpartition("/")
    if glob.startswith("!") or not _WILDCARD.search(name):
        return [glob]
    return [glob, f"{folder}{slash}*"]


def has_too_many_stars(glob: str) -> bool:
    """Each further star multiplies the steps that a regular expression may take to fail."""
    stars = [len(_STARS.findall(name)) for name in glob.split("/")]
    if glob.count("**") > limits.GLOB_DOUBLE_STARS_MAX:
        return True
    return sum(stars) > limits.GLOB_STARS_MAX or max(stars) > limits.GLOB_STARS_PER_NAME_MAX


@lru_cache(limits.COMPILED_PATTERNS_MAX)
def _compiled(glob: str) -> "Pattern | None":
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    if has_too_many_stars(glob):
        return None
    try:  # in a .gitignore a leading # starts a comment
        pattern = GitIgnoreSpecPattern(f"\\{glob}" if glob.startswith("#") else glob)
    except (ValueError, re.error):
        return None
    return None if pattern.include is None else pattern
