"""Spaces and their settings."""

import json
from collections.abc import Sequence
from typing import Any

from atticd.client.commands import as_text
from atticd.client.memory.transport import Transport
from atticd.client.records import SpaceStats


class Spaces(Transport):
    def spaces(self) -> list[dict[str, Any]]:
        return [json.loads(space) for space in self._read("SPACE", "LIST")]

    def space_stats(self, space: str, *, since: Sequence[int] = ()) -> SpaceStats:
        stats: SpaceStats = json.loads(self._read("SPACE", "STATS", space, since=since))
        return stats

    def sessions(self, space: str, *, count: int | None = None) -> list[dict[str, Any]]:
        return [json.loads(session) for session in self._read("SESSIONS", space, count=count)]

    def space_resolve(
        self, name: str, *, checkout: str | None, origin: str | None, dry_run: bool = False
    ) -> str:
        """The space of the repository with these bindings, made under the name if there is none."""
        return as_text(self._read("SPACE", "RESOLVE", name, checkout=checkout, origin=origin, dryrun=dry_run))

    def setting_get(self, space: str, name: str) -> str | None:
        value = self._read("SPACE", "GET", space, name)
        return None if value is None else as_text(value)

    def setting_find(self, name: str) -> list[dict[str, Any]]:
        """The `name`, `bindings` and the setting's `value` of each space that has it."""
        return [json.loads(space) for space in self._read("SPACE", "FIND", name)]

    def setting_set(self, space: str, name: str, value: str) -> None:
        self._write("SPACE", "SET", space, name, value)

    def setting_delete(self, space: str, name: str) -> None:
        self._write("SPACE", "DEL", space, name)
