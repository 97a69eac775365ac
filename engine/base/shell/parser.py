"""Parses a shell line with tree-sitter's Bash grammar, within a budget."""

import gc
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from typing import TYPE_CHECKING

from atticd.engine.base import limits

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# What the grammar is given as a plain letter. With one byte for each character, its offsets fit the text.
# It would take a backslash at the start of a line for a continuation of the line before.
_AS_LETTERS = re.compile(r"[^\x01-\x7f]|(?<=\n)\\(?=\w)")
_CHUNK_BYTES = 1024
_STEPS_PER_REPORT = 100


class TooMuch(Exception):
    """The line is too long, too deep or too slow to be judged."""


class Budget:
    """The processor time that is left for one line. Time lost to other programs does not count."""

    def __init__(self) -> None:
        self._ends_at = time.thread_time() + limits.SHELL_SECONDS_MAX

    @property
    def is_spent(self) -> bool:
        return time.thread_time() > self._ends_at

    def check(self) -> None:
        if self.is_spent:
            raise TooMuch


@contextmanager
def undisturbed() -> Iterator[None]:
    """Puts off garbage collection, one pass of which can spend a budget and so let a denied command through."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def load_grammar() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parse(line: str, budget: Budget) -> "Node":
    """The line's syntax tree, whose byte offsets are positions in `line`."""
    from tree_sitter import Parser

    if len(line) > limits.SHELL_LINE_CHARACTERS_MAX:
        raise TooMuch
    source = _AS_LETTERS.sub("x", line).encode()

    def read(offset: int, _point: object) -> bytes:
        return b"" if budget.is_spent else source[offset : offset + _CHUNK_BYTES]

    # The clock alone would not do: one step of recovery from an error can cost the square of the steps so far.
    steps = count(step=_STEPS_PER_REPORT)

    def should_stop(_offset: int, _has_error: bool) -> bool:
        return next(steps) > limits.SHELL_PARSE_STEPS_MAX or budget.is_spent

    try:
        tree = Parser(load_grammar()).parse(read, progress_callback=should_stop)
    except ValueError:  # it was stopped
        raise TooMuch from None
    budget.check()
    return tree.root_node
