"""What a rule denies, in words, and how far an agent may change that."""

from collections.abc import Mapping, Sequence
from typing import Any

from atticd.client import Record
from atticd.engine.base.errors import Refused


def described(rule: Mapping[str, Any]) -> str:
    """What a rule's record, or a proposal for one, denies: "`npm test` and edits of dist/**", or else ""."""
    commands = ", ".join(f"`{command}`" for command in rule.get("deny", ()))
    globs = ", ".join(rule.get("deny_edit", ()))
    return " and ".join(filter(None, (commands, globs and f"edits of {globs}")))


def lifted(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """What the old revision lists and the new one does not."""
    names = ("deny", "deny_edit")
    return described(
        {name: [each for each in old.get(name, ()) if each not in new.get(name, ())] for name in names}
    )


def tightened(
    rule: Record, paths: Sequence[str], deny: Sequence[str], deny_edit: Sequence[str]
) -> tuple[Sequence[str], list[str], list[str]]:
    """The paths and denials that the rule gets when an agent sets it. They deny all that it denies now."""
    own_paths, own_globs = rule.get("paths", []), rule.get("deny_edit", [])
    added_globs = [glob for glob in deny_edit if glob not in own_globs]
    narrows = "deny" in rule and paths and [*paths] != own_paths
    only_excepts = own_globs and all(glob.startswith("!") for glob in own_globs)
    if narrows or (own_globs and any(only_excepts or glob.startswith("!") for glob in added_globs)):
        raise only_the_person(rule, "change where that holds")
    kept_paths = own_paths if "deny" in rule else paths
    return kept_paths, [*rule.get("deny", ()), *deny], [*own_globs, *added_globs]


def only_the_person(rule: Record, deed: str) -> Refused:
    """The refusal for an agent that would lift a denial, which it may have just run into."""
    return Refused(
        f"{rule['key']} denies {described(rule)[:300]}, so only the person can {deed}, in their own terminal. "
        "Tell them, if they asked for this"
    )
