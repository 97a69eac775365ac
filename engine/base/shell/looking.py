"""Tells a shell line that only looks around from one that may change something."""

from atticd.engine.base.shell.command import Command
from atticd.engine.base.shell.options import git_subcommand, split
from atticd.engine.base.shell.walk import read_line

_LOOKING = frozenset(
    """
    : awk basename bat cat cd cmp column comm command cut date df diff dirname du echo egrep env exit false fd fgrep
    file find free grep head hexdump history id jq less locate ls lsof man md5sum more nl od pgrep popd printenv
    printf ps pushd pwd read readlink realpath rg sed seq set sha256sum sleep sort stat strings tac tail tee test tr
    tree true type uname uniq wc whereis which whoami xargs xxd
    """.split()  # noqa: SIM905
)
_LOOKING_IN_GIT = frozenset(
    """
    blame cat-file check-ignore describe diff grep log ls-files ls-remote ls-tree merge-base rev-list rev-parse
    shortlog show show-ref status
    """.split()  # noqa: SIM905
)
_LISTING_IN_GIT = ("branch", "tag", "remote", "reflog")  # these look only if they are given no name
_PACKAGE_TOOLS = ("pip", "pip3", "npm", "pnpm", "yarn", "conda", "brew", "gem", "apt")
_LOOKING_AT_PACKAGES = ("list", "ls", "show", "freeze", "info", "view", "why", "search", "outdated")


def only_looks(line: str) -> bool:
    """Whether the line does no more than `ls`, `cat`, `grep` or `git status` do. In doubt it is False."""
    reading = read_line(line)
    return reading.is_whole and not reading.writes_unknown and all(map(looks, reading.commands))


def looks(command: Command) -> bool:
    words, program = command.words, command.program
    if command.writes or (program == "find" and "-delete" in words):
        return False
    if not words or program in _LOOKING or words[-1] in ("--version", "--help"):
        return True
    if program == "git":
        name, *rest = git_subcommand(words) or ["status"]
        given = split(rest)
        is_listing = given.has("-l --list --get") or given.operands[:1] in (["list"], ["show"])
        if name in _LISTING_IN_GIT:
            return is_listing or not given.operands
        return name in _LOOKING_IN_GIT or (name in ("stash", "config", "worktree") and is_listing)
    if words[1:2] == ["-m"]:  # python -m pip list
        words, program = words[2:], "".join(words[2:3])
    return program in _PACKAGE_TOOLS and "".join(words[1:2]) in _LOOKING_AT_PACKAGES
