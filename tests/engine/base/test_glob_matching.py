"""Globs match as they do in a .gitignore."""

import subprocess
import time

import pytest

from atticd.engine.base import globs

PATHS = [
    "a.py",
    "src/a.py",
    "src/api/b.py",
    "src/api/b.ts",
    "web/src/a.py",
    "Makefile",
    "web/Makefile",
    "[id]/x",
]


@pytest.mark.parametrize(
    "patterns",
    [
        "*.py",
        "src/**",
        "src/*.py",
        "/Makefile",
        "Makefile",
        "src/",
        "src/**/*.ts",
        "*.py !a.py",
        r"/\[id\]",
        "**",
    ],
)
def test_git_agrees(patterns, tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / ".gitignore").write_text(patterns.replace(" ", "\n"))
    ignored = subprocess.check_output(["git", "check-ignore", *PATHS], cwd=tmp_path, text=True).split()
    assert [path for path in PATHS if globs.matches(patterns.split(), path)] == ignored


def test_exceptions_alone_leave_all_else():
    assert globs.matches(["!docs/**"], "a.py") and not globs.matches(["!docs/**"], "docs/a.md")
    assert not globs.matches([], "a.py")


def test_a_glob_that_cannot_be_compiled_matches_nothing():
    assert not globs.matches(["a\\", "!", "[z-a]"], "a")
    assert globs.matches(["#a"], "#a")


@pytest.mark.parametrize(
    "glob", ["*a" * 30 + "b", "*a" * 6 + "b", "*a" * 4 + "b", "**/a/" * 6 + "b", "**/a/" * 4 + "b"]
)
def test_no_glob_takes_long(glob):
    globs.matches([glob], "a")
    began = time.thread_time()
    assert not globs.matches([glob], "a/" * 60 + "a" * 120)
    assert time.thread_time() - began < 0.25
