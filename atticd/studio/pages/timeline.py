"""A space's notes in order: all of them, one chat, or its tasks."""

from collections import Counter

from starlette.responses import Response

from atticd.client import Record
from atticd.client.records import SpaceStats
from atticd.engine.base.errors import NotFound
from atticd.engine.base.kinds import OPEN_WORK
from atticd.studio import limits
from atticd.studio.visit import Visit, split_page


def timeline(visit: Visit) -> Response:
    space, kind = visit.space(), visit.asked.get("kind")
    stats = visit.client.space_stats(space["name"])
    kinds = Counter({name: sum(states.values()) for name, states in stats["kinds"].items()})
    notes, more = _notes(visit, (kind,) if kind else (), fold=kind in (None, "turn"))
    return visit.page(
        "timeline",
        space,
        notes=notes,
        more=more,
        kinds=_choices(kinds, kind),
        agents=_choices(Counter(stats["agents"]), visit.asked.get("agent")),
    )


def tasks(visit: Visit) -> Response:
    space, state = visit.space(), visit.asked.get("state", "open")
    notes, more = _notes(visit, OPEN_WORK, state=state)
    counts = work_in(visit.client.space_stats(space["name"]))
    return visit.page("tasks", space, notes=notes, more=more, state=state, counts=counts)


def chat(visit: Visit) -> Response:
    space, session, size = visit.space(), visit.required("session"), limits.STUDIO_CHAT_NOTES_PER_PAGE
    found = visit.client.chat(
        space["name"], session, count=size, offset=visit.offset(size), around=visit.asked.get("around")
    )
    if found is None:
        raise NotFound(f"there is no chat {session} in {space['name']}")
    return visit.page("chat", space, chat=found, session=session, number=found["offset"] // size + 1)


def work_in(stats: SpaceStats) -> Counter[str]:
    """Tasks and bugs, by state."""
    return sum((Counter(stats["kinds"].get(kind, {})) for kind in OPEN_WORK), Counter())


def _notes(
    visit: Visit, kinds: tuple[str, ...], state: str | None = None, fold: bool = False
) -> tuple[list[Record], bool]:
    asked, size = visit.asked, limits.STUDIO_RECORDS_PER_PAGE
    notes = visit.client.timeline(
        asked["space"],
        count=size + 1,
        kinds=kinds,
        state=state,
        agent=asked.get("agent"),
        before=asked.get("before"),
        fold=fold,
    )
    return split_page(notes, size)


def _choices(counts: Counter[str], chosen: str | None) -> dict[str, int]:
    commonest = dict(counts.most_common(limits.STUDIO_FILTER_CHOICES_MAX))
    return {**commonest, chosen: counts[chosen]} if chosen else commonest
