"""Every space, with its activity and where work stopped."""

from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple

from starlette.responses import Response

from atticd.client import Memory, Record
from atticd.engine.base.kinds import OPEN_WORK
from atticd.studio import limits
from atticd.studio.pages.timeline import work_in
from atticd.studio.visit import Space, Visit

_TASKS_SHOWN = 3


class Card(NamedTuple):
    space: Space
    activity: list[tuple[int, int]]  # each day's start, and its notes
    chats: int
    stopped_at: Record | None
    tasks: list[Record]
    task_count: int
    conflicts: int


def workspace(visit: Visit) -> Response:
    client, size = visit.client, limits.STUDIO_SPACES_PER_PAGE
    today = datetime.combine(date.today(), time())
    midnights = (today - timedelta(days=back) for back in range(limits.STUDIO_ACTIVITY_DAYS - 1, -2, -1))
    days = [int(midnight.timestamp()) * 1000 for midnight in midnights]
    conflicts = client.conflicts()

    def card(space: Space) -> Card:
        name = space["name"]
        stats = client.space_stats(name, since=days)
        counts = [earlier - later for earlier, later in pairwise(stats["since"])]
        stopped_at = _stopped_at(client, name)
        tasks = client.timeline(name, kinds=OPEN_WORK, state="open", count=_TASKS_SHOWN + 1)
        return Card(
            space,
            list(zip(days, counts, strict=False)),
            stats["chats"],
            stopped_at,
            [task for task in tasks if task != stopped_at][:_TASKS_SHOWN],
            work_in(stats)["open"],
            sum(conflict["current"]["space"] == name for conflict in conflicts),
        )

    spaces = visit.spaces[visit.offset(size) :]
    cards = [card(space) for space in spaces[:size]]
    waiting = len(client.review_ids())
    return visit.page("workspace", cards=cards, more=len(spaces) > size, conflicts=conflicts, waiting=waiting)


def _stopped_at(client: Memory, space: str) -> Record | None:
    """The last chat's summary, or else the last that was saved or said."""
    last = next(iter(client.timeline(space, state="open", count=1)), None)
    if last is None or "session" not in last:
        return last
    return (client.latest(space, session=last["session"], kind="summary", state="open", count=1) or [last])[0]
