"""Tidying. The server plans it, and the client carries it out."""

import json
from collections.abc import Sequence

from atticd.client import limits
from atticd.client.commands import Command, checked, once, options
from atticd.client.memory.transport import Transport
from atticd.client.records import Record, TidyChange, TidyPlan
from atticd.engine.base.errors import Conflict, NotFound


class Tidying(Transport):
    def tidy_plan(self, space: str, *, days: int | None = None, importance: int | None = None) -> TidyPlan:
        """Changes nothing. Notes are to be archived if idle for `days`, and of at most that `importance`."""
        plan: TidyPlan = json.loads(self._read("TIDY", "PLAN", space, days=days, importance=importance))
        return plan

    def tidy_apply(self, plan: TidyPlan) -> TidyPlan:
        """Returns the plan as carried out. A note that has changed since it was made is left alone."""
        fold, archive = self._change_states(plan["fold"]), self._change_states(plan["archive"])
        skipped = len(plan["fold"]) + len(plan["archive"]) - len(fold) - len(archive)
        return {**plan, "fold": fold, "archive": archive, "left": plan["left"] + skipped}

    def tidy_undo(self, space: str) -> list[TidyChange]:
        """Reopens what the last run changed. Each further call goes one run further back."""
        return self._change_states(json.loads(self._read("TIDY", "LAST", space)))

    def _change_states(self, changes: Sequence[TidyChange]) -> list[TidyChange]:
        made: list[TidyChange] = []
        for start in range(0, len(changes), limits.TIDY_BATCH_NOTES):
            batch = changes[start : start + limits.TIDY_BATCH_NOTES]
            replies = self.pipeline([_change_state(change) for change in batch], resend=True)
            for change, reply in zip(batch, replies, strict=True):
                if not isinstance(reply, Conflict | NotFound):
                    note: Record = {**change["note"], "state": change["state"], "rev": checked(reply)}
                    note.pop("superseded_by", None)
                    made.append({**change, "note": note})
        return made


def _change_state(change: TidyChange) -> Command:
    note, fields = change["note"], options(state=change["state"], by=change.get("by"), meta=change["meta"])
    return once("NOTE", "UPDATE", note["id"], *fields, if_rev=note["rev"])
