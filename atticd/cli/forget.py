"""`atticd forget`: shows what will go, asks, and waits until it is in no file of the store."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from atticd.cli.common import inputs
from atticd.cli.common.options import Dir, Json, Space, examples, family
from atticd.cli.common.output import confirm, say, say_first_few, say_json, warn
from atticd.cli.common.progress import ProgressBar, compact_with_progress
from atticd.cli.upkeep import existing_store
from atticd.client import Client, Unavailable
from atticd.engine.base import home, limits
from atticd.engine.base.errors import DiskFull, Refused
from atticd.engine.base.safe_text import counted, safe
from atticd.engine.base.spaces import UNFILED

if TYPE_CHECKING:
    from atticd.agent.forgetting import Item, Plan
    from atticd.cli.upkeep.copies import Copies

app = family("Memory")

_WHAT = {"note": "note", "fact": "fact", "rule": "fact", "chat": "chat", "session": "chat", "space": "space"}
_NOUNS = {
    "fact": "rule",
    "note": "note",
    "proposal": "proposed rule",
    "setting": "setting",
    "key": "Redis key",
}
_REMAINS = (
    "Backups, exports without --refresh, and the apps' own transcripts and configs still hold their copies."
)


@app.command(
    epilog=examples(
        "atticd forget note 3f9c41d07ab2e6558c1e",
        "atticd forget fact tests",
        "atticd forget space repo/shop",
        'atticd forget --matching "hunter2" --yes',
    )
)
def forget(
    what: Annotated[
        str | None, typer.Argument(metavar="WHAT", help="`note`, `fact`, `chat` or `space`.")
    ] = None,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Its id, key or name.")] = None,
    key: Annotated[
        str | None, typer.Option("--key", "-k", metavar="KEY", help="The same as `fact KEY`.")
    ] = None,
    matching: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            help="Every record that holds this text in any revision or field, in any letter case or usual "
            "encoding and, without `--space`, in any space. `-` reads stdin, "
            "which keeps it out of your shell's history.",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    everyone: Annotated[
        bool,
        typer.Option(
            "--everyone",
            help="Erase teammates' records on the hub too, and ask their stores to. It asks even with `--yes`.",
        ),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    space: Space = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """Erase a note, a rule, a chat, a space or some text, history included, from every file of the store."""
    from atticd.cli.upkeep.copies import Copies
    from atticd.engine.base.needle import Needle

    if key is not None and name is None and _WHAT.get((what or "fact").lower()) == "fact":
        what, name, key = "fact", key, None
    kind = _WHAT.get((what or "").lower())
    if key is not None or (what is not None if matching is not None else not (kind and name)):
        raise typer.BadParameter("give one of: note ID, fact KEY, chat ID, space NAME, --matching TEXT")
    text = None if matching is None else inputs.text_or_stdin(matching)
    needle = None if text is None else Needle(text)

    with Client(existing_store(folder)) as client:
        plan = _plan(client, kind, name or "", text, space)
        copies = Copies(client, plan.ids, needle, everywhere=space is None)
        in_team = (client.folder / home.TEAM_HUB).exists()
        authors = plan.teammates() if everyone or in_team else []
        if authors and not everyone:
            plan.remains.append(f"other stores, as far as {', '.join(authors)} wrote it (see --everyone)")
        if not (json and yes) or dry_run or authors:
            _preview(plan, copies, warn if json else say)
        if dry_run:
            if json:
                say_json({"forgotten": 0, **_described(plan, copies)})
            return
        if everyone and authors:
            _confirm_for_everyone(plan, authors)
        elif plan.counts.total() or copies.originals or copies.files:
            confirm("Erase for good?", yes)
        count = _erase(client, plan, copies, everyone and bool(authors))
    if json:
        say_json({"forgotten": count, **_described(plan, copies)})
        warn(_REMAINS)
        return
    _say_done(client.folder, plan, copies, count)
    if count and in_team:
        say(
            "In shared spaces it reaches the hub at the next sync; `atticd team status` shows what is unsent."
        )
    if everyone and authors:
        say("Other stores keep teammates' records until that is accepted in `atticd review`.", color="yellow")
    say(_REMAINS, color="yellow")


def _erase(client: Client, plan: "Plan", copies: "Copies", everyone: bool) -> int:
    """Carries out the plan, and returns how many records went. A failure says how far it came."""
    copies.erase()
    try:
        count = plan.forget(everyone=everyone)
    except DiskFull:  # its own message says that nothing was written, but some steps may have been
        raise DiskFull("not all of it could be forgotten; make some room, and run this again") from None
    try:
        copies.prune_exports()
        compact_with_progress(client, "Erasing")
    except Refused as refusal:
        refusal.args = (f"{refusal}. `atticd compact` finishes the erasure",)
        raise
    except Unavailable as error:
        raise Unavailable(
            f"{error}. It is forgotten, but not yet erased; `atticd compact` does that"
        ) from None
    copies.look_again()
    return count


def _say_done(store: Path, plan: "Plan", copies: "Copies", count: int) -> None:
    remains = _remains(plan, copies)
    if count or copies.files:
        amounts = [counted(count, "record")] * bool(count)
        amounts += [f"the text in {counted(len(copies.files), 'other file')}"] * bool(copies.files)
        say(f"Erased {' and '.join(amounts)} from {'every file of ' * bool(count and not remains)}{store}.")
    elif remains:
        say("No record had to go.")
    else:
        say(f"No record had to go. What logs and old files of {store} may have held is erased.")
    if copies.rewritten:
        say(f"It is gone from {_exports(copies.rewritten)}, but not from earlier commits.")
    for holder in remains:
        say(f"The text remains in {holder}.", color="yellow")
    for holder in _left(copies):
        say(f"The text may remain in {holder}.", color="yellow")


def _exports(folders: list[Path]) -> str:
    return f"the Markdown export in {folders[0]}" if len(folders) == 1 else f"{len(folders)} Markdown exports"


def _remains(plan: "Plan", copies: "Copies") -> list[str]:
    return [*plan.remains, *map(str, copies.staying)]


def _left(copies: "Copies") -> list[str]:
    return [f"{path} ({reason})" for path, reason in copies.left.items()]


def _confirm_for_everyone(plan: "Plan", authors: list[str]) -> None:
    question = f"Erase records by {', '.join(authors)} for good, here and on the hub, and ask everyone to?"
    typer.confirm(safe(question), abort=True, err=True)
    if new := set(plan.teammates()) - set(authors):
        raise Refused(f"records by {', '.join(sorted(new))} arrived meanwhile, so nothing was erased")


def _plan(client: Client, kind: str | None, name: str, text: str | None, space: str | None) -> "Plan":
    from atticd.agent import forgetting

    if text:
        with ProgressBar() as progress:
            return forgetting.plan_matching(client, text, space, progress)
    if kind == "note":
        return forgetting.plan_note(client, name)
    if kind == "space":
        return forgetting.plan_space(client, name)
    with inputs.opened(client.folder, space, reading=True) as (_, place):
        if kind == "fact":
            return forgetting.plan_rule(client, place.key(name))
        # What a chat saves for every project, and its turns outside a repository, have spaces of their own.
        return forgetting.plan_chat(client, [space] if space else [*place.spaces, UNFILED], name)


def _line(item: "Item") -> str:
    if "excerpt" in item:
        space = f" in {item['space']}" if item["type"] in ("note", "setting") else ""
        revision = f" of revision {item['rev']}" if "rev" in item else ""
        named = f"{_NOUNS[item['type']]} {item['name']}{space}, {item['field']}{revision}"
        text = item["excerpt"]
    else:
        named = f"rule {item['key']}" if "key" in item else f"note {item['id']} in {item['space']}"
        text = (item["text"] or "(deleted)")[: limits.EXCERPT_CHARACTERS_MAX]
    return f"{named}: {' '.join(text.split())}"


def _preview(plan: "Plan", copies: "Copies", show: Callable[[str], None]) -> None:
    amounts = [counted(plan.counts[kind], noun) for kind, noun in _NOUNS.items() if plan.counts[kind]]
    show(f"To erase, with all history: {', '.join(amounts)}" if amounts else "Found no record to erase.")
    or_more = " or more" * (plan.revisions == limits.RECORDS_PER_REPLY_MAX)
    revisions = f" ({plan.revisions:,}{or_more} revisions)" if plan.revisions > 1 else ""
    say_first_few([_line(item) + revisions for item in plan.listed], plan.counts.total(), show=show)
    for original in copies.originals:
        show(f"The damaged original that repair kept has a copy, and goes too: {original}")
    for path in copies.files:
        show(f"The text is in this file, and goes from there too: {path}")
    if copies.exports and plan.counts.total():
        show(f"Any pages of it go from {_exports(copies.exports)}.")
    for holder in _remains(plan, copies):
        show(f"The text will remain in {holder}.")


def _described(plan: "Plan", copies: "Copies") -> dict[str, Any]:
    paths = {"originals": copies.originals, "files": copies.files, "exports": copies.exports}
    named = {name: [*map(str, found)] for name, found in paths.items()}
    return {"found": dict(+plan.counts), **named, "remains": _remains(plan, copies) + _left(copies)}
