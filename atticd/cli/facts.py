"""`atticd fact`: the rules."""

from pathlib import Path
from typing import Annotated

import typer

from atticd.agent import denials
from atticd.cli.common import inputs
from atticd.cli.common.options import Agent, Count, Dir, Files, IfRev, Json, Space, examples, family, group
from atticd.cli.common.output import say, say_either, say_json, warn
from atticd.cli.common.records import say_if_redacted, show_records
from atticd.engine.base.errors import NotFound

app = family("Memory")
fact = group(app, "fact", "Rules: what every new chat is told.")

Key = Annotated[
    str,
    typer.Option(
        "--key", "-k", metavar="KEY", help="`tests` is this project's; `user/style` applies everywhere."
    ),
]


_NAME_PROJECT = "Run this in the project's folder, pass --space"


@fact.command(
    "set",
    epilog=examples(
        'atticd fact set --key tests --content "Run tests with make test. Never npm test."',
        "atticd fact set --key tests --content 'Use make test.' --deny 'npm test'",
        "atticd fact set --key api --content 'Validate every input.' --path 'src/api/**'",
        "atticd fact set --key user/style --content - < style.txt",
    ),
)
def set_(
    key: Key,
    content: Annotated[
        str, typer.Option("--content", "-c", metavar="TEXT", help="The rule; `-` reads stdin.")
    ],
    paths: Annotated[
        list[str] | None,
        typer.Option("--path", metavar="GLOB", help="Limit it to the files that match. Repeatable."),
    ] = None,
    deny: Annotated[
        list[str] | None,
        typer.Option("--deny", metavar="COMMAND", help="Have apps refuse this command. Repeatable."),
    ] = None,
    deny_edit: Annotated[
        list[str] | None,
        typer.Option(
            "--deny-edit", metavar="GLOB", help="Have apps refuse to change these files. Repeatable."
        ),
    ] = None,
    no_deny: Annotated[
        bool, typer.Option("--no-deny", help="Lift its earlier denials, which otherwise stay.")
    ] = False,
    files: Files = None,
    if_rev: IfRev = None,
    agent: Agent = "cli",
    space: Space = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """Set a rule. What it replaces stays in its history."""
    from atticd.agent.saving import key_to_change, set_rule

    text = inputs.text_or_stdin(content)
    unless_given = () if no_deny else None
    with inputs.opened(folder, space) as (client, place):
        real = key_to_change(place, key, _NAME_PROJECT)
        new, old, warnings = set_rule(
            client,
            place,
            real,
            text,
            agent=agent,
            if_rev=if_rev,
            files=files or (),
            paths=paths or (),
            deny=deny or unless_given,
            deny_edit=deny_edit or unless_given,
            folder=Path.cwd(),
        )
        say_if_redacted(new)
        for warning in warnings:
            warn(warning)
        if json:
            say_json({**new, "replaced": old} if old else new)
            return
        limit = f", for {', '.join(new['paths'])}" if new.get("paths") else ""
        say(f"Set {new['key']} (revision {new['rev']}){limit}.")
        if denied := denials.described(new):
            say(f"It denies {denied}.")
        if old:
            say("It replaced:")
            show_records(client, place, [old], json)


@fact.command(epilog=examples("atticd fact get --key tests"))
def get(key: Key, space: Space = None, folder: Dir = None, json: Json = False) -> None:
    """Print a rule's text."""
    from atticd.agent import files

    with inputs.opened(folder, space, reading=True) as (client, place):
        key = place.key(key)
        rule = client.fact_get(key)
        if rule is None:
            raise NotFound(f"there is no rule {key}")
        files.flag(client, place, [rule])
    if json:
        say_json(rule)
        return
    say(rule["text"])
    if rule.get("paths"):
        warn(f"it holds only for {', '.join(rule['paths'])}")
    if denied := denials.described(rule):
        warn(f"it denies {denied}")
    if warning := files.warning(rule):
        warn(warning)


@fact.command("del", epilog=examples("atticd fact del --key tests"))
def delete(
    key: Key,
    if_rev: IfRev = None,
    agent: Agent = "cli",
    space: Space = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """Delete a rule. Its history stays; `atticd forget` erases that too."""
    from atticd.agent.saving import delete_rule, key_to_change

    with inputs.opened(folder, space) as (client, place):
        key = key_to_change(place, key, _NAME_PROJECT)
        delete_rule(client, key, agent=agent, if_rev=if_rev)
    say_either(json, {"key": key, "deleted": True}, f"Deleted {key}.")


@fact.command(epilog=examples("atticd fact history --key tests"))
def history(
    key: Key, count: Count = 100, space: Space = None, folder: Dir = None, json: Json = False
) -> None:
    """Show a rule's revisions, newest first."""
    with inputs.opened(folder, space, reading=True) as (client, place):
        key = place.key(key)
        revisions = client.fact_history(key, count=count)
        if not revisions:
            raise NotFound(f"there is no rule {key}")
        show_records(client, place, revisions, json, whole=True)


@fact.command("list", epilog=examples("atticd fact list", "atticd fact list db/", "atticd fact list --all"))
def list_(
    prefix: Annotated[str, typer.Argument(metavar="PREFIX", help="Only keys that start so.")] = "",
    everywhere: Annotated[bool, typer.Option("--all", help="The rules of every space.")] = False,
    space: Space = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """List the rules that apply here: the project's, then your own."""
    with inputs.opened(folder, space, reading=True) as (client, place):
        if everywhere:
            prefixes = [prefix]
        elif prefix or space:
            prefixes = [place.key(prefix)]
        else:
            prefixes = [f"{name}/" for name in place.spaces]
        rules = [rule for start in prefixes for rule in client.fact_list(start)]
        where = " or ".join(prefixes) or "any space"
        show_records(client, place, rules, json, none=f"no rules under {where}; `atticd fact set` makes one")
