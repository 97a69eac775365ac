"""Finds the error in a command's output, and gives it a signature by which it is known when it comes again."""

import re
from typing import NamedTuple

from atticd.engine.base import limits
from atticd.engine.base.redact import MARK, redact

_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
# What a test runner, a build or a log puts before a line of another program.
_MARGIN = re.compile(
    r"(?:E {2,}|INTERNALERROR> |#\d+ [\d.]+ |\[?\d{4}-\d\d-\d\d[T ][\d:.,+Z]+\]? |(?:FAILED|ERROR) \S+ - )"
)
_EXCEPTION_NAME = r"(?:[\w$]+\.)*(?:[A-Z]\w*)?(?:Error|Exception)(?: \[\w+\])?"
_EXCEPTION = re.compile(
    rf"(?:Caused by: |Uncaught |Exception in thread \S+ )?(?:{_EXCEPTION_NAME}|(?:\w+\.)+[A-Z]\w+)(?:: |$)"
)
_LABELLED = re.compile(
    r"(?:^|[:\]-] )\[?(?:fatal error|fatal|error|panic)(?: ?\[?[A-Z]+\d+\]?)?(?::|\] )"
    r"|^npm (?:ERR!|error) |(?-i:^(?:ERROR|FATAL|E:|error) |^ERR_[A-Z_]+\b)",
    re.IGNORECASE,
)
_COMPLAINT = re.compile(
    r"\b(?:not found|no such|no module named|permission denied|refused|cannot|can't|could not|couldn't|unable to"
    r"|failed to|undefined|unrecognized|unknown (?:option|flag|command)|already in use|no rule to make"
    r"|not (?:installed|permitted|recognized)|no space left|segmentation fault|timed out|missing)\b",
    re.IGNORECASE,
)
# Source that a traceback shows, a remark beside the error, and a passed test, may all have an error's words.
_BESIDE_THE_POINT = re.compile(
    r"""(?:raise|throw|except|catch|assert|return|def|at|print)\b[ (]|File "|[>#+|✓✔]|\d+ +\|"""
    r"|(?i:(?:npm )?warn|note:|hint:|help:)|.*(?:Warning: |\bwarning: |\bPASSED\b|\.\.\. ok$)"
)
# These say that something failed, and leave the cause to another line.
_NO_CAUSE = re.compile(
    r"exit(?:ed with)?(?: non-zero)? (?:exit )?(?:code|status)|\*\*\* \[|complete log of this run|could not compile"
    r"|aborting due to|subprocess-exited-with-error|^npm (?:ERR!|error) (?:code|errno|syscall|path|command|$)"
    r"|ELIFECYCLE|^Error: Command failed|test failed, to rerun|^ERROR (?:collecting |at |\S+$)|^ERROR: test\w* \(",
    re.IGNORECASE,
)
_VERDICT_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|errors?)\b|^(?:FAIL|FAILED)\b|BUILD FAIL|\*\*\* |^npm (?:ERR!|error) "
    r"|ELIFECYCLE|exit (?:code|status):? [1-9]|no tests ran"
)
_VERDICT_PASSED = re.compile(
    r"\b\d+ (?:passed|passing)\b|^(?:OK|ok|PASS|Done|Finished)\b|^Successfully |BUILD SUCCESS|\b0 errors\b"
)
_FROM_A_PROGRAM = re.compile(r"[\w./()-]+:")  # as in `ls: cannot access`

# Shells word the same error in several ways.
_SHELL = re.compile(r"^(?:\S*/)?-?(?:bash|zsh|sh|dash|\(eval\)):(?: ?(?:line )?\d+:)? ?")
_SAME_WORDING = (
    (re.compile(r"^(\S+): (?:command )?not found$"), r"command not found: \1"),
    (re.compile(r"^cd: (.+): No such file or directory$"), r"cd: no such file or directory: \1"),
    (re.compile(r"^.*(?=No module named )"), ""),
)
_LABEL = re.compile(
    rf"^(?:Caused by: |Uncaught |npm (?:ERR!|error) |(?i:fatal|error): |{_EXCEPTION_NAME}: )+(?=\S+ \S+ \S)"
)
_PIECE = re.compile(r"""[^\s'"`‘’“”()\[\]{}<>,;=]+""")
_PATH = re.compile(
    r"(?!@[\w.-]+/[\w.-]+:?$).*[/\\].*"  # but not a scoped package
    r"|.+\.(?:py[cix]?|[cm]?[jt]sx?|go|rs|rb|java|kt|c|cc|cpp|h|cs|php|swift|sh|json|ya?ml|toml|txt|md|log)\b[:.\d]*"
)
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)
_WORD = re.compile(r"\w+")
_ERROR_CODE = re.compile(r"[A-Z]{1,4}\d{3,5}")
_NUMBER_OR_ID = re.compile(r"\d.*|.*\d{3}.*|.*\d\D+\d.*\d.*|(?=.*\d)[0-9a-f]{6,}|tmp\w{6,}")
# An error that has only these words could be about anything.
_STOCK_WORDS = frozenset(
    """
    a access actual an and are argument arguments as assert assertion at attribute be but by call callable can cannot
    cd code command could defined denied did directory does end eof equal errno error errors exception exist exists
    exit expected fail failed failure false fatal file find for found from function got has have in index input int
    invalid is key line list missing module must name named nil no none nonetype not null number object of on open or
    out permission properties property range read reading received run s should status str string such syntax t test
    tests the timed timeout to token true type undefined unexpected unknown value was went were with wrong
    """.split()  # noqa: SIM905
)
_NAMES_A_CLASS = re.compile(r"\w+(?:error|exception)")
_WORDS_MIN = 2


