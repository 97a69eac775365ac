"""Printing. Stored text goes through here, so that it cannot drive the terminal."""

import json
import re
import sys

import typer

from atticd.engine.errors import Refused

# Control characters but tab and line ends, direction overrides, and bytes that were not UTF-8.
_UNSAFE = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """The text with whatever a terminal would obey spelled out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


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
    typer.echo(_UNSAFE.sub(lambda found: json.dumps(found[0])[1:-1], json.dumps(value, ensure_ascii=False)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def confirm(question: str, yes: bool) -> None:
    """Returns only if the person agrees, or passed `--yes`."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise Refused("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead")
    typer.confirm(safe(question), abort=True)
