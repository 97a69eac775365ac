"""The files that a record is about, and whether they have changed since it was saved."""

import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

import xxhash

from atticd.agent import limits
from atticd.agent.place import Place
from atticd.client import Record
from atticd.engine.base.errors import Refused

DIGESTS = "file_digests"  # the field of `meta` that holds them
_ABSENT = "absent"


def name_files(place: Place, paths: Iterable[str], folder: Path) -> list[str]:
    """Paths given from the folder, as they are stored: from the repository's top, to hold in any clone."""
    names = []
    for given in paths:
        if not given or not given.isprintable():
            raise Refused(f"{given[:100]!r} is not a path")
        path = folder / os.path.expanduser(given)
        if place.root and not os.path.exists(path) and os.path.exists(place.root / given):
            path = place.root / given  # given from the top, as git prints paths
        path = Path(os.path.realpath(path.parent), path.name)
        inside = place.root and path.is_relative_to(place.root)
        names.append(os.path.relpath(path, place.root) if inside else os.path.normpath(path))
    return list(dict.fromkeys(names))


def digests(place: Place, files: Sequence[str]) -> dict[str, dict[str, str]]:
    """The files' digests, for a record's `meta`. Times would not do, since a checkout resets them all."""
    found = {name: _digest(path) for name in files if (path := _path(place, name))}
    return {DIGESTS: found} if found else {}


def flag(place: Place, records: Iterable[Record]) -> None:
    """Adds `changed_files` and `gone_files` to the records that have any."""
    current: dict[Path, str] = {}
    for record in records:
        saved = record.get("meta", {}).get(DIGESTS)
        for name in record.get("files", ()):
            path = _path(place, name) if record["space"] == place.space or os.path.isabs(name) else None
            if path is None:
                continue
            if path not in current:
                current[path] = _digest(path)
            before = saved.get(name) if isinstance(saved, dict) else None
            if current[path] == before:
                continue
            if current[path] == _ABSENT:
                record.setdefault("gone_files", []).append(name)
            elif before or path.stat().st_mtime * 1000 > record["at"] + 1:
                record.setdefault("changed_files", []).append(name)


def warning(record: Record) -> str:
    """The flags in words, or nothing."""
    flags = (("changed", record.get("changed_files")), ("gone", record.get("gone_files")))
    return "; ".join(f"{what} since saved: {', '.join(names)}" for what, names in flags if names)


def _path(place: Place, name: str) -> Path | None:
    if place.root:
        return place.root / name
    return Path(name) if os.path.isabs(name) else None


def _digest(path: Path) -> str:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return "present"
        with path.open("rb") as file:
            start = file.read(limits.FILE_DIGEST_BYTES_MAX)
    except PermissionError:
        return "present" if os.path.exists(path) else _ABSENT
    except (OSError, ValueError):
        return _ABSENT
    return xxhash.xxh3_64_hexdigest(start, seed=status.st_size)
