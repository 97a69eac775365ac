"""`atticd note`: decisions, tasks, lessons and whatever else happened."""

from pathlib import Path
from typing import Annotated

import typer

from atticd.cli.common import inputs
from atticd.cli.common.options import (
    Agent,
    Count,
    Dir,
    Files,
    IfRev,
    Json,
    Kind,
    Session,
    Space,
    State,
    examples,
    family,
    group,
)
from atticd.cli.common.output import say, say_json, warn
from atticd.cli.common.records import say_if_redacted, show_records

app = family("Memory")
note = group(app, "note", "Notes: decisions, tasks, bugs and lessons.")

Id = Annotated[str, typer.Argument(metavar="ID", help="The note's id, or its first 8 or more digits.")]
Importance = Annotated[
    int | None, typer.Option(min=1, max=5, metavar="N", help="From 1 to 5. New notes have 3.")
]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="WORD", help="Repeatable.")]


@note.command(
    epilog=examples(
        'atticd note add "Orders live in Postgres, for its transactions" --kind decision',
        'atticd note add "Login fails after midnight" --kind bug --file src/auth.py',
    )
)
def add(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="`-` reads stdin.")],
    kind: Kind = None,
    importance: Importance = None,
    tags: Tags = None,
    files: Files = None,
    supersedes: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A note that this one replaces. Repeatable.")
    ] = None,
    session: Session = None,
    agent: Agent = "cli",
    space: Space = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """Save a note, unless an open one of its kind already has that text."""
    from atticd.agent.saving import require_project, save_note

    text = inputs.text_or_stdin(text)
    with inputs.opened(folder, space) as (client, place):
        if agent != "cli":
            require_project(place, "this folder is in no project; run this in one, or pass --space user")
        saved = save_note(
            client,
            place,
            text,
            kind=kind,
            importance=importance,
            tags=tags or (),
            files=files or (),
            folder=Path.cwd(),
            supersedes=supersedes or (),
            session=session,
            agent=agent,
        )
        say_if_redacted(saved.note)
        if place.is_nowhere:
            warn("this folder is in no project, so the note is in `user`, which every project's chats search")
        if json:
            say_json({**saved.note, "similar": saved.similar} if saved.similar else saved.note)
            return
        say(f"{'Already saved as' if saved.already_there else 'Saved'} {saved.note['id']} in {place.space}.")
        if saved.similar:
            say(
                f"Similar notes; if it replaces one, run `atticd note update ID --superseded-by {saved.note['id']}`:"
            )
            show_records(client, place, saved.similar, json)


@note.command(epilog=examples("atticd note get ID"))
def get(id: Id, folder: Dir = None, json: Json = False) -> None:
    """Show a whole note."""
    from atticd.agent import files
    from atticd.agent.saving import get_note

    with inputs.opened(folder, reading=True) as (client, place):
        found = get_note(client, id, touch=True)
        if json:
            files.flag(client, place, [found])
            say_json(found)
        else:
            show_records(client, place, [found], json, whole=True)


@note.command(epilog=examples("atticd note history ID"))
def history(id: Id, folder: Dir = None, json: Json = False) -> None:
    """Show a note's revisions, newest first."""
    from atticd.agent.saving import get_note

    with inputs.opened(folder, reading=True) as (client, place):
        show_records(client, place, client.note_history(get_note(client, id)["id"]), json, whole=True)


@note.command(
    epilog=examples("atticd note update ID --state done", 'atticd note update ID --text "Port 9443"')
)
def update(
    id: Id,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="`-` reads stdin.")] = None,
    state: State = None,
    superseded_by: Annotated[
        str | None, typer.Option(metavar="ID", help="Retire it, and point to the note that replaces it.")
    ] = None,
    importance: Importance = None,
    tags: Tags = None,
    if_rev: IfRev = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """Correct a note, or close a task. The earlier revision stays in its history."""
    from atticd.agent.saving import update_note

    text = text and inputs.text_or_stdin(text)
    with inputs.opened(folder, reading=True) as (client, place):
        updated = update_note(
            client,
            place,
            id,
            text=text,
            state=state,
            superseded_by=superseded_by,
            importance=importance,
            tags=tags or (),
            if_rev=if_rev,
        )
        say_if_redacted(updated)
        if json:
            say_json(updated)
        else:
            show_records(client, place, [updated], json)


@note.command(epilog=examples("atticd note related ID"))
def related(id: Id, count: Count = 5, folder: Dir = None, json: Json = False) -> None:
    """List the open notes that are most like this one."""
    with inputs.opened(folder, reading=True) as (client, place):
        notes = client.note_related(id, count=count)
        show_records(client, place, notes, json, none="no related notes")
