"""A chat's start."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from atticd.agent import files, scan
from atticd.agent.place import Place, locate
from atticd.agent.projects import folders, registry, repository
from atticd.agent.rules_files import Asker
from atticd.client import Memory
from atticd.client.records import Block
from atticd.engine.base import limits
from atticd.engine.base.errors import Refused


def start_block(
    client: Memory,
    cwd: str | os.PathLike[str],
    session: str | None = None,
    *,
    about: str | None = None,
    app: str | None = None,
) -> str:
    """Finds the folder's space, refreshes its stack, and returns the block that the chat starts with."""
    asker = Asker(app, Path(cwd)) if app else None
    return start(client, locate(client, cwd), session, about=about, asker=asker)["text"]


def start(
    client: Memory,
    place: Place,
    session: str | None = None,
    *,
    about: str | None = None,
    budget: int | None = None,
    asker: Asker | None = None,
) -> Block:
    if place.root:
        # A full disk cannot store these, but must not keep the rules from the chat.
        with suppress(Refused):
            scan.refresh(client, place.space, place.root)
            if client.setting_get(place.space, registry.LAST_FOLDER) != (folder := place.root.as_uri()):
                client.setting_set(place.space, registry.LAST_FOLDER, folder)
    return _flagged_block(client, place, asker=asker, write=True, session=session, about=about, budget=budget)


def preview(client: Memory, place: Place) -> Block:
    """The block that a new chat would start with now. It writes nothing."""
    stack = scan.refresh(client, place.space, place.root, dry_run=True) if place.root else None
    return _flagged_block(client, place, stack=stack)


def last_place(client: Memory, space: str, bindings: Sequence[str]) -> Place:
    """Where the space's last chat started, if its project is still there. It writes nothing."""
    folder = registry.last_folder(client, space)
    if folder and (found := repository.find(folder, mark=False)):
        return Place(space, found) if found.checkout in bindings or found.origin in bindings else Place(space)
    if folder and folder.is_dir() and folders.binding(folder) in bindings:
        return Place(space, folder=folder)
    return Place(space)


def _flagged_block(
    client: Memory,
    place: Place,
    budget: int | None = None,
    asker: Asker | None = None,
    write: bool = False,
    **options: Any,
) -> Block:
    notice = f"\nTell the person: {place.notice}\n" if place.notice else ""
    room = (budget or limits.BLOCK_BYTES_DEFAULT) - len(notice.encode())
    if room < limits.BLOCK_BYTES_MIN:
        notice = ""

    def render(flags: list[tuple[str, str]]) -> Block:
        size = room if notice else budget
        return client.context(place.space, branch=place.branch, flags=flags, budget=size, **options)

    # Only this side can see the files, and only the server knows which items the block holds.
    block = render([])
    flags: list[tuple[str, str]] = []
    if spaces := block["importing_spaces"]:
        from atticd.agent.rules_files.check import check_files  # most chats have no need of it

        flags, options["loaded"] = check_files(client, place, spaces, asker, write=write)
        block = render(flags)
    files.flag(place, block["shown"])
    changed = [(record["id"], warning) for record in block["shown"] if (warning := files.warning(record))]
    block = render(flags + changed) if changed else block
    if notice:
        opening, _, rest = block["text"].partition(">")
        block["text"] = f"{opening}>{notice}{rest.lstrip()}"
        block["bytes"] = len(block["text"].encode())
        block["budget"] += len(notice.encode())
    return block