class Error(NamedTuple):
    line: str  # as it was printed, without secrets
    signature: str  # its words, without paths, numbers and ids

    @property
    def is_generic(self) -> bool:
        """Whether unrelated faults give this error too, as they do `SyntaxError: invalid syntax`."""
        return not any(map(is_telling, self.signature.split()))


def errors_in(output: str) -> list[Error]:
    """The few lines that most likely say why a command failed, the likeliest first."""
    lines = _lines(output)
    # Python prints the cause last. Compilers and most others print it first, and what follows from it later.
    last_first = any(line.startswith(("Traceback (most", "E   ")) for line in lines)
    ranked = sorted(
        (rank, -number if last_first else number, line)
        for number, line in enumerate(lines)
        if (rank := _rank(line)) is not None
    )
    found: dict[str, Error] = {}
    for _, _, line in ranked[: limits.ERROR_LINES_TRIED_MAX]:
        line = redact(_without_margin(line))
        signature = " ".join(words_of(_message(line))[: limits.SIGNATURE_WORDS_MAX])
        if len(signature.split()) >= _WORDS_MIN:
            found.setdefault(signature, Error(line, signature))
    return [*found.values()][: limits.ERRORS_MAX]


def reads_as_failed(output: str) -> bool:
    """Whether the output ends as that of a failed command does. It is for when no exit code tells."""
    for line in reversed(_lines(output)[-limits.VERDICT_LINES_MAX :]):
        if _VERDICT_FAILED.search(line):
            return True
        if _VERDICT_PASSED.search(line):
            return False
        rank = _rank(line)
        if rank is not None and not line[0].isspace() and (rank < 4 or _FROM_A_PROGRAM.match(line)):
            return True
    return False


def words_of(text: str) -> list[str]:
    """The words that stay the same each time that an error comes."""
    pieces = _PIECE.findall(_UUID.sub("", text.replace(MARK, "")))
    kept = " ".join(
        piece for piece in pieces if not _PATH.fullmatch(piece[: limits.ERROR_LINE_CHARACTERS_MAX])
    )
    return [
        word.lower()
        for word in _WORD.findall(kept)
        if _ERROR_CODE.fullmatch(word) or (len(word) <= 60 and not _NUMBER_OR_ID.fullmatch(word))
    ]


def is_telling(word: str) -> bool:
    return len(word) > 1 and word not in _STOCK_WORDS and not _NAMES_A_CLASS.fullmatch(word)


def _lines(output: str) -> list[str]:
    """Those at the output's two ends, where errors are."""
    size = limits.OUTPUT_END_CHARACTERS
    if len(output) > 2 * size:
        output = output[:size] + "\n" + output[-size:].partition("\n")[2]
    lines = _COLOUR.sub("", output).splitlines()
    return [line[: limits.ERROR_LINE_CHARACTERS_MAX].rstrip() for line in lines if line.strip()]


def _rank(line: str) -> int | None:
    """How surely the line is the error, with 0 the surest. An indented one is often only quoted."""
    text = _without_margin(line)
    if _BESIDE_THE_POINT.match(text) or _NO_CAUSE.search(text):
        return None
    if _EXCEPTION.match(text):
        return 3 if line[0].isspace() else 0
    if _LABELLED.search(text):
        return 2 if line[0].isspace() else 1
    if _COMPLAINT.search(text):
        return 5 if line[0].isspace() else 4
    return None


def _without_margin(line: str) -> str:
    line = line.strip()
    return line[margin.end() :].strip() if (margin := _MARGIN.match(line)) else line


def _message(line: str) -> str:
    """The line without what only says who printed it. A message of a word or two keeps its label."""
    line = _SHELL.sub("", line)
    line = re.sub(r"^cd:\d+:", "cd:", line)
    for wording, usual in _SAME_WORDING:
        line = wording.sub(usual, line, count=1)
    return _LABEL.sub("", line)
