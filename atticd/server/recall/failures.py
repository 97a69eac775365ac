"""What is known about an error: the notes that quote it, and what ended it before."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec import ValidationError, convert, json

from atticd.engine.base.failures import Error, errors_in, is_telling, reads_as_failed, words_of
from atticd.engine.base.fixes import DETAILS, FixDetails, words_in
from atticd.engine.base.kinds import FIX
from atticd.engine.base.work import Work, work_in
from atticd.engine.search.query import Query
from atticd.server import limits
from atticd.server.block.lines import Item
from atticd.server.recall import scope

if TYPE_CHECKING:
    from atticd.server.server import Server

_QUOTED = re.compile(r"`([^`\n]+)`|\"([^\"\n]+)\"|“([^”\n]+)”")
# Codes that say enough alone, unlike ENOENT.
_ERROR_CODE = re.compile(
    r"\b(?:ECONNREFUSED|ECONNRESET|EADDRINUSE|ENOSPC|EMFILE|ERESOLVE|ERR_(?!ASSERT|INVALID|MODULE_NOT)[A-Z_]+)\b"
)
_PORT = re.compile(r":\d{2,5}$")
_SHOWS_LOGS = frozenset(("log", "logs", "journalctl", "dmesg", "gh"))


class _Fix(NamedTuple):
    item: Item
    details: FixDetails


class _Failure(NamedTuple):
    command: str
    works: list[Work]
    folder: str


async def items_for(
    server: "Server", space: str, command: str, output: str, failed: bool, folder: str = "."
) -> list[Item]:
    """Without `failed`, the output tells whether the command did. `folder` is from the project's top."""
    if not (failed or reads_as_failed(output)):
        return []
    works = work_in(command)
    if not failed and all(_SHOWS_LOGS.intersection((work.program, *work.operands[:2])) for work in works):
        return []
    if not (errors := errors_in(output)):
        return []
    notes = await _notes_that_quote(server, space, errors, works)
    return notes + (await _best_fix(server, space, errors, _Failure(command, works, folder)) if works else [])


async def _notes_that_quote(
    server: "Server", space: str, errors: Sequence[Error], works: Sequence[Work]
) -> list[Item]:
    kinds = scope.kinds(server.store.memory, space).difference(scope.NOT_UNASKED)
    if not kinds:
        return []
    text = " ".join(error.signature for error in errors)
    query = Query(
        text,
        scope.spaces(space),
        limits.ERROR_NOTES_READ_MAX,
        mode="words",
        kinds=(*kinds,),
        states=("open", "done"),
        literal=True,
    )
    programs = {work.program for work in works}
    found = []
    for note in await _search(server, query):
        text = note.get("passage", note["text"])
        if any(_quotes(text, error, programs) for error in errors):
            found.append(note)
    return found[: limits.ERROR_NOTES_MAX]


def _quotes(text: str, error: Error, programs: set[str]) -> bool:
    """Whether the text has the error's words in their order, a telling part of them in quotes, or its code."""
    words = words_of(text)
    if _has_run(words, error.signature.split()[: limits.QUOTED_WORDS_ENOUGH]):
        return not error.is_generic or not programs.isdisjoint(words)
    for groups in _QUOTED.findall(text):
        part = words_of("".join(groups))
        is_enough = len(part) >= limits.QUOTED_WORDS_MIN and any(map(is_telling, part))
        if is_enough and _has_run(words_of(error.line), part):
            return True
    return any(code in text for code in _ERROR_CODE.findall(error.line))


def _has_run(words: list[str], run: list[str]) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(words)} "


async def _best_fix(server: "Server", space: str, errors: Sequence[Error], failure: _Failure) -> list[Item]:
    timelines = server.store.memory.timelines(space)
    if not (timelines and FIX in timelines.by_kind):
        return []
    for error in errors:
        where = ((f"{DETAILS}.error", error.signature),)
        query = Query(
            "",
            (space,),
            limits.ERROR_FIXES_READ_MAX,
            order="newest",
            kinds=(FIX,),
            states=("open",),
            where=where,
        )
        if fixes := [*_fixes(await _search(server, query))]:
            fitting = [fix for fix in fixes if _applies(fix.details, error, failure)]
            # A signature has no numbers, but a port tells one service from another.
            if port := _PORT.search(error.line):
                fitting = [fix for fix in fitting if f"{port[0]}`" in fix.item["text"]] or fitting
            return _chosen(fixes, fitting)
    return []


def _applies(fix: FixDetails, error: Error, failure: _Failure) -> bool:
    if fix.swapped:
        return any(work.spelt == fix.program and [work.program] == fix.work[:1] for work in failure.works)
    if fix.folder not in (None, failure.folder):
        return False
    command = failure.command[: limits.ERROR_COMMAND_CHARACTERS_MAX]
    if fix.path:  # the same mistake is the same path, or another file in the same wrong folder
        above = posixpath.dirname(fix.path)
        return any(
            word == fix.path or (above and posixpath.dirname(word) == above) for word in command.split()
        )
    words = words_in(command)
    if (fix.dropped or fix.added) and words.issuperset(fix.added) and words.isdisjoint(fix.dropped):
        return False  # the command has that change already
    if error.is_generic or fix.is_narrow:
        return any([work.program, *work.operands] == fix.work for work in failure.works)
    return True


def _chosen(known: Sequence[_Fix], fitting: Sequence[_Fix]) -> list[Item]:
    """The remedy that has held most often, in its plainest telling. Of equals it takes the first, or newest."""
    in_vain = Counter(remedy for fix in known for remedy in fix.details.in_vain)
    held: defaultdict[str, list[_Fix]] = defaultdict(list)
    for fix in fitting:
        held[fix.details.remedy].append(fix)
    if not held:
        return []
    remedy = max(held, key=lambda remedy: len(held[remedy]) - in_vain[remedy])
    item = min(held[remedy], key=lambda fix: (fix.details.steps, len(fix.item["text"]))).item
    record = f"That ended this error {_times(len(held[remedy]))}"
    record += f", and {_times(in_vain[remedy])} it did not." if in_vain[remedy] else "."
    return [{**item, "text": f"{item['text']} {record}"}]


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def _fixes(notes: Sequence[Item]) -> Iterator[_Fix]:
    for note in notes:
        with suppress(KeyError, ValidationError):  # anyone can write a note of any kind
            yield _Fix(note, convert(note["meta"][DETAILS], FixDetails))


async def _search(server: "Server", query: Query) -> list[Item]:
    return [json.decode(record) for record in (await server.queries.find(query, touch=False)).records]
