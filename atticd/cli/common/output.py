"""Printing. Stored text goes through here, so that it cannot drive the terminal."""

import json
import sys
from collections.abc import Callable, Sequence

import typer

from atticd.engine.base import limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.safe_text import safe, safe_json


def say(
    text: str = "", *, end: str = "\n", color: str | None = None, bold: bool = False, dim: bool = False
) -> None:
    """Prints to stdout. Styles apply only on a terminal."""
    styled = typer.style(safe(text), fg=color, bold=bold or None, dim=dim or None)
    typer.echo(styled + end, nl=False)


def warn(text: str) -> None:
    """Prints to stderr, so that it stays out of a pipe."""
    typer.echo(f"atticd: {safe(text)}", err=True)


def say_json(value: object) -> None:
    typer.echo(safe_json(json.dumps(value, ensure_ascii=False)))


def say_either(json: bool, value: object, words: str) -> None:
    return say_json(value) if json else say(words)


def say_first_few(
    lines: Sequence[str], total: int | None = None, indent: int = 2, show: Callable[[str], None] = say
) -> None:
    """Prints the start of a list, indented, and how many more there are. `total` counts any not given."""
    shown = lines[: limits.LISTED_ITEMS_MAX]
    for line in shown:
        show(" " * indent + line)
    if (more := (total or len(lines)) - len(shown)) > 0:
        show(" " * indent + f"and {more:,} more")


def confirm(question: str, yes: bool) -> None:
    """Returns only if the person agrees, or passed `--yes`."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise Refused("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead")
    typer.confirm(safe(question), abort=True)
