"""Rewrites the lines that the grammar misreads into others that mean the same."""

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from atticd.engine.base.shell.parser import Budget, parse

if TYPE_CHECKING:
    from tree_sitter import Node

_HEREDOC = r"""(?<!<)(<<-? ?(?:'\w+'|"\w+"|\\?\w+))"""
_HEREDOC_THEN_REDIRECTIONS = re.compile(rf"{_HEREDOC}((?: +[0-9&]?>>?&? ?[^\s|&;<>]+){{1,3}})")
_HEREDOC_THEN_COMMAND = re.compile(rf"{_HEREDOC} ?[;&](?![;&>])( *\S)?")
_LINE_END = re.compile(r"(?<!\\)\n")


def parse_repaired(line: str, budget: Budget) -> tuple[str, "Node"]:
    """The line as it was parsed in the end, and its tree."""
    root = parse(line, budget)
    if root.has_error and (rewritten := _with_heredocs_last(line)) != line:
        line, root = rewritten, parse(rewritten, budget)
    while "\n" in line and (end := _missed_end(root, line)) is not None:
        line = f"{line[:end]};{line[end:]}"
        root = parse(line, budget)
    return line, root


def _with_heredocs_last(line: str) -> str:
    """The grammar knows neither `<<EOF 2>&1 | tail` nor `<<EOF; ls`."""
    line = _HEREDOC_THEN_REDIRECTIONS.sub(r"\2 \1", line)
    return _HEREDOC_THEN_COMMAND.sub(lambda found: f"{found[1]} &&{found[2]}" if found[2] else found[1], line)


def _missed_end(root: "Node", line: str) -> int | None:
    """Where a command ends that the grammar has run on into the next line, as it can after `a | b | c`."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        parts = [child for child in node.children if child.type != "comment"]
        waiting += reversed(parts)
        if node.type in ("command", "file_redirect", "declaration_command"):
            for part, following in pairwise(parts):
                if _LINE_END.search(line, part.end_byte, following.start_byte):
                    return part.end_byte
    return None
