"""Programs that run another command, such as `sudo` and `bash -c`, and options that change the folder."""

import re
from itertools import dropwhile, takewhile
from typing import NamedTuple

from atticd.engine.base.shell.command import program_of
from atticd.engine.base.shell.options import split


class _Wrapper(NamedTuple):
    with_value: str = ""  # its options that take one
    own_operands: int = 0  # before the command, such as the duration of `timeout`
    runs_nothing: str = ""  # options with which it only tells of the command


_WRAPPERS = {
    "builtin": _Wrapper(),
    "caffeinate": _Wrapper("-t -w"),
    "command": _Wrapper(runs_nothing="-v -V"),
    "cross-env": _Wrapper(),
    "doas": _Wrapper("-u"),
    "env": _Wrapper("-u --unset -C --chdir"),
    "exec": _Wrapper("-a"),
    "flock": _Wrapper("-w --timeout -E --conflict-exit-code", own_operands=1),
    "gtimeout": _Wrapper("-k --kill-after -s --signal", own_operands=1),
    "ionice": _Wrapper("-c --class -n --classdata"),
    "nice": _Wrapper("-n --adjustment"),
    "nohup": _Wrapper(),
    "setsid": _Wrapper(),
    "stdbuf": _Wrapper("-i -o -e"),
    "sudo": _Wrapper("-u --user -g --group -D --chdir -C -h -p -R -T -U", runs_nothing="-l --list -e --edit"),
    "time": _Wrapper("-f --format -o --output"),
    "timeout": _Wrapper("-k --kill-after -s --signal", own_operands=1),
    "xargs": _Wrapper("-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s"),
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash")
_SHELL_OPTIONS_WITH_VALUE = "-o -O --rcfile --init-file"
_FOLDER_OPTIONS = {
    "env": "-C --chdir",
    "sudo": "-D --chdir",
    "git": "-C",
    "go": "-C",
    "make": "-C --directory",
    "npm": "-C --prefix",
    "pnpm": "-C --dir",
    "yarn": "--cwd",
    "bun": "--cwd",
    "uv": "--directory",
}
# The grammar takes the start of `time { …; }` and of `time ! …` for arguments.
_BEFORE_A_COMMAND = re.compile(r"[A-Za-z_]\w*=.*|[{!]", re.DOTALL)


def wrapped_command(words: list[str]) -> list[str]:
    """The command that these words only start, or no words if they are the command itself."""
    program = program_of(words)
    if wrapper := _WRAPPERS.get(program):
        given = split(words[1:], wrapper.with_value, options_first=True)
        inner = dropwhile(_BEFORE_A_COMMAND.fullmatch, given.operands[wrapper.own_operands :])
        return [] if given.has(wrapper.runs_nothing) else [*inner]
    if program in _SHELLS:  # with a script's file
        given = split(words[1:], _SHELL_OPTIONS_WITH_VALUE, options_first=True)
        return [] if given.has("-c -s -n") or given.operands[:1] == ["-"] else given.operands
    return []


def script_of(words: list[str], stdin: str | None) -> str | None:
    """The shell code that the command runs, which is in its arguments or on its input."""
    program = program_of(words)
    if program == "eval":
        return " ".join(words[1:])
    if program == "watch":
        return " ".join(split(words[1:], "-n --interval", options_first=True).operands)
    if program not in _SHELLS:
        return None
    given = split(words[1:], _SHELL_OPTIONS_WITH_VALUE, options_first=True)
    if given.has("-n"):
        return None
    return next(iter(given.operands), None) if given.has("-c") else stdin


def run_by_find(words: list[str]) -> list[list[str]]:
    """The commands of `find … -exec`."""
    rest = iter(words if program_of(words) == "find" else ())
    return [
        [*takewhile(lambda word: word not in (";", "+"), rest)]
        for word in rest
        if word in ("-exec", "-execdir")
    ]


def own_folder(words: list[str]) -> str | None:
    """The folder that an option tells the program to work in, as in `make -C web`."""
    if (names := _FOLDER_OPTIONS.get(program := program_of(words))) is None:
        return None
    if program in _WRAPPERS:
        return split(words[1:], _WRAPPERS[program].with_value, options_first=True).value(names)
    is_git = program == "git"  # whose subcommands have a -C of their own
    return split(words[1:], f"{names} -c" if is_git else names, options_first=is_git).value(names)
