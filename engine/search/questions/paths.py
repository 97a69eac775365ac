"""Paths in a query or a filter, and the records that are tied to them.

A stored name starts at its project's top, which search does not know. So names are matched by their ends.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from atticd.engine import limits
from atticd.engine.base import globs
from atticd.engine.base.kinds import CAPTURED
from atticd.engine.memory.entries import NoteEntry, Ties, place
from atticd.engine.search.questions.sources import Sources, by_score, listed, scaled
from atticd.engine.search.ranking import Hit
from atticd.engine.search.words import analyser

_PIECE = re.compile(r"""(?:/\([\w.-]+\)(?=/)|[^\s'"`()<>,;])+""")  # a folder may be named "(auth)"
_LINE_NUMBER = re.compile(r"(?::\d+|#L\d+|::\w+)*[.:?!]*$")
_FILE_NAME = re.compile(r"[^/]\.[A-Za-z]\w{0,7}$")
_DRIVE = re.compile(r"^[A-Za-z]:(?=/)")
_GLOB = re.compile(r"[*?]")
_BY_GLOB = 2  # how far such a tie is from the file; a folder counts its levels
_TELLING_PARTS = 2  # of a long path that nothing is tied to
_WEIGHED_HITS = 50
_UNTIED_SHARE = 0.6


def stored_names(sources: Sources, given: Collection[str]) -> tuple[str, ...]:
    """What a filter by these files or folders lets through."""
    known = _records_by_name(sources)
    names = {*given}
    for path in map(_normal, given):
        ties = _ties(path, known)
        names |= {path, *ties}
        if path == ".":  # the project's top
            names.update(name for name in known if not name.startswith("/"))
        elif _GLOB.search(path):
            names.update(name for name in known if globs.matches([path], name))
        if path.startswith("/") and 0 not in ties.values():  # a raw turn's files are not known here
            names.update(_ends(path))
    return (*sorted(names),)


def paths_in(text: str) -> dict[str, str]:
    """Each path, by how it is written."""
    if "/" not in text and "\\" not in text:
        return {}
    found = {}
    for piece in _PIECE.findall(text):
        path = _normal(
            _LINE_NUMBER.sub("", piece[: limits.PATH_BYTES_MAX].removeprefix("file://").lstrip("@"))
        )
        is_rooted = piece.startswith(("/", "~/", "./")) and path.count("/") > 1
        if (
            "/" in path
            and "://" not in piece.removeprefix("file://")
            and (is_rooted or _FILE_NAME.search(path))
        ):
            found[piece] = path
    return dict(islice(found.items(), limits.QUERY_PATHS_MAX))


def lone_file(sources: Sources) -> dict[str, str]:
    """A query such as `login.py`, if some record is tied to such a file. Else it may be "Node.js"."""
    name = sources.query.text.strip()
    if not (_PIECE.fullmatch(name) and _FILE_NAME.search(name)):
        return {}
    is_stored = any(posixpath.basename(stored) == name for stored in _records_by_name(sources))
    return {name: name} if is_stored else {}


def hits(sources: Sources, paths: dict[str, str], **changes: Any) -> Iterator[Hit]:
    """The tied records come first for a path alone. Beside other words, they are favoured."""
    known = _records_by_name(sources)
    wanted = sources.narrowed(**changes)
    text = rest = wanted.query.text
    near: dict[NoteEntry, int] = {}
    for written, path in paths.items():
        ties = _ties(path, known)
        for name, distance in ties.items():
            for entry in known[name]:
                near[entry] = min(distance, near.get(entry, distance))
        for entry in _rules_for(sources, path):
            near.setdefault(entry, _BY_GLOB)
        # Where the project lies on this machine says nothing about the file.
        if _FILE_NAME.search(path) and path.startswith(("/", "~")) and path.count("/") > _TELLING_PARTS + 1:
            text = text.replace(written, "/".join(path.split("/")[-_TELLING_PARTS:]))
        rest = rest.replace(written, " ")
    found = sources.hits(**{**changes, "text": text})
    if not near:
        return found
    in_order = sorted(near, key=lambda entry: (-near[entry], entry.importance, place(entry)), reverse=True)
    tied = (Hit(entry) for entry in in_order if sources.live.passes(entry, wanted))
    if all(word.common for word in analyser.query_words(rest)):
        return chain(listed(tied), found)
    best = list(islice(found, _WEIGHED_HITS))
    top = best[0].score if best else 1.0
    for hit in best:
        if hit.entry not in near:
            hit.move_to(hit.score * _UNTIED_SHARE)
    best.sort(key=lambda hit: -hit.score)
    return by_score(best, listed(tied, top * _UNTIED_SHARE**2), scaled(found, _UNTIED_SHARE))


def _normal(path: str) -> str:
    return posixpath.normpath(_DRIVE.sub("", path.replace("\\", "/")))


def _ends(path: str) -> list[str]:
    """The longest first."""
    parts = path.strip("/").split("/")[-limits.QUERY_PATH_PARTS_MAX :]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _ties(path: str, names: Collection[str]) -> dict[str, int]:
    """The stored names that mean the path, lie in it, or take it in, each with how far it is."""
    stored = defaultdict(list)
    for name in names:
        stored[name.removeprefix("./").rstrip("/")].append(name)
    ends = _ends(path)
    # A path may start at the top, above it, or below it. The reading with most in common wins.
    from_top = [end for end in ends if end in stored][:1]
    if not path.startswith(("/", "~")) and path not in stored:
        longer = [name for name in stored if name.endswith(f"/{path}")]
        from_top = longer or from_top
    same = {path, *from_top, *(name for name in stored if name[:1] == "/" and name.endswith(f"/{path}"))}
    readings = same if from_top else {path, *ends} if path.startswith(("/", "~")) else {path}
    ties: dict[str, int] = {}
    for name, spellings in stored.items():
        if name in same:
            distance: int | None = 0
        elif _GLOB.search(name):
            distance = _BY_GLOB if any(globs.matches([name], each.lstrip("/")) for each in readings) else None
        else:
            levels = [
                abs(each.count("/") - name.count("/"))
                for each in readings
                if each.startswith(f"{name}/") or name.startswith(f"{each}/")
            ]
            distance = min(levels, default=None)
        if distance is not None:
            ties |= dict.fromkeys(spellings, distance)
    return ties


def _records_by_name(sources: Sources) -> dict[str, list[NoteEntry]]:
    known = defaultdict(list)
    for timelines in sources.timelines():
        for kind in timelines.by_kind.keys() - CAPTURED:
            for entry in filter(attrgetter("files"), timelines.by_kind[kind]):
                for name in entry.files or ():
                    known[name].append(entry)
    for entry, ties in _tied_rules(sources):
        for name in ties.files:
            known[name].append(entry)
    return known


def _rules_for(sources: Sources, path: str) -> Iterator[NoteEntry]:
    ends = _ends(path) if path.startswith(("/", "~")) else [path]
    for entry, ties in _tied_rules(sources):
        if ties.paths and any(globs.matches(ties.paths, end) for end in ends):
            yield entry


def _tied_rules(sources: Sources) -> Iterator[tuple[NoteEntry, Ties]]:
    for space_id in sources.space_ids():
        for fact in sources.live.memory.catalog.spaces[space_id].facts.values():
            if fact.ties and fact.live:
                yield sources.live.entries[fact.lsn], fact.ties
