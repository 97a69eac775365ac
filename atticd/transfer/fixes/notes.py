"""Words a fix as a note, and stores it."""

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
from atticd.transfer.fixes.learner import Attempt, Fix, Steps
from atticd.transfer.job import Job, Source


class FixNote(NamedTuple):
    note: NewNote
    turn: str  # the source of the turn before the failure
    line: int


def text_of(fix: Fix) -> str:
    failed, passed = fix.failed, fix.passed
    text = f"{_attempt(failed)} failed with `{_cut(fix.error.line)}`. It passed"
    if failed.line != passed.line:
        text += f" as {_attempt(passed)}"
    elif failed.folder != passed.folder:
        text += " in the project's top folder" if passed.folder == "." else f" in {_cut(passed.folder)}/"
    text += f" after {_steps(fix.steps)}." if fix.steps else "."
    if commands := [command for steps in fix.in_vain for command in steps.commands]:
        text += f" It had come again after running `{_shown(commands[-1])}`."
    return text


def meta_of(fix: Fix) -> dict[str, Any]:
    """Its words are taken from redacted lines, since a secret is not known for one once it stands alone."""
    failed, passed = redact(fix.failed.line), redact(fix.passed.line)
    before, after = words_in(_shown(failed)), words_in(_shown(passed))
    work = next(reversed(work_in(failed)), None)
    swapped = fix.failed.work.spelt != fix.passed.work.spelt
    if swapped:
        remedy = digest(fix.passed.work.spelt)
    else:
        remedy = (
            _remedy(fix.steps)
            if fix.steps.commands or before == after
            else digest(str(sorted(before - after)))
        )
    details = FixDetails(
        fix.error.signature,
        _cut(work.spelt) if work else "",
        [_cut(word) for word in (work.program, *work.operands[: limits.FIX_OPERANDS_MAX])] if work else [],
        remedy,
        len(fix.steps.commands) + len(fix.steps.files),
        sorted(before - after),
        sorted(after - before),
        swapped,
        [_remedy(steps) for steps in fix.in_vain[-limits.FIX_COMMANDS_MAX :]],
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


def _remedy(steps: Steps) -> str:
    works = {(work.program, work.operands) for line in steps.commands for work in work_in(redact(line))}
    return digest(ascii(sorted(works) or sorted(steps.files)))


def _attempt(attempt: Attempt) -> str:
    return f"`{_shown(attempt.line)}`" + ("" if attempt.folder == "." else f" in {_cut(attempt.folder)}/")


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
