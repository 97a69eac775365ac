"""Picks the newly stored turns in which the person states a rule, for the server to propose."""

import heapq
from contextlib import suppress

from atticd.client import Memory
from atticd.client.records import NewNote
from atticd.engine.base.errors import NotFound
from atticd.engine.base.sayings import rules_in
from atticd.transfer import limits


class StatedRules:
    def __init__(self) -> None:
        self._turns: list[tuple[int, int, str]] = []  # a heap of the newest: time, number and id
        self._count = 0

    def notice(self, turn: NewNote, id: str) -> None:
        if turn.get("role") == "user" and rules_in(turn["text"]):
            self._count += 1
            heapq.heappush(self._turns, (turn.get("at") or 0, self._count, id))
            if len(self._turns) > limits.IMPORT_RULE_TURNS_KEPT_MAX:
                heapq.heappop(self._turns)

    def propose(self, memory: Memory) -> tuple[int, int]:
        """Goes from the newest, so months of chats do not flood review. Counts the rules, and the turns left."""
        turns, left, proposed = sorted(self._turns), self._count, 0
        self._turns, self._count = [], 0
        while turns and proposed < limits.IMPORT_RULES_PROPOSED_MAX:
            left -= 1
            with suppress(NotFound):  # it was forgotten meanwhile
                proposed += memory.review_said(turns.pop()[-1])
        return proposed, left
