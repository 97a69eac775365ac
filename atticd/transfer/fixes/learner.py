"""Follows a chat's commands and edits, and notices when work that failed succeeds."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from atticd.engine.base.failures import Error, errors_in, reads_as_failed
from atticd.engine.base.fixes import doing_of
from atticd.engine.base.work import Work, work_in
from atticd.transfer import limits

_HIDES_EXIT_CODE = re.compile(r"[|;\n]")  # as `pytest | tail` does
_HIDES_OUTPUT = re.compile(r"\|\s*(?:[ef]?grep|rg|wc|awk|sed)\b")  # and so shows neither success nor failure
_TESTS = re.compile(r"test|spec\b|jest")


class Run(NamedTuple):
    line: str
    folder: str  # from the project's top
    output: str
    failed: bool | None  # None if it was left running
    turn: str  # the source of the turn before it


@dataclass
class Steps:
    commands: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.commands or self.files)


class Attempt(NamedTuple):
    line: str
    folder: str
    turn: str
    work: Work


class Fix(NamedTuple):
    error: Error
    failed: Attempt
    steps: Steps
    passed: Attempt
    in_vain: list[Steps]  # after each of these, the error came again


@dataclass
class _Failure:
    errors: list[Error]
    attempt: Attempt
    steps: Steps = field(default_factory=Steps)
    in_vain: list[Steps] = field(default_factory=list)
    age: int = 0  # in commands
    is_past: bool = False  # the work has since got as far as another error, which later steps are about


class Learner:
    def __init__(self) -> None:
        self._open: list[_Failure] = []
        self._harmless: deque[str] = deque(maxlen=limits.FIX_OUTPUTS_COMPARED)  # of commands that succeeded

    def edited(self, files: list[str]) -> None:
        for failure in self._open:
            if not failure.is_past:
                failure.steps.files = [*dict.fromkeys(failure.steps.files + files)][
                    : limits.FIX_EDITS_MAX + 1
                ]

    def ran(self, run: Run) -> list[Fix]:
        failed = run.failed or (run.failed is False and self._failed_unnoticed(run))
        if run.failed is False and not failed and not _HIDES_EXIT_CODE.search(run.line) and work_in(run.line):
            self._harmless.append(run.output)
        if not (failed or self._open) or not (works := work_in(run.line)):
            return []
        for failure in self._open:
            failure.age += 1
        self._open = [failure for failure in self._open if failure.age <= limits.FIX_COMMANDS_BETWEEN_MAX]
        if failed:
            self._failed(Attempt(run.line, run.folder, run.turn, works[-1]), errors_in(run.output))
            return []
        fixes = []
        for failure in [*self._open]:
            redone = next(filter(failure.attempt.work.is_redone_by, works), None)
            if redone and (run.failed is None or _HIDES_OUTPUT.search(run.line)):
                continue
            if redone:
                self._open.remove(failure)
                fixes += _fix(
                    failure, Attempt(run.line, run.folder, run.turn, redone), {run.output, *self._harmless}
                )
            elif not (failure.is_past or all(_is_a_probe(work, failure.attempt.work) for work in works)):
                failure.steps.commands.append(run.line)
        return fixes

    @staticmethod
    def _failed_unnoticed(run: Run) -> bool:
        return bool(_HIDES_EXIT_CODE.search(run.line)) and reads_as_failed(run.output)

    def _failed(self, attempt: Attempt, errors: list[Error]) -> None:
        in_vain: list[Steps] = []
        for failure in [*self._open]:
            if not failure.attempt.work.is_redone_by(attempt.work):
                continue
            if errors and errors[0].signature == failure.errors[0].signature:
                self._open.remove(failure)
                in_vain = [*failure.in_vain, failure.steps] if failure.steps else failure.in_vain
            elif failure.steps:
                failure.is_past = True
        if errors:
            self._open.append(_Failure(errors, attempt, in_vain=in_vain))


def _is_a_probe(work: Work, failed: Work) -> bool:
    """Running other tests, or a snippet that prints something, is a way of looking."""
    if work.is_snippet:
        return True
    return work.program == failed.program and bool(_TESTS.search(" ".join((work.program, *work.operands))))


def _fix(failure: _Failure, passed: Attempt, successes: set[str]) -> list[Fix]:
    # What is printed on success too, such as a broken plugin's complaint, was not the cause.
    harmless = {error.signature for output in successes for error in errors_in(output)}
    error = next((error for error in failure.errors if error.signature not in harmless), None)
    failed, steps = failure.attempt, failure.steps
    if error is None or len(steps.files) > limits.FIX_EDITS_MAX:
        return []
    is_changed = (doing_of(failed.line), failed.folder) != (doing_of(passed.line), passed.folder)
    # Edits that ended a generic error say nothing about the next one.
    if is_changed or steps.commands or (steps.files and not error.is_generic):
        return [Fix(error, failed, steps, passed, failure.in_vain)]
    return []
