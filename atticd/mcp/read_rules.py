"""Which revision of each rule a chat has seen, so that a later one is not overwritten unseen."""

from collections.abc import Iterator
from contextlib import contextmanager

from atticd.agent.saving import RuleChanged
from atticd.client import Record
from atticd.mcp.results import Item


class ReadRules:
    """The revisions that one chat has seen. A read counts for all its agents, and a change only for its own."""

    def __init__(self) -> None:
        self._read: dict[str, int] = {}  # by key; 0 for one with no value
        self._known: dict[str, dict[str, int]] = {}  # since that read, by key and then agent

    def saw(self, records: list[Record] | list[Item]) -> None:
        for record in records:
            if "key" in record:
                self.saw_one(record["key"], record)

    def saw_one(self, key: str, rule: Record | Item | None) -> None:
        self._read[key] = rule["rev"] if rule else 0
        self._known.pop(key, None)

    def changed(self, key: str, agent: str, rev: int) -> None:
        self._known.setdefault(key, {})[agent] = rev

    @contextmanager
    def changing(self, key: str, agent: str, if_rev: int | None) -> Iterator[int | None]:
        """Gives the revision that the rule must still have, or None if it was never seen."""
        seen = self._known.get(key, {}).get(agent, self._read.get(key))
        try:
            yield seen if if_rev is None else if_rev
        except RuleChanged as conflict:  # which shows the agent the current text
            self.changed(key, agent, conflict.current["rev"] if conflict.current else 0)
            raise
