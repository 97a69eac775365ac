"""Forgetting. Each way returns how many records can no longer be read.

Teammates' records are erased only in this store, unless `everyone`.
"""

import json
from collections.abc import Sequence

from atticd.client import limits
from atticd.client.commands import as_text, checked, once
from atticd.client.memory.transport import Transport
from atticd.client.records import Match
from atticd.engine.base.progress import Progress, no_progress


class Forgetting(Transport):
    def forget_note(self, id: str, *, everyone: bool = False) -> int:
        return int(self._write("FORGET", "NOTE", id, everyone=everyone))

    def forget_fact(self, key: str, *, everyone: bool = False) -> int:
        return int(self._write("FORGET", "FACT", key, everyone=everyone))

    def forget_session(self, space: str, session: str, *, everyone: bool = False) -> int:
        return int(self._write("FORGET", "SESSION", space, session, everyone=everyone))

    def forget_space(self, space: str, *, everyone: bool = False) -> int:
        return int(self._write("FORGET", "SPACE", space, everyone=everyone))

    def matching(self, text: str, progress: Progress = no_progress) -> list[Match]:
        """All that holds the text, in any letter case, revision or field. This reads the whole store."""
        found: dict[tuple[str, str | None, str], Match] = {}
        cursor, before = 0, -1
        while cursor != before:
            before, (cursor, last, page) = cursor, self._read("MATCHING", "RECORDS", cursor, text)
            for match in map(json.loads, page):
                found[match["type"], match["space"], match["name"]] = match
            progress("Looking", cursor, last)
        return [*found.values()]

    def matching_keys(self, text: str) -> list[Match]:
        """The Redis keys that hold the text, in their name or their value."""
        found: dict[tuple[int, bytes], Match] = {}
        cursor = 0
        while True:
            cursor, page = self._read("MATCHING", "KEYS", cursor, text)
            for database, key, field, excerpt in page:
                name = key.decode(errors="surrogateescape")
                found[database, key] = Match(
                    type="key", name=name, field=as_text(field), excerpt=as_text(excerpt), database=database
                )
            if not cursor:
                return [*found.values()]

    def forget_matches(self, matches: Sequence[Match], *, everyone: bool = False) -> int:
        """Forgets what `matching` and `matching_keys` found, a thousand at a time. A space's own name stays."""
        starts = range(0, max(len(matches), 1), limits.MATCHES_FORGOTTEN_AT_ONCE)
        parts = (matches[start : start + limits.MATCHES_FORGOTTEN_AT_ONCE] for start in starts)
        return sum(self._forget_together(part, everyone) for part in parts)

    def _forget_together(self, matches: Sequence[Match], everyone: bool) -> int:
        kinds = ("note", "fact", "proposal")
        named = {f"{kind}s": [m["name"] for m in matches if m["type"] == kind] for kind in kinds}
        commands = [once("SPACE", "DEL", m["space"], m["name"]) for m in matches if m["type"] == "setting"]
        for key in (m for m in matches if m["type"] == "key"):
            commands += ("SELECT", key["database"]), ("DEL", key["name"].encode(errors="surrogateescape"))
        commands += ("SELECT", 0), once("FORGET", "RECORDS", json.dumps(named), everyone=everyone)
        *_, replies = map(checked, self.pipeline([("MULTI",), *commands, ("EXEC",)], resend=True))
        return sum(reply for reply in map(checked, replies) if isinstance(reply, int))
