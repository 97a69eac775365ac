"""Which of their arguments the common file tools read and write."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from atticd.engine.base.shell.command import Unknown, program_of
from atticd.engine.base.shell.options import Arguments, git_subcommand, split


class Touched(NamedTuple):
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    removes: Sequence[str] = ()


# In each table, a program has its options that take a value.
_READERS = {
    **dict.fromkeys(("cat", "tac", "less", "more", "wc", "cmp", "strings"), ""),
    "head": "-n --lines -c --bytes",
    "tail": "-n --lines -c --bytes",
    "bat": "-l --language -r --line-range --style",
    "nl": "-b -w -s -v -n",
    "diff": "-U -C -x --exclude",
    "cut": "-d -f -c -b",
    "sort": "-k -t -o --output",
}
_GREP = "-e --regexp -f --file -A -B -C -m --include --exclude --exclude-dir"
_WITH_SCRIPT = {  # the first operand is a pattern or a script, unless an option gives that
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP),
    "rg": f"{_GREP} -g --glob -t --type -T",
    "sed": "-e --expression -f --file",
    "gsed": "-e --expression -f --file",
    "perl": "-e -E -I -M",
    "awk": "-F -v -f",
    "jq": "-f",
}
_WRITERS = {"tee": "", "touch": "-d -r -t", "truncate": "-s --size -r"}
_REMOVERS = {"rm": "", "unlink": "", "shred": "-n -s"}
_COPIERS = dict.fromkeys(("cp", "mv", "ln", "install"), "-t --target-directory -S -m --mode -o -g")
_OPTIONS_WITH_VALUE = _READERS | _WITH_SCRIPT | _WRITERS | _REMOVERS | _COPIERS

FILE_TOOLS = frozenset(_OPTIONS_WITH_VALUE)


def touched_by(words: list[str]) -> Touched:
    """The paths as the command gives them."""
    program = program_of(words)
    if program == "git":
        inner = git_subcommand(words)
        changes_files = inner[:1] in (["rm"], ["mv"]) and not split(inner[1:]).has("--cached -n --dry-run")
        return touched_by(inner) if changes_files else Touched()
    if program == "dd":
        reads, writes = (
            [type(word)(word[3:]) for word in words if word[:3] == key] for key in ("if=", "of=")
        )
        return Touched(reads, writes)
    if program not in FILE_TOOLS:
        return Touched()
    given = split(words[1:], _OPTIONS_WITH_VALUE[program])
    if program in _READERS:
        output = given.value("-o --output") if program == "sort" else None
        return Touched(given.operands, [output] if output else [])
    if program in _WITH_SCRIPT:
        return _by_script(program, given)
    if program in _COPIERS:
        return _by_copy(program, given)
    return Touched(writes=given.operands) if program in _WRITERS else Touched(removes=given.operands)


def _by_script(program: str, given: Arguments) -> Touched:
    operands = [each for each in given.operands if each]  # on macOS it is `sed -i '' …`
    has_script = given.has(
        "-e -E" if program == "perl" else "-f" if program == "jq" else "-e --regexp --expression -f --file"
    )
    files = operands if has_script else operands[1:]
    in_place = program in ("sed", "gsed", "perl") and given.has("-i --in-place")
    return Touched(writes=files) if in_place else Touched(files)


def _by_copy(program: str, given: Arguments) -> Touched:
    sources, folder = given.operands, given.value("-t --target-directory")
    if folder is None:
        if len(sources) < 2:
            return Touched()
        *sources, target = sources
        if len(sources) == 1 and posixpath.basename(target) not in ("", ".", ".."):
            return Touched(writes=[target], removes=sources if program == "mv" else ())
        folder = target
    known = [] if isinstance(folder, Unknown) else [each for each in sources if not isinstance(each, Unknown)]
    targets = [posixpath.join(folder, posixpath.basename(each.rstrip("/"))) for each in known]
    return Touched(writes=targets or [folder], removes=sources if program == "mv" else ())
