"""Looks for missing files: along git's renames, and then by content, for a plain `mv`."""

import hashlib
import os
import stat
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from atticd.agent import limits
from atticd.agent.digests import digest
from atticd.agent.renames.git import Change, Git
from atticd.client.records import FileState

_DAY_SECONDS = 86_400
_SHA1_DIGITS = 40
_FILE_CLOCK_LAG_MS = 10


class Search:
    def __init__(self, root: Path, in_git: bool) -> None:
        self._root = root
        self._git = Git(root) if in_git else None
        self._compared_all = True
        self.head = self._git.head() if self._git else ""
        self._staged = self._git.staged() if self._git and self.head else []

    @property
    def ran_out(self) -> bool:
        """Whether it had no time to look everywhere."""
        return not self._compared_all or bool(self._git and self._git.ran_out)

    def find(
        self, missing: list[str], known: Mapping[str, str], saved: Mapping[str, FileState], after: str
    ) -> dict[str, str]:
        """The new names. `saved` has those that were not looked for yet; the rest were, up to the commit `after`."""
        oldest = min((state["at"] // 1000 for state in saved.values()), default=0)
        since = max(oldest - limits.RENAMES_DAYS_BEFORE_MAX * _DAY_SECONDS, 0)
        revisions = [f"^{after}"] if after.isalnum() else [f"--max-age={since}"]
        # The name last known may be that of another branch, so the trail is taken up from the first one too.
        starts = {
            name: [os.path.normpath(each) for each in (known.get(name), name) if each] for name in missing
        }
        ends = self._trails({start for each in starts.values() for start in each}, revisions)
        lost = {name: [ends[start] for start in each] for name, each in starts.items()}
        found = {name: end for name, each in lost.items() for end in reversed(each) if self._is_there(end)}
        fresh = {name: each for name, each in lost.items() if name in saved and name not in found}
        moves = self._by_content({end: saved[name] for name, each in fresh.items() for end in each})
        for name, each in fresh.items():
            if new := next(filter(None, (_moved(end, moves) for end in each)), None):
                found[name] = new
        return {name: new for name, new in found.items() if new.isprintable()}

    def _trails(self, starts: set[str], revisions: list[str]) -> dict[str, str]:
        """The last name that git knows for each."""
        ends = {start: start for start in starts}
        moving = starts
        for _ in range(limits.RENAMES_CHAIN_MAX):
            if not (self._git and moving):
                break
            fates = _fates([*self._staged, *self._git.committed(moving, revisions)])
            steps = {name: new for name in moving if (new := _moved(name, fates))}
            ends = {start: steps.get(end, end) for start, end in ends.items()}
            moving = {new for new in steps.values() if not self._is_there(new)}
        return ends

    def _by_content(self, lost: Mapping[str, FileState]) -> dict[str, str | None]:
        """Pairs lost files, and those in lost folders, with new files that hold what a record or git's index saw."""
        if not lost:
            return {}
        blobs = self._git.blobs(lost) if self._git else {}
        wanted = defaultdict(set)
        for old, blob in blobs.items():
            wanted[blob].add(old)
        for old, state in lost.items():
            for content in state["digests"]:
                wanted[content].add(old)
        algorithms = {"sha1" if len(blob) == _SHA1_DIGITS else "sha256" for blob in blobs.values()}
        matches = defaultdict(list)
        since_ms = min(state["at"] for state in lost.values()) - _FILE_CLOCK_LAG_MS
        deadline = time.monotonic() + limits.RENAMES_COMPARING_SECONDS_MAX
        for new in self._candidates({os.path.basename(old) for old in (*lost, *blobs)}, since_ms):
            if time.monotonic() > deadline:
                self._compared_all = False
                break
            contents = (digest(self._root / new), *(_blob_id(self._root / new, each) for each in algorithms))
            for old in {old for content in contents for old in wanted.get(content, ())}:
                saved = next(
                    lost[each] for each in (old, *map(str, PurePosixPath(old).parents)) if each in lost
                )
                if self._may_be_moved(old, new, saved["at"]):
                    matches[old].append(new)
        return {old: _the_one(old, matches.get(old, [])) for old in (*blobs, *matches)}

    def _may_be_moved(self, old: str, new: str, saved_ms: int) -> bool:
        """Equal content may be chance: the file may have stood there all along, or be too short to tell."""
        try:
            # A move leaves its time on the file, or on the folder that was moved with it.
            file = os.stat(self._root / new)
            folders = [os.stat(self._root / each) for each in PurePosixPath(new).parents[:-1]]
        except OSError:
            return False
        is_namesake = os.path.basename(old) == os.path.basename(new)
        touched = max(each.st_ctime for each in (file, *(folders if is_namesake else ())))
        is_unwritten_since = file.st_mtime * 1000 <= saved_ms + 1
        is_telling = is_namesake or is_unwritten_since or file.st_size >= limits.RENAMES_TELLING_BYTES_MIN
        return is_telling and touched * 1000 >= saved_ms - _FILE_CLOCK_LAG_MS

    def _candidates(self, likely_names: set[str], since_ms: int) -> list[str]:
        """The new files that are not empty: those with a likely name, then those moved since, newest first."""
        names: Iterable[str] = self._walk()
        if self._git:
            added = (new for old, new in (*self._staged, *self._git.latest()) if new and not old)
            names = dict.fromkeys((*added, *self._git.untracked()))
        ranked = []
        for name in islice(names, limits.RENAMES_CANDIDATES_MAX):
            with suppress(OSError):
                if (status := os.lstat(self._root / name)).st_size and stat.S_ISREG(status.st_mode):
                    ranked.append((os.path.basename(name) in likely_names, status.st_ctime_ns, name))
        return [
            name
            for is_likely, ns, name in sorted(ranked, reverse=True)
            if is_likely or ns // 10**6 >= since_ms
        ]

    def _walk(self) -> Iterator[str]:
        for folder, inner, names in islice(os.walk(self._root), limits.SCAN_FOLDERS_MAX):
            inner[:] = [name for name in inner if not name.startswith((".", "node_modules", "venv", "__"))]
            yield from (os.path.relpath(os.path.join(folder, name), self._root) for name in names)

    def _is_there(self, name: str) -> bool:
        return os.path.exists(self._root / name)


def _fates(changes: Iterable[Change]) -> dict[str, str | None]:
    """What last became of each name. One that was deleted, or taken by another file since, leads nowhere."""
    fates: dict[str, str | None] = {}
    for old, new in changes:
        if old:
            fates.setdefault(old, new)
        if new:
            fates.setdefault(new, None)
    return fates


def _moved(name: str, fates: Mapping[str, str | None]) -> str | None:
    """Where a file went, or a folder: to where most of its files went, with their names."""
    if name in fates:
        return fates[name]
    prefix = f"{name}/"
    inside = {old[len(name) :]: new for old, new in fates.items() if old.startswith(prefix) and new}
    folders = Counter(new.removesuffix(rest) for rest, new in inside.items() if new.endswith(rest))
    return next((folder for folder, count in folders.most_common(1) if count * 2 > len(inside)), None)


def _the_one(old: str, equals: list[str]) -> str | None:
    """Among several files with the same content, only its own name can tell which it is."""
    if len(equals) > 1:
        equals = [new for new in equals if PurePosixPath(new).name == PurePosixPath(old).name]
    return equals[0] if len(equals) == 1 else None


def _blob_id(path: Path, algorithm: str) -> str:
    with suppress(OSError):
        if (size := path.stat().st_size) <= limits.FILE_DIGEST_BYTES_MAX:
            return hashlib.new(algorithm, b"blob %d\0%b" % (size, path.read_bytes())).hexdigest()
    return ""
