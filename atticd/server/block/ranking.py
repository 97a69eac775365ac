"""The order in which rules get the block's room: the person's own, then imported ones, then teammates'."""

from collections import Counter
from collections.abc import Collection, Sequence

from atticd.engine.base.spaces import IMPORT, POSITION, USER
from atticd.server.block.lines import Item

OWN, IMPORTED, TEAMMATES = range(3)


def tier(rule: Item) -> int:
    return TEAMMATES if "author" in rule else IMPORTED if is_imported(rule) else OWN


def is_imported(rule: Item) -> bool:
    return rule.get("agent") == IMPORT


def ranked(rules: Sequence[Item], relevant: Collection[str]) -> list[Item]:
    """Orders rules that are given newest first, the one to keep longest first.

    Within a tier, those that bear on the task lead. Then each file gives its rules from the top, in turn with
    the other files, and the rest come newest first. The repository has two turns for each of the user's.
    """
    given = Counter[tuple[int, str]]()
    turns: dict[str, int] = {}
    set_by_hand = [rule for rule in rules if not is_imported(rule)]
    for rule in (*set_by_hand, *sorted(filter(is_imported, reversed(rules)), key=_position)):
        source = tier(rule), _file(rule) if is_imported(rule) else rule["space"]
        given[source] += 2 if rule["space"] == USER else 1
        turns[rule["id"]] = given[source]
    return sorted(rules, key=lambda rule: (tier(rule), rule["id"] not in relevant, turns[rule["id"]]))


def in_reading_order(rules: Sequence[Item], space: str) -> list[Item]:
    """Orders ranked rules to be shown: by tier, the repository's first, and a file's as they are in it."""

    def place(rule: Item) -> tuple[int, bool, str, float]:
        name, position = (_file(rule), _position(rule)) if is_imported(rule) else (rule["key"], 0)
        return tier(rule), rule["space"] != space, name, position

    return sorted(rules, key=place)


def _file(rule: Item) -> str:
    """The part of an imported rule's key that names its file."""
    key: str = rule["key"]
    return key.rpartition("/")[0]


def _position(rule: Item) -> float:
    """Rules that have none stay in the order in which they were written."""
    position = rule.get("meta", {}).get(POSITION)
    return position if isinstance(position, int | float) else 0
