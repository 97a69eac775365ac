"""The coding apps' rules files, such as CLAUDE.md.

`reader` turns files into rules, with `kinds`, `scope`, `mentions` and `sections`. `changes` compares those with
the rules in `stored`. At a chat's start, `check` does so again if a file has changed, and `loading` tells which
files the app reads by itself.
"""

from pathlib import Path
from typing import NamedTuple


class Asker(NamedTuple):
    """The app that asks for the block."""

    app: str
    folder: Path  # where its chat started
