"""The commands that rules deny, such as `git push --force`, and whether a command is one of them."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from atticd.engine.base import limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.shell import words as shell_words
from atticd.engine.base.shell.command import Unknown, program_of
from atticd.engine.base.shell.files import FILE_TOOLS
from atticd.engine.base.shell.options import is_option
from atticd.engine.base.shell.parser import Budget, TooMuch, load_grammar, parse

_LETTERS = re.compile(r"-[A-Za-z]{2,4}")  # -rf is -r and -f, while a longer word is one option, as -delete is
# Any other option may take the next word as its value.
_SWITCH = re.compile(r"--no-.*|--(silent|quiet|verbose|global|yes|offline|debug)|-[gqy]|\+.*")
_WITHOUT_SUBCOMMANDS = FILE_TOOLS | {"make", "chmod", "chown", "mkdir", "rmdir", "kill"}
_PYTHON, _PIP = re.compile(r"python[\d.]*"), re.compile(r"pip[\d.]+")
_NPM_RUN_OPTIONAL = ("test", "start", "stop", "restart")
# Other names of the very same thing, by program or by program and subcommand.
_SYNONYMS = {
    "rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "git": {"--force": "-f"},
    "git commit": {"--no-verify": "-n", "--all": "-a"},
    "git add": {"--all": "-A"},
    "npm": {"t": "test", "i": "install", "add": "install", "run-script": "run", "--global": "-g"},
}


class _Call(NamedTuple):
    """A command's words, in a form that does not depend on how they were ordered or spelt."""

    program: str  # with its folder, if it was given one
    options: frozenset[str]
    operands: tuple[str, ...]  # the values of options too
    subcommands: tuple[str, ...]  # the first operand, and later ones if all before may be options' values
    values: frozenset[tuple[str, str]]  # each operand that follows an option, after that option


class Pattern:
    """One denied command. It refuses a text that is not one plain command."""

    def __init__(self, text: str) -> None:
        self._call = call = _call(_words_of(text))
        self._first = call.operands[0] if call.operands else None
        if posixpath.basename(call.program) in _WITHOUT_SUBCOMMANDS:
            self._first = None

    def matches(self, words: list[str]) -> bool:
        """Whether it is the same program with the same subcommand, and has all the other words somewhere."""
        wanted = self._call
        if wanted.program in ("pip", "pip*"):
            words = _with_plain_pip(words)
        if not (words and _is_program(wanted.program, posixpath.normpath(words[0]))):
            return False
        call = _call(words)
        if self._first is not None:
            options = {option for option, value in wanted.values if value == self._first}
            places = (*call.subcommands, *(value for option, value in call.values if option in options))
            if not any(_fits(self._first, word) for word in places):
                return False
        return all(
            any(_fits(part, word) for word in found)
            for parts, found in ((wanted.options, call.options), (wanted.operands, call.operands))
            for part in parts
        )


compiled = lru_cache(limits.COMPILED_PATTERNS_MAX)(Pattern)


def _words_of(text: str) -> list[str]:
    def refusal(problem: str) -> Refused:
        return Refused(f"cannot deny {text[:100]!r}: {problem}")

    load_grammar()
    try:
        root = parse(text, Budget())
    except TooMuch:
        raise refusal("it is too long") from None
    if root.has_error:
        raise refusal("a shell could not read it; check its quotes and brackets")
    statements = root.named_children
    if not statements or statements[0].type == "comment":
        raise refusal("it holds no command")
    if len(statements) > 1 or statements[0].type in ("list", "pipeline"):
        raise refusal("it is several commands; deny each by itself")
    parts = statements[0].children
    if statements[0].type == "command" and parts[0].type == "command_name":
        parts[0] = parts[0].children[0]
    elif statements[0].type not in ("declaration_command", "unset_command"):
        raise refusal("give only a program and its arguments, with no variable or redirection")
    words = [shell_words.value(part, text, {}) for part in parts]
    if any(isinstance(word, Unknown) for word in words) or any("redirect" in part.type for part in parts):
        raise refusal("give only a program and its arguments, with no variable or redirection")
    if not program_of(words):
        raise refusal("it names no program")
    if "*" in words:
        raise refusal("leave out the lone *, since a command may always have further words")
    return words


def _call(words: list[str]) -> _Call:
    program = program_of(words)
    synonyms, options, operands = _SYNONYMS.get(program, {}), set[str](), list[str]()
    subcommands, values, option, may_be_first = list[str](), set[tuple[str, str]](), "", True
    for typed in _spread(words[1:]):
        word = synonyms.get(typed, typed)
        if is_option(word) or (word.startswith("+") and not operands):  # as in `cargo +nightly test`
            options.add(word)
            option = "" if _SWITCH.fullmatch(word) else word
            continue
        word = posixpath.normpath(word) if word else word
        if program == "npm" and operands[-1:] == subcommands[-1:] == ["run"] and word in _NPM_RUN_OPTIONAL:
            subcommands.append(word)
        if may_be_first:
            subcommands.append(word)
            synonyms = synonyms | _SYNONYMS.get(f"{program} {word}", {})
        if option:
            values.add((option, word))
        operands.append(word)
        may_be_first, option = may_be_first and bool(option), ""
    return _Call(
        posixpath.normpath(words[0]), frozenset(options), (*operands,), (*subcommands,), frozenset(values)
    )


def _with_plain_pip(words: list[str]) -> list[str]:
    """`python -m` is read so for pip alone, since a rule against `pytest` often asks for `python -m pytest`."""
    if _PYTHON.fullmatch(program_of(words)) and words[1:3] == ["-m", "pip"]:
        return words[2:]
    return ["pip", *words[1:]] if _PIP.fullmatch(program_of(words)) else words


def _spread(words: list[str]) -> Iterator[str]:
    """Writes `-rf` as `-r -f`, and `--env=prod` as `--env prod`."""
    for word in words:
        if _LETTERS.fullmatch(word):
            yield from (f"-{letter}" for letter in word[1:])
        else:
            yield from word.split("=", 1) if is_option(word) else [word]


def _is_program(wanted: str, path: str) -> bool:
    """A name matches the program in any folder, and a path only there."""
    depth = wanted.count("/") + 1
    return _fits(wanted, path if wanted.startswith("/") else "/".join(path.split("/")[-depth:]))


def _fits(part: str, word: str) -> bool:
    return part == word or ("*" in part and fnmatchcase(word, part))
