"""`atticd forget`: shows what will go, asks, and waits until it is in no file of the store."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from atticd.cli.common import inputs
from atticd.cli.common.options import Dir, Json, Space, examples, family
from atticd.cli.common.output import confirm, say, say_json, warn
from atticd.cli.common.progress import compact_with_progress, progress_bar
from atticd.cli.upkeep import existing_store
from atticd.client import Client, Record, Unavailable
from atticd.client.records import Match
from atticd.engine.base import home, limits
from atticd.engine.base.errors import DiskFull, NotFound, Refused
from atticd.engine.base.safe_text import counted, safe
from atticd.engine.base.spaces import UNFILED

if TYPE_CHECKING:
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


@dataclass
class Plan:
    counts: Counter[str]  # by type
    lines: list[str]  # about the first few
    forget: Callable[..., int]  # takes `everyone`
    records: Callable[[], Iterable[Mapping[str, Any]]]  # all that would go now, read only to name authors
    ids: set[str] = field(default_factory=set)  # by which its records are known in a damaged original
    remains: list[str] = field(default_factory=list)  # what holds the text, and will not go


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
        plan = _plan_matching(client, text, space) if text else _plan(client, kind, name or "", space)
        copies = Copies(client, plan.ids, needle, everywhere=space is None)
        in_team = (client.folder / home.TEAM_HUB).exists()
        authors = _authors(plan) if everyone or in_team else []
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


def _erase(client: Client, plan: Plan, copies: "Copies", everyone: bool) -> int:
    """Returns how many records went. A failure says how far it came."""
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


def _say_done(store: Path, plan: Plan, copies: "Copies", count: int) -> None:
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


def _remains(plan: Plan, copies: "Copies") -> list[str]:
    return [*plan.remains, *map(str, copies.staying)]


def _left(copies: "Copies") -> list[str]:
    return [f"{path} ({reason})" for path, reason in copies.left.items()]


def _authors(plan: Plan) -> list[str]:
    return sorted({record["author"] for record in plan.records() if "author" in record})


def _confirm_for_everyone(plan: Plan, authors: list[str]) -> None:
    question = f"Erase records by {', '.join(authors)} for good, here and on the hub, and ask everyone to?"
    typer.confirm(safe(question), abort=True, err=True)
    if new := set(_authors(plan)) - set(authors):
        raise Refused(f"records by {', '.join(sorted(new))} arrived meanwhile, so nothing was erased")


def _plan(client: Client, kind: str | None, name: str, space: str | None) -> Plan:
    if kind == "note":
        return _plan_history(
            partial(client.note_history, name), f"note {name}", partial(client.forget_note, name)
        )
    if kind == "space":
        return _plan_space(client, name)
    with inputs.opened(client.folder, space, reading=True) as (_, place):
        if kind == "chat":
            # What a chat saves for every project, and its turns outside a repository, have spaces of their own.
            return _plan_chat(client, [space] if space else [*place.spaces, UNFILED], name)
        key = place.key(name)

    def history() -> list[Record]:
        return [*_fact_history(client, key), *(each for each in _proposed(client) if each["key"] == key)]

    return _plan_history(history, f"rule {key}", partial(client.forget_fact, key))


def _proposed(client: Client) -> list[Record]:
    """The rules that wait for review, which forgetting takes too."""
    rules: list[Any] = [
        {**each, "type": "proposal", **({"author": each["by"]} if each["teammate"] else {})}
        for each in client.review_list()
        if "key" in each
    ]
    return rules


def _fact_history(client: Client, key: str) -> list[Record]:
    """Without a count, a very long history is refused."""
    return client.fact_history(key, count=limits.RECORDS_PER_REPLY_MAX)


def _plan_history(history: Callable[[], list[Record]], named: str, forget: Callable[..., int]) -> Plan:
    if not (revisions := history()):
        raise NotFound(f"there is no {named}")
    more = " or more" * (len(revisions) == limits.RECORDS_PER_REPLY_MAX)
    line = _line(revisions[0]) + (f" ({len(revisions):,}{more} revisions)" if len(revisions) > 1 else "")
    return Plan(
        Counter([revisions[0]["type"]]), [line], forget, history, {record["id"] for record in revisions}
    )


def _plan_chat(client: Client, spaces: list[str], chat: str) -> Plan:
    def notes() -> Iterator[Record]:
        for space in spaces:
            before = None
            while page := client.latest(space, session=chat, before=before, count=limits.LIST_ITEMS_MAX):
                yield from page
                before = page[-1]["id"]

    def forget(**options: bool) -> int:
        return sum(client.forget_session(space, chat, **options) for space in spaces)

    plan = Plan(Counter(), [], forget, notes)
    for note in notes():
        if len(plan.lines) < limits.LISTED_ITEMS_MAX:
            plan.lines.append(_line(note))
        plan.ids.add(note["id"])
    if not plan.ids:
        others = [one["name"] for one in client.spaces() if client.latest(one["name"], session=chat, count=1)]
        hint = f"; it is in {' and '.join(others)}, which --space names" if others else ""
        raise NotFound(f"there is no chat {chat} in {spaces[0]}{hint}")
    plan.counts["note"] = len(plan.ids)
    return plan


def _plan_space(client: Client, name: str) -> Plan:
    from atticd.team.sharing import pages

    space = next((one for one in client.spaces() if one["name"] == name), None)
    if space is None:
        raise NotFound(f"there is no space {name}; `atticd spaces` lists them")
    shown = limits.LISTED_ITEMS_MAX
    records = [*client.fact_list(f"{name}/", count=shown), *client.latest(name, count=shown)]
    proposed = [each for each in _proposed(client) if each["space"] == name]
    return Plan(
        Counter(fact=space["facts"], note=space["notes"], proposal=len(proposed)),
        [_line(record) for record in (*records, *proposed) if record["space"] == name],
        partial(client.forget_space, name),
        lambda: chain(proposed, (change for _, page in pages(client, name, 0) for change in page)),
        {space["id"]},
    )


def _plan_matching(client: Client, text: str, space: str | None) -> Plan:
    with progress_bar() as progress:
        matches = client.matching(text, lambda done, total: progress("Looking", done, total))
        matches += client.matching_keys(text)
    chosen = [one for one in matches if one["type"] != "space" and space in (None, one.get("space"))]
    lines = [
        f"{_NOUNS[one['type']]} {one['name']}{_where(one)}: {_one_line(one['excerpt'])}" for one in chosen
    ]
    proposed = _proposed(client)
    histories: dict[str, Callable[[str], list[Record]]] = {
        "note": client.note_history,
        "fact": partial(_fact_history, client),
        "proposal": lambda id: [each for each in proposed if each["id"] == id],
    }
    plan = Plan(
        Counter(one["type"] for one in chosen),
        lines,
        partial(client.forget_matches, chosen),
        lambda: (
            each for one in chosen if one["type"] in histories for each in histories[one["type"]](one["name"])
        ),
    )
    named = [one["name"] for one in matches if one["type"] == "space"]
    plan.remains += (f"the name or repository address of the space {name}" for name in named)
    if outside := len(matches) - len(chosen) - len(named):
        plan.remains.append(f"{counted(outside, 'record')} outside {space}")
    return plan


def _where(match: Match) -> str:
    space = f" in {match['space']}" if match["type"] in ("note", "setting") else ""
    return f"{space}, {match['field']}" + (f" of revision {match['rev']}" if "rev" in match else "")


def _line(record: Record) -> str:
    text = _one_line((record["text"] or "(deleted)")[: limits.EXCERPT_CHARACTERS_MAX])
    named = f"rule {record['key']}" if "key" in record else f"note {record['id']} in {record['space']}"
    return f"{named}: {text}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _preview(plan: Plan, copies: "Copies", show: Callable[[str], None]) -> None:
    amounts = [counted(plan.counts[kind], noun) for kind, noun in _NOUNS.items() if plan.counts[kind]]
    show(f"To erase, with all history: {', '.join(amounts)}" if amounts else "Found no record to erase.")
    lines = plan.lines[: limits.LISTED_ITEMS_MAX]
    for line in lines:
        show(f"  {line}")
    if (more := plan.counts.total() - len(lines)) > 0:
        show(f"  and {more:,} more")
    for original in copies.originals:
        show(f"The damaged original that repair kept has a copy, and goes too: {original}")
    for path in copies.files:
        show(f"The text is in this file, and goes from there too: {path}")
    if copies.exports and plan.counts.total():
        show(f"Any pages of it go from {_exports(copies.exports)}.")
    for holder in _remains(plan, copies):
        show(f"The text will remain in {holder}.")


def _described(plan: Plan, copies: "Copies") -> dict[str, Any]:
    paths = {"originals": copies.originals, "files": copies.files, "exports": copies.exports}
    named = {name: [*map(str, found)] for name, found in paths.items()}
    return {"found": dict(+plan.counts), **named, "remains": _remains(plan, copies) + _left(copies)}
