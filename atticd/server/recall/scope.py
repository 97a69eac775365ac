"""What recall draws on in a project: its space, and the person's own."""

from collections.abc import Iterator

from atticd.engine.base.kinds import CAPTURED
from atticd.engine.base.spaces import USER
from atticd.engine.memory.entries import FactEntry
from atticd.engine.memory.reader import MemoryReader

NOT_UNASKED = (*CAPTURED, "summary")  # these kinds tell what happened, and hold no one point


def spaces(space: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((space, USER)))


def facts(memory: MemoryReader, space: str) -> Iterator[FactEntry]:
    """Deleted ones too."""
    for each in filter(None, map(memory.space, spaces(space))):
        yield from each.facts.values()


def kinds(memory: MemoryReader, space: str) -> set[str]:
    """Those that the notes have."""
    return {kind for notes in filter(None, map(memory.timelines, spaces(space))) for kind in notes.by_kind}
