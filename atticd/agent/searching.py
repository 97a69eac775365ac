"""Which spaces a search from a place covers."""

from atticd.agent.place import Place
from atticd.client import Memory


def spaces_to_search(
    memory: Memory, place: Place, named: str | None, *, everywhere: bool, by_person: bool = False
) -> list[str]:
    """The named space, or else those that apply here. An empty list means every space.

    A person who is in no known project searches them all. An agent does so only with `everywhere`.
    """
    if named:
        return [named]
    if by_person and not (everywhere or place.repository):
        everywhere = not (place.folder and any(each["name"] == place.space for each in memory.spaces()))
    return [] if everywhere else place.spaces
