"""Which space is a repository's.

A `checkout:` binding names one clone, wherever it moves. A `remote:` binding is shared by all its clones.
"""

from contextlib import suppress
from itertools import count

from atticd.engine import limits
from atticd.engine.errors import DiskFull, ReadOnly
from atticd.engine.memory.entries import SpaceState
from atticd.engine.memory.writer import Memory


def resolve(memory: Memory, folder_name: str, checkout: str | None, origin: str | None, dry_run: bool) -> str:
    """The space's name. It writes only when the repository is new, or its remote is."""
    bound = memory.catalog.spaces_by_binding
    own, shared = bound.get(checkout or ""), bound.get(origin or "")
    if own and shared and own is not shared and _is_empty(memory, own):
        # A clone with nothing to lose got the remote of a known repository, and joins it.
        if dry_run:
            return shared.name
        with suppress(DiskFull, ReadOnly):
            memory.bind_space(own.name, [binding for binding in own.bindings if binding != checkout])
        own = None
    space = own or shared
    name = space.name if space else _free_name(memory, folder_name)
    bindings = list(space.bindings) if space else []
    new = [binding for binding in dict.fromkeys((checkout, origin)) if binding and binding not in bound]
    if dry_run or not new:
        return name
    if own and origin and _checkouts(bindings) == [checkout]:
        # No known clone has the old remote now, and it may be a template that other projects start from.
        bindings = _checkouts(bindings)
    bindings += new
    while len(bindings) > limits.LIST_ITEMS_MAX:  # throwaway clones; one that is still there binds again
        bindings.remove((_checkouts(bindings) or bindings)[0])
    with suppress(DiskFull, ReadOnly):  # reading must go on; the next call binds
        memory.bind_space(name, bindings)
    return name


def _free_name(memory: Memory, folder_name: str) -> str:
    name = f"repo/{folder_name}"
    namesake = memory.space(name)
    if namesake is None or not namesake.bindings:
        return name
    return next(f"{name}-{number}" for number in count(2) if not memory.space(f"{name}-{number}"))


def _checkouts(bindings: list[str]) -> list[str]:
    return [binding for binding in bindings if binding.startswith("checkout:")]


def _is_empty(memory: Memory, space: SpaceState) -> bool:
    return not space.facts and not memory.latest(space.name, 1)
