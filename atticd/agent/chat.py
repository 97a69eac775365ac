"""A chat's start."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_to_bytes

from atticd.agent import files, repository, scan
from atticd.agent.place import Place, locate
from atticd.client import Memory
from atticd.client.records import Block
from atticd.engine.errors import Refused

_FOLDER = "folder"  # the space setting that says where its last chat started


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
        # A full disk cannot store these, but must not keep the rules from the chat.
        with suppress(Refused):
            scan.refresh(client, place.space, place.root)
            if client.setting_get(place.space, _FOLDER) != (folder := place.root.as_uri()):
                client.setting_set(place.space, _FOLDER, folder)
    return _flagged_block(client, place, session=session, about=about, budget=budget)


def preview(client: Memory, place: Place) -> Block:
    """The block that a new chat would start with now. It writes nothing."""
    stack = scan.current(client, place.space, place.root) if place.root else None
    return _flagged_block(client, place, stack=stack)


def last_place(client: Memory, space: str, bindings: Sequence[str]) -> Place:
    """Where the space's last chat started, if its repository is still there. It writes nothing."""
    uri = client.setting_get(space, _FOLDER)
    found = uri and repository.find(os.fsdecode(unquote_to_bytes(uri.removeprefix("file://"))), mark=False)
    return Place(space, found) if found and found.is_bound_by(bindings) else Place(space)


def _flagged_block(client: Memory, place: Place, **options: Any) -> Block:
    def render(flags: list[tuple[str, str]]) -> Block:
        return client.context(place.space, branch=place.branch, flags=flags, **options)

    # Only this side can see the files, and only the server knows which items the block holds.
    block = render([])
    files.flag(place, block["shown"])
    flags = [(record["id"], warning) for record in block["shown"] if (warning := files.warning(record))]
    return render(flags) if flags else block
