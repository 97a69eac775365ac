"""Words a fix as a note, and stores it."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import to_builtins

from atticd.client.records import NewNote
from atticd.engine.base.errors import Refused
from atticd.engine.base.fixes import DETAILS, FixDetails, words_in
from atticd.engine.base.names import digest
from atticd.engine.base.redact import redact
from atticd.engine.base.work import work_in
from atticd.transfer import limits
from atticd.transfer.fixes.learner import Fix, Steps
from atticd.transfer.job import Job, Source

_NO_FILE = "no such file"


class FixNote(NamedTuple):
    note: NewNote
    turn: str  # the source of the turn before the failure
    line: int


def text_of(fix: Fix) -> str:
    failed, passed = fix.failed, fix.passed
    text = f"`{_shown(failed.line)}`" + ("" if failed.folder == "." else f" in {_cut(failed.folder)}/")
    text += f" failed with `{_cut(fix.error.line)}`. It passed"
    if failed.line != passed.line:
        text += f" as `{_shown(passed.line)}`"
    if failed.folder != passed.folder:
        text += " in the project's top folder" if passed.folder == "." else f" in {_cut(passed.folder)}/"
    text += f" after {_steps(fix.steps)}." if fix.steps else "."
    if commands := [command for steps in fix.in_vain for command in steps.commands]:
        text += f" It had come again after running `{_shown(commands[-1])}`."
    return text


def meta_of(fix: Fix) -> dict[str, Any]:
    """Its words are taken from redacted lines, since a secret is not known for one once it stands alone."""
    before, after = words_in(_shown(fix.failed.line)), words_in(_shown(fix.passed.line))
    details = FixDetails(fix.error.signature, _remedy(fix.steps), len(fix.steps.commands + fix.steps.files))
    details.in_vain = [_remedy(steps) for steps in fix.in_vain[-limits.FIX_COMMANDS_MAX :]]
    for work in work_in(redact(fix.failed.line))[-1:]:
        details.program = _cut(work.spelt)
        details.work = [_cut(word) for word in (work.program, *work.operands[: limits.FIX_OPERANDS_MAX])]
    if path := _wrong_path(fix):
        details.path = _cut(path)
        details.folder, details.remedy = _cut(fix.failed.folder), _remedy(Steps(fix.steps.commands))
    elif _NO_FILE in fix.error.signature and not fix.steps:  # the line found its file from another folder
        details.folder, details.is_narrow = _cut(fix.failed.folder), True
    elif fix.failed.work.spelt != fix.passed.work.spelt:
        details.swapped, details.remedy = True, digest(fix.passed.work.spelt)
    elif not fix.steps:
        details.dropped, details.added = sorted(before - after), sorted(after - before)
        details.remedy = digest(ascii(details.added)) if details.added else details.remedy
        if not details.added:  # it only found its files by other paths
            details.folder = _cut(fix.failed.folder)
    elif not fix.steps.commands:
        details.is_narrow = all(
            posixpath.basename(name) in fix.failed.work.operands for name in fix.steps.files
        )
    return {DETAILS: to_builtins(details)}


def store(job: Job, source: Source, fixes: Sequence[FixNote]) -> None:
    """A fix from a part of a chat that was forgotten is left out, though it was never stored itself."""
    memory, turns = job.memory, [fix.turn for fix in fixes]
    states = zip(fixes, memory.sources_seen(turns), memory.note_get_many(map(digest, turns)), strict=True)
    fixes = [fix for fix, seen, turn in states if turn or not seen]
    replies: Sequence[object]
    if job.dry_run:
        replies = [not seen for seen in memory.sources_seen(fix.note["source"] for fix in fixes)]
    else:
        replies = memory.note_add_many(fix.note for fix in fixes)
    for fix, reply in zip(fixes, replies, strict=True):
        if isinstance(reply, Refused):
            job.report.problem(source, fix.line, reply)
        elif reply:
            job.report.added[fix.note["space"], "overcome error"] += 1


def _wrong_path(fix: Fix) -> str | None:
    """The path that the error says leads nowhere, if the line that passed has it no more."""
    gone = set(fix.failed.line.split()) - set(fix.passed.line.split()) - {fix.failed.work.spelt}
    named = re.split(r"[\s'\":]", fix.error.line) if _NO_FILE in fix.error.signature else ()
    return min(gone.intersection(named), default=None)


def _remedy(steps: Steps) -> str:
    works = {(work.program, work.operands) for line in steps.commands for work in work_in(redact(line))}
    return digest(ascii(sorted(works) or sorted(steps.files)))


def _steps(steps: Steps) -> str:
    commands = [f"`{_shown(line)}`" for line in dict.fromkeys(steps.commands)]
    parts = [f"running {_listed(commands, limits.FIX_COMMANDS_MAX)}"] if commands else []
    parts += [f"editing {_listed([*map(_cut, steps.files)], limits.FIX_FILES_MAX)}"] if steps.files else []
    return ", and ".join(parts)


def _listed(names: list[str], count: int) -> str:
    """The last ones, which are nearest to the success."""
    return ", ".join(names[-count:]) + (f" and {len(names) - count} more" if len(names) > count else "")


def _shown(line: str) -> str:
    """Its first line. It is redacted whole, since a cut could hide a secret."""
    first, _, rest = redact(line).replace("\\\n", "").strip().partition("\n")
    return _cut(f"{first} …" if rest else first)


def _cut(text: str) -> str:
    return (
        text if len(text) <= limits.FIX_PART_CHARACTERS_MAX else f"{text[: limits.FIX_PART_CHARACTERS_MAX]}…"
    )
