"""What the memory verbs share: the store and place they run in, and how they read and show records."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from atticd.agent.kinds import usual_kind
from atticd.agent.times import format_time
from atticd.cli.output import say, say_json, warn
from atticd.client import Client, Record
from atticd.engine import limits
from atticd.engine.errors import Refused

if TYPE_CHECKING:
    from atticd.agent.place import Place

Agent = Annotated[str, typer.Option("--agent", metavar="NAME", help="Who is saving it.")]
Count = Annotated[int, typer.Option("--count", "-n", min=1, metavar="N", help="How many to show.")]
Files = Annotated[
    list[str] | None,
    typer.Option(
        "--file", metavar="PATH", help="A file it is about, to flag it when that changes. Repeatable."
    ),
]
IfRev = Annotated[
    int | None, typer.Option("--if-rev", min=0, metavar="N", help="Only if this is still its revision.")
]
Kind = Annotated[
    str | None,
    typer.Option(
        "--kind",
        metavar="WORD",
        callback=usual_kind,
        help="note, decision, task, bug, lesson, summary, turn, or your own.",
    ),
]
Session = Annotated[str | None, typer.Option("--session", metavar="ID", help="The chat.")]
State = Annotated[
    str | None, typer.Option("--state", metavar="STATE", help="open, done, superseded or archived.")
]

_LISTED_CHARACTERS_MAX = limits.PASSAGE_CHARACTERS_MAX + 2  # so that a passage is never cut


@contextmanager
def opened(
    folder: Path | None, space: str | None = None, *, reading: bool = False
) -> Iterator[tuple[Client, "Place"]]:
    """The store, and the place of the current folder in it. `reading` makes no space for a folder with no git."""
    from atticd.agent import repository
    from atticd.agent.place import locate

    current = current_folder()
    with Client(folder) as client:
        place = locate(client, current, space, dry_run=reading and not repository.top(current))
        if place.notice:
            warn(place.notice.replace("the person can run", "run"))
        yield client, place


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise Refused("the current folder no longer exists") from None


def stored_names(place: "Place", paths: Sequence[str] | None) -> list[str]:
    from atticd.agent.files import name_files

    return name_files(place, paths or (), Path.cwd())


def text_or_stdin(text: str) -> str:
    if text != "-":
        return text
    given = sys.stdin.buffer.read(limits.TEXT_BYTES_MAX + 1)
    if len(given) > limits.TEXT_BYTES_MAX:
        raise Refused(f"the input is longer than {limits.TEXT_BYTES_MAX // limits.MIB} MiB")
    try:
        return given.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeDecodeError as error:
        raise Refused(f"the input is not UTF-8 (at byte {error.start})") from None


def show_records(
    place: "Place", records: Sequence[Record], json: bool, *, none: str = "", whole: bool = False
) -> None:
    """Prints records, flagged against the files here. `none` is said when there are none."""
    from atticd.agent import files

    files.flag(place, records)
    if json:
        say_json(records)
        return
    if not records and none:
        warn(none)
    for record in records:
        say(record.get("key") or record["id"], end="  ", color="cyan", bold=True)
        say("  ".join(_details(record, place.space)).replace("\n", " "), dim=True)
        say(_body(_passage(record) if "passage" in record else record["text"], whole))
        if "explain" in record:
            say(f"  {_explained(record)}", dim=True)
        if warning := files.warning(record):
            say(f"  ! {warning}", color="yellow")


def say_if_redacted(record: Record) -> None:
    if record.get("redacted"):
        warn("a secret in the text was replaced before it was stored")


def _details(record: Record, own_space: str) -> Iterator[str]:
    if record["type"] == "note":
        yield record["kind"] if record["state"] == "open" else f"{record['kind']} ({record['state']})"
        if record["space"] != own_space:
            yield f"in {record['space']}"
    yield format_time(record["at"])
    if record["type"] == "fact" or record["rev"] > 1:
        yield f"rev {record['rev']}"
    if who := " ".join(filter(None, (record.get("author"), record.get("agent"), record.get("role")))):
        yield f"by {who}"
    if "editor" in record:
        yield f"edited by {record['editor']}"
    if record.get("importance", 3) != 3:
        yield f"importance {record['importance']}"
    if "superseded_by" in record:
        yield f"see {record['superseded_by']}"
    if "supersedes" in record:
        yield f"replaces {' '.join(record['supersedes'])}"
    if record.get("paths"):
        yield f"only for {', '.join(record['paths'])}"
    yield from (f"#{tag}" for tag in record.get("tags", ()))
    yield from record.get("files", ())


def _passage(hit: Record) -> str:
    start, end = hit["passage_at"], hit["passage_at"] + len(hit["passage"])
    return f"{'…' * (start > 0)}{hit['passage'].strip()}{'…' * (end < len(hit['text']))}"


def _explained(hit: Record) -> str:
    parts = dict(hit["explain"])
    raw = ", ".join(f"{name} {parts.pop(name):.3f}" for name in ("bm25", "cosine") if name in parts)
    added = "  ".join(f"{name} {value:+.3f}" for name, value in parts.items() if value)
    return f"score {hit['score']:.3f} = {added}  (from {raw})"


def _body(text: str | None, whole: bool) -> str:
    if text is None:
        return "  (deleted)"
    if not whole and len(text) > _LISTED_CHARACTERS_MAX:
        text = f"{text[:_LISTED_CHARACTERS_MAX]}… ({len(text) - _LISTED_CHARACTERS_MAX:,} more characters)"
    lines = text.split("\n")
    if sys.stdout.isatty():
        width = max(20, shutil.get_terminal_size().columns - 2)
        lines = [
            part for line in lines for part in textwrap.wrap(line, width, break_long_words=False) or [""]
        ]
    return "\n".join(f"  {line}" for line in lines)
