"""Finds the space of a project folder that has no git. Nothing is written into the folder."""

import json
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from atticd.agent import settings
from atticd.agent.remotes import printable
from atticd.agent.repository import Repository
from atticd.agent.scan.survey import MANIFESTS
from atticd.client import Memory
from atticd.engine.errors import DiskFull, ReadOnly
from atticd.engine.memory.names import digest

ENTRIES_MAX = 500  # of a folder, that are looked at
WITNESSES_MAX = 8  # entries that are remembered, to know the folder again after a move

# Folders with these names hold projects, and are none themselves.
_COLLECTIONS = {
    "code", "coding", "desktop", "dev", "developer", "development", "documents", "downloads", "dropbox", "git",
    "github", "library", "onedrive", "playground", "projects", "repos", "repositories", "sandbox", "scratch",
    "sites", "source", "sources", "src", "temp", "tmp", "work", "workspace", "workspaces",
}  # fmt: skip
_PROJECT_FILES = MANIFESTS | {".hg", ".svn", ".jj"}


class _Sighting(NamedTuple):
    """A folder as it was last seen. It is kept in a setting of its space."""

    path: str
    inode: int
    modified_ns: int
    witnesses: list[str]  # the inodes and change times of some entries, which only a rename keeps


_Known = dict[Path, tuple[str, _Sighting]]  # with each one's space


def may_be_project(folder: Path) -> bool:
    """False for the home folder, what holds it, and the places where things of all kinds are put."""
    home = Path(os.path.realpath(Path.home()))
    temporary = {Path(os.path.realpath(each)) for each in ("/tmp", "/var/tmp", os.getenv("TMPDIR") or "/tmp")}
    if not os.path.isdir(folder) or home.is_relative_to(folder) or folder in temporary:
        return False
    if folder.parent != home:
        return True
    return not folder.name.startswith(".") and (folder.name.lower() not in _COLLECTIONS or _is_marked(folder))


def resolve(memory: Memory, folder: Path, *, dry_run: bool = False) -> tuple[str, Path] | None:
    """The space and the top of the project that a real path outside git is in, if it is in one."""
    if not may_be_project(folder):
        return None
    known = _known(memory)
    lineage = [each for each in (folder, *folder.parents) if may_be_project(each)]
    moved = {each: old for each in lineage if each not in known and (old := _moved_from(each, known))}
    root = _top(lineage, {*known, *moved} - {*moved.values()})
    space, seen = known.get(moved.get(root, root), (None, None))
    space = space or memory.space_resolve(
        printable(root.name), checkout=binding(root), origin=None, dry_run=dry_run
    )
    if not dry_run and seen != _look_at(root):
        with suppress(DiskFull, ReadOnly):  # reading must go on
            if root in moved:
                memory.space_assign(
                    printable(root.name), binding(root), to=space, replacing=binding(moved[root])
                )
            _remember(memory, space, root)
    return space, root


def assign(memory: Memory, root: Path, before: str, space: str | None) -> str:
    """Gives the folder the space that the person chose, or with None a new one."""
    space = memory.space_assign(printable(root.name), binding(root), to=space)
    _remember(memory, space, root)
    settings.keep_capture_off(memory, before, space)
    return space


def become_repository(memory: Memory, found: Repository, dry_run: bool) -> str | None:
    """Hands the folder's space, if it has one, to the repository that was made in it."""
    known = _known(memory)
    old = found.root if found.root in known else _moved_from(found.root, known)
    if not old:
        return None
    space, seen = known[old]
    if found.origin and not _is_same(seen, _look_at(found.root)):
        return None  # a clone has taken its place
    if not dry_run:
        with suppress(DiskFull, ReadOnly):
            memory.space_assign(found.name, found.checkout, to=space, replacing=binding(old))
    return space


def space_once_at(memory: Memory, root: Path) -> str | None:
    """The space of a project whose folder may be gone by now."""
    return _known(memory).get(root, (None,))[0]


def binding(root: Path) -> str:
    return f"folder:{digest(ascii(str(root)))}"


def _top(lineage: list[Path], projects: set[Path]) -> Path:
    """The project that the first folder is part of. In doubt that is the folder itself."""
    marked = None  # the innermost folder that has a manifest
    for folder in lineage:
        is_marked = _is_marked(folder)
        if folder != lineage[0] and _holds_projects(folder, projects, is_marked):
            break
        if folder in projects:
            return folder if is_marked or not marked else marked
        if is_marked and not marked:
            marked = folder
    return marked or lineage[0]


def _holds_projects(folder: Path, projects: set[Path], is_marked: bool) -> bool:
    if folder.name.lower() in _COLLECTIONS and (folder in projects or is_marked):
        return True
    if is_marked:
        return False
    has_repository = any(os.path.exists(f"{entry.path}/.git") for entry in _entries(folder))
    return has_repository or any(folder == other.parent for other in projects)


def _is_marked(folder: Path) -> bool:
    return any(entry.name in _PROJECT_FILES for entry in _entries(folder))


def _moved_from(folder: Path, known: _Known) -> Path | None:
    gone = {path: seen for path, (_, seen) in known.items() if not os.path.exists(path)}
    now = _look_at(folder) if gone else None
    for path, seen in gone.items():
        # Another file system gives new inodes, but a move there keeps the name and the time.
        if now and (_is_same(seen, now) or (path.name, seen.modified_ns) == (folder.name, now.modified_ns)):
            return path
    return None


def _is_same(seen: _Sighting, now: _Sighting) -> bool:
    """An inode alone proves little, since a deleted folder's is soon given to a new one."""
    if seen.inode != now.inode:
        return False
    if seen.modified_ns == now.modified_ns or (seen.path == now.path and not seen.witnesses):
        return True
    entries = _entries(Path(now.path))
    names = {digest(ascii((entry.name, entry.inode()))) for entry in entries} if seen.path == now.path else ()
    witnesses = {*map(_witness, entries)}
    return any(each in witnesses or each.partition(":")[0] in names for each in seen.witnesses)


def _look_at(folder: Path) -> _Sighting:
    status = folder.stat()
    entries = sorted(_entries(folder), key=lambda entry: entry.name)[:WITNESSES_MAX]
    return _Sighting(str(folder), status.st_ino, status.st_mtime_ns, [*map(_witness, entries)])


def _witness(entry: os.DirEntry[str]) -> str:
    changed_ns = 0
    with suppress(OSError):
        changed_ns = entry.stat(follow_symlinks=False).st_ctime_ns
    return f"{digest(ascii((entry.name, entry.inode())))}:{changed_ns}"


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(islice(entries, ENTRIES_MAX))
    return []


def _known(memory: Memory) -> _Known:
    known = {}
    for space in memory.setting_find(settings.FOLDERS):
        with suppress(ValueError, TypeError):  # `forget` and redaction may rewrite a setting
            for seen in (_Sighting(*fields) for fields in json.loads(space["value"])):
                if binding(Path(seen.path)) in space["bindings"]:
                    known[Path(seen.path)] = space["name"], seen
    return known


def _remember(memory: Memory, space: str, root: Path) -> None:
    others = [seen for path, (name, seen) in _known(memory).items() if name == space and path != root]
    memory.setting_set(space, settings.FOLDERS, json.dumps([*others, _look_at(root)]))
