"""The files and folders that a space's rules and open notes name, so that a client can follow their renames."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from atticd.engine import limits
from atticd.engine.base.spaces import DIGESTS
from atticd.engine.memory.reader import MemoryReader

_FROM_FIRST_WILDCARD = re.compile(r"(?:^|/)[^/*?]*[*?].*", re.DOTALL)


class NamedFiles:
    def __init__(self, memory: MemoryReader, space_name: str) -> None:
        self._memory = memory
        space, timelines = memory.space(space_name), memory.timelines(space_name)
        self._notes = timelines.by_file() if timelines else {}
        self._rules: defaultdict[str, list[int]] = defaultdict(list)  # their LSNs
        for rule in space.facts.values() if space else ():
            if rule.live and rule.ties:
                # A glob with no slash before its end matches at any depth, and so names no one place.
                placed = (glob.lstrip("/") for glob in rule.ties.paths if "/" in glob.rstrip("/"))
                for name in (*rule.ties.files, *(glob for glob in placed if not glob.startswith("!"))):
                    self._rules[_plain_start(name)].append(rule.lsn)

    def names(self) -> list[str]:
        """Those of rules first, then those that notes named last. A glob stands for the folder that it is in."""
        return [*filter(None, dict.fromkeys((*self._rules, *map(_plain_start, reversed(self._notes)))))]

    def states(self, names: Iterable[str]) -> dict[str, dict[str, Any]]:
        by_name: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        wanted = set(names)
        for name, notes in self._notes.items():
            if (start := _plain_start(name)) in wanted:
                by_name[start] += ((note.at, note.lsn) for note in notes)
        states = {}
        for name in wanted:
            rules = ((self._memory.fact_at(lsn).at, lsn) for lsn in self._rules.get(name, ()))
            if records := sorted((*by_name[name], *rules)):
                digests = (self._digest(lsn, name) for _, lsn in records[-limits.FILE_DIGESTS_GIVEN_MAX :])
                states[name] = {"at": records[0][0], "digests": [each for each in digests if each]}
        return states

    def _digest(self, lsn: int, name: str) -> str | None:
        saved = (self._memory.revision_at(lsn).meta or {}).get(DIGESTS)
        digest = saved.get(name) if isinstance(saved, dict) else None
        return digest if isinstance(digest, str) else None


def _plain_start(name: str) -> str:
    name = _FROM_FIRST_WILDCARD.sub("", name) if "*" in name or "?" in name else name
    return name.removeprefix("./").rstrip("/")
