"""One item as one line. Whatever was stored stays inside its quotes."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from atticd.engine.base.kinds import IMPORTANCE_DEFAULT
from atticd.engine.base.quoting import LABEL_BYTES_MAX, escaped, label, quote, size
from atticd.engine.base.spaces import ME, USER

Item = Mapping[str, Any]  # a record, as commands return it

_WARNING_BYTES_MAX = 200
_LISTED_MAX = 3  # files of a note, or things that a rule denies


def line(
    item: Item,
    text_bytes_max: int,
    warning: str | None = None,
    *,
    short_id: Callable[[str], str] = str,
    branch: str | None = None,
    caption: str | None = None,
) -> str:
    """`branch` is the one that the reader is on. A note from another names its own.

    `caption` stands in for a note's role or kind.
    """
    if item["type"] == "fact":
        name, details = label(item["key"], 3 * LABEL_BYTES_MAX), _rule_details(item)
    else:
        name, details = caption or label(item.get("role", item["kind"])), _note_details(item, branch)
    date = time.strftime("%Y-%m-%d", time.localtime(item["at"] // 1000))
    about = ", ".join((date, *details, f"id {label(short_id(item['id']))}"))
    flag = f" [check: {quote(warning, _WARNING_BYTES_MAX)}]" if warning else ""
    return f"- {name} ({about}): {quote(item['text'], text_bytes_max)}{flag}"


def cost(*lines: str) -> int:
    """The bytes that they take, with their line ends."""
    return sum(size(text) + 1 for text in lines)


def branch_in(meta: Mapping[str, Any] | None) -> str | None:
    branch = (meta or {}).get("branch")
    return branch if isinstance(branch, str) else None


def _rule_details(rule: Item) -> Iterator[str]:
    if "author" in rule:
        yield f"set by teammate {label(rule['author'])}"
    if paths := rule.get("paths"):  # never cut, since a rule without its limit would be another rule
        yield f"only for paths {' '.join(map(escaped, paths))}"
    if commands := rule.get("deny"):
        yield f"denies {_first_few(commands)}"
    if globs := rule.get("deny_edit"):
        yield f"denies edits of {_first_few(globs)}"


def _note_details(note: Item, readers_branch: str | None) -> Iterator[str]:
    if "author" in note:
        yield f"by teammate {label(note['author'])}"
    if note.get("editor", ME) != ME:
        yield f"edited by teammate {label(note['editor'])}"
    if note["state"] != "open":
        yield note["state"]
    if note["importance"] > IMPORTANCE_DEFAULT:
        yield f"importance {note['importance']}"
    branch = branch_in(note.get("meta"))
    # A note in `user` may have been saved in any project, whose branches mean nothing here.
    if branch and readers_branch and branch != readers_branch and note["space"] != USER:
        yield f"branch {label(branch)}"
    if files := note.get("files"):
        yield f"on {_first_few(files)}"


def _first_few(names: Sequence[str]) -> str:
    more = len(names) - _LISTED_MAX
    return " ".join(map(label, names[:_LISTED_MAX])) + (f" and {more} more" if more > 0 else "")
