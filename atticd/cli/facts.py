"""`atticd fact`: the rules."""

from typing import TYPE_CHECKING, Annotated

import typer

from atticd.cli import here
from atticd.cli.here import Agent, Count, Files, IfRev
from atticd.cli.options import Dir, Json, Space, examples, family, group
from atticd.cli.output import say, say_json, warn
from atticd.engine.errors import NotFound

if TYPE_CHECKING:
    from atticd.agent.place import Place

app = family("Memory")
fact = group(app, "fact", "Rules: what every new chat is told.")

Key = Annotated[
    str,
    typer.Option(
        "--key", "-k", metavar="KEY", help="`tests` is this repository's; `user/style` applies everywhere."
    ),
]


def real_key(place: "Place", key: str, space: str | None) -> str:
    """Outside a repository, a key with a slash is taken as written, as the server takes it."""
    return place.key(key) if place.repository or space or "/" not in key else key


@fact.command(
    "set",
    epilog=examples(
        'atticd fact set --key tests --content "Run tests with make test. Never npm test."',
        "atticd fact set --key user/style --content - < style.txt",
    ),
)
def set_(
    key: Key,
    content: Annotated[
        str, typer.Option("--content", "-c", metavar="TEXT", help="The rule; `-` reads stdin.")
    ],
    files: Files = None,
    if_rev: IfRev = None,
    agent: Agent = "cli",
    space: Space = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """Set a rule. What it replaces stays in its history."""
    from atticd.agent.saving import set_rule, untold_here

    text = here.text_or_stdin(content)
    with here.opened(folder, space) as (client, place):
        real = real_key(place, key, space)
        new, old = set_rule(
            client, place, real, text, agent=agent, files=here.stored_names(place, files), if_rev=if_rev
        )
    here.say_if_redacted(new)
    if not real.startswith(("user/", "repo/")):
        warn(f"no chat is told the rules of `{new['space']}`; a key under user/ applies everywhere")
    elif untold := untold_here(place, new):
        warn(untold)
    elif real != key and not (place.repository or space):
        warn("this folder is in no git repository, so the rule applies to every chat, in every repository")
    if json:
        say_json({**new, "replaced": old} if old else new)
        return
    say(f"Set {new['key']} (revision {new['rev']}).")
    if old:
        say("It replaced:")
        here.show_records(place, [old], json)


@fact.command(epilog=examples("atticd fact get --key tests"))
def get(key: Key, space: Space = None, folder: Dir = None, json: Json = False) -> None:
    """Print a rule's text."""
    from atticd.agent import files

    with here.opened(folder, space) as (client, place):
        key = real_key(place, key, space)
        rule = client.fact_get(key)
    if rule is None:
        raise NotFound(f"there is no rule {key}")
    files.flag(place, [rule])
    if json:
        say_json(rule)
        return
    say(rule["text"])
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
    from atticd.agent.saving import delete_rule

    with here.opened(folder, space) as (client, place):
        key = real_key(place, key, space)
        delete_rule(client, key, agent=agent, if_rev=if_rev)
    if json:
        say_json({"key": key, "deleted": True})
    else:
        say(f"Deleted {key}.")


@fact.command(epilog=examples("atticd fact history --key tests"))
def history(
    key: Key, count: Count = 100, space: Space = None, folder: Dir = None, json: Json = False
) -> None:
    """Show a rule's revisions, newest first."""
    with here.opened(folder, space) as (client, place):
        key = real_key(place, key, space)
        revisions = client.fact_history(key, count=count)
    if not revisions:
        raise NotFound(f"there is no rule {key}")
    here.show_records(place, revisions, json, whole=True)


@fact.command("list", epilog=examples("atticd fact list", "atticd fact list db/", "atticd fact list --all"))
def list_(
    prefix: Annotated[str, typer.Argument(metavar="PREFIX", help="Only keys that start so.")] = "",
    everywhere: Annotated[bool, typer.Option("--all", help="The rules of every space.")] = False,
    space: Space = None,
    folder: Dir = None,
    json: Json = False,
) -> None:
    """List the rules that apply here: the repository's, then your own."""
    with here.opened(folder, space) as (client, place):
        if everywhere:
            prefixes = [prefix]
        elif prefix or space:
            prefixes = [real_key(place, prefix, space)]
        else:
            prefixes = [f"{name}/" for name in place.spaces]
        rules = [rule for start in prefixes for rule in client.fact_list(start)]
    where = " or ".join(prefixes) or "any space"
    here.show_records(place, rules, json, none=f"no rules under {where}; `atticd fact set` makes one")
