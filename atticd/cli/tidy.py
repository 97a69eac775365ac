"""`atticd tidy`: upkeep of notes that loses nothing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from atticd.cli.common import inputs
from atticd.cli.common.options import Dir, Json, Space, examples, family
from atticd.cli.common.output import say, say_json, warn
from atticd.cli.common.records import show_records
from atticd.client import Memory
from atticd.client.records import TidyChange, TidyPlan
from atticd.engine.base import limits
from atticd.engine.base.safe_text import counted

if TYPE_CHECKING:
    from atticd.agent.place import Place

app = family("Memory")


@app.command(epilog=examples("atticd tidy", "atticd tidy --days 30 --apply", "atticd tidy --undo"))
def tidy(
    apply: Annotated[bool, typer.Option("--apply", help="Fold and archive as the plan says.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Reopen what the last `--apply` changed.")] = False,
    days: Annotated[
        int, typer.Option(min=0, metavar="N", help="Archive notes not saved, used or edited for so long.")
    ] = limits.TIDY_DAYS_DEFAULT,
    importance: Annotated[
        int, typer.Option(min=1, max=5, metavar="N", help="Archive notes up to this importance.")
    ] = limits.TIDY_IMPORTANCE_DEFAULT,
    space: Space = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """Show which notes to fold, archive or merge. Nothing is deleted."""
    if apply and undo:
        raise typer.BadParameter("it cannot go with --apply", param_hint="--undo")
    with inputs.opened(folder, space) as (client, place):
        if undo:
            reopened = client.tidy_undo(place.space)
        else:
            plan = client.tidy_plan(place.space, days=days, importance=importance)
            plan = client.tidy_apply(plan) if apply else plan
        if json:
            say_json({"reopened": reopened} if undo else plan)
        elif undo:
            _show_changes(client, place, "Reopened {}:", reopened)
            if not reopened:
                warn(f"there is no tidying to undo in {place.space}")
        else:
            _show_plan(client, place, plan, apply)


def _show_plan(client: Memory, place: "Place", plan: TidyPlan, applied: bool) -> None:
    fold, archive = ("Folded", "Archived") if applied else ("Would fold", "Would archive")
    _show_changes(client, place, fold + " {} into an exact duplicate:", plan["fold"])
    _show_changes(
        client, place, archive + " {} (old, unused, of low importance; still searchable):", plan["archive"]
    )
    for name, groups in (("Related tasks", plan["tasks"]), ("Likely contradiction", plan["contradictions"])):
        for group in groups:
            say(f"{name}, newest first:", bold=True)
            show_records(client, place, group, False)
            say()
    if plan["tasks"] or plan["contradictions"]:
        say(
            "Groups are never changed for you. To merge one: atticd note add TEXT --supersedes ID --supersedes ID"
        )
    if plan["left"]:
        say(f"{counted(plan['left'], 'change')} will have to wait for another run.")
    if plan["fold"] or plan["archive"]:
        say(
            "`atticd tidy --undo` takes it back."
            if applied
            else "Nothing was changed. To go ahead, add --apply."
        )
    elif not (plan["tasks"] or plan["contradictions"] or plan["left"]):
        say(f"There is nothing to tidy in {place.space}.")


def _show_changes(client: Memory, place: "Place", heading: str, changes: Sequence[TidyChange]) -> None:
    if changes:
        say(heading.format(counted(len(changes), "note")), bold=True)
        show_records(client, place, [change["note"] for change in changes[: limits.LISTED_ITEMS_MAX]], False)
        if (more := len(changes) - limits.LISTED_ITEMS_MAX) > 0:
            say(f"… and {more:,} more, which --json lists")
        say()
