"""A chat's start."""

import os
from contextlib import suppress

from atticd.agent import files, scan
from atticd.agent.place import Place, locate
from atticd.client import Memory
from atticd.client.records import Block
from atticd.engine.errors import Refused


def start_block(
    client: Memory, cwd: str | os.PathLike[str], session: str | None = None, *, about: str | None = None
) -> str:
    """Finds the folder's space, refreshes its stack, and returns the block that the chat starts with."""
    return start(client, locate(client, cwd), session, about=about)["text"]


def start(
    client: Memory,
    place: Place,
    session: str | None = None,
    *,
    about: str | None = None,
    budget: int | None = None,
) -> Block:
    if place.root:
        with suppress(
            Refused
        ):  # a full disk cannot store the stack, but must not keep the rules from the chat
            scan.refresh(client, place.space, place.root)

    def render(flags: list[tuple[str, str]]) -> Block:
        return client.context(
            place.space, about=about, budget=budget, branch=place.branch, session=session, flags=flags
        )

    # Only this side can see the files, and only the server knows which items the block holds.
    block = render([])
    files.flag(place, block["shown"])
    flags = [(record["id"], warning) for record in block["shown"] if (warning := files.warning(record))]
    return render(flags) if flags else block
