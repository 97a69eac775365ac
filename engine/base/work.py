"""Whether two shell lines do the same work, as `python -m pytest` and `uv run pytest -q` do."""

import posixpath
import re
from itertools import pairwise
from typing import NamedTuple

from atticd.engine.base import shell
from atticd.engine.base.shell.looking import looks
from atticd.engine.base.shell.options import is_option

_VERSION = re.compile(r"(?<=[a-z])[\d.]+$")
_SAME_PROGRAM = {
    **dict.fromkeys(("pnpm", "yarn", "bun"), "npm"),
    **{"gradlew": "gradle", "mvnw": "mvn", "gmake": "make", "py": "python", "podman": "docker"},
}
# These only start the words that follow them.
_LAUNCHERS = (
    *(["python", "-m"], ["npx"], ["bunx"], ["uvx"], ["npm", "exec"], ["npm", "dlx"], ["bundle", "exec"]),
    *([tool, "run"] for tool in ("uv", "poetry", "pipenv", "pdm", "hatch")),
)
_SWITCH = re.compile(r"-[qsvxy]+|--(?:quiet|verbose|no-.*)?|.*=.*")  # any other option may take a value
_SNIPPETS = ("python -c", "python -", "python", "node -e", "node -p", "ruby -e")
_CHOOSES_TESTS = ("-k", "-m", "-t", "-g", "-run", "--grep", "--filter", "--tests", "--ignore", "--deselect")


class Work(NamedTuple):
    """One command that does more than look."""

    spelt: str  # the program as it was typed
    program: str
    operands: tuple[str, ...]  # paths by their last part, since the same file is named from several folders
    option_values: frozenset[str]  # those operands that follow an option, and so may only be its value
    is_snippet: bool  # its code is in the line, as with `python -c`

    def is_redone_by(self, later: "Work") -> bool:
        """Running only a part of the tests that failed does not count."""
        return (
            self.program == later.program
            and set(self.operands) - set(later.operands) <= self.option_values
            and set(later.operands) - set(self.operands) <= later.option_values
            and (not self.operands or not later.operands or not set(self.operands).isdisjoint(later.operands))
        )


def work_in(line: str) -> list[Work]:
    return [_work(command.words) for command in shell.commands(line) if command.words and not looks(command)]


def _work(words: list[str]) -> Work:
    spelt, words = words[0], [_program(words[0]), *words[1:]]
    for launcher in _LAUNCHERS * 2:  # as in `uv run python -m pytest`
        if words[: len(launcher)] == launcher and len(words) > len(launcher):
            words = [_program(words[len(launcher)]), *words[len(launcher) + 1 :]]
    if words[:2] == ["uv", "pip"]:
        words = words[1:]
    elif words[:2] == ["npm", "run"]:
        del words[1]
    elif words[0] == "docker-compose":
        words[:1] = "docker", "compose"
    operands, values = [], set()
    for before, word in pairwise(words):
        if word.partition("=")[0] in _CHOOSES_TESTS:
            operands.append(word)
        elif not is_option(word):
            operands.append(name := posixpath.basename(word.rstrip("/")))
            takes_value = is_option(before) and before not in _CHOOSES_TESTS and not _SWITCH.fullmatch(before)
            if takes_value or re.match(r"\w+=", word):
                values.add(name)
    is_snippet = " ".join(words[:2]) in _SNIPPETS
    return Work(spelt, words[0], tuple(operands), frozenset(() if is_snippet else values), is_snippet)


def _program(word: str) -> str:
    name = _VERSION.sub("", posixpath.basename(word))
    return _SAME_PROGRAM.get(name, name)
