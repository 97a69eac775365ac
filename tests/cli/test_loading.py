"""A run loads only its own verb, and nothing else shows that."""

import importlib
import pkgutil
import subprocess
import sys

import pytest
import typer

import atticd.cli
from atticd.cli import loading

HEAVY = {
    "asyncio",
    "dateutil",
    "hashlib",
    "jinja2",
    "logging",
    "markdown_it",
    "mcp",
    "msgspec",
    "numpy",
    "pathspec",
    "pydantic",
    "rich.console",
    "tantivy",
    "tomlkit",
    "tree_sitter",
    "yaml",
    "atticd.apps.catalog",
    "atticd.engine.store",
    "atticd.server",
    "atticd.transfer",
}
LISTING_MODULES = """
import sys
from atticd.__main__ import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


def test_the_table_has_every_verb_under_its_module():
    modules = [each.name for each in pkgutil.iter_modules(atticd.cli.__path__)]
    defined = {
        name: set(typer.main.get_group(family).commands)
        for name in modules
        if (family := getattr(importlib.import_module(f"atticd.cli.{name}"), "app", None))
    }
    assert {name: set(verbs) for name, verbs in loading.FAMILIES.items()} == defined


@pytest.mark.parametrize(
    "line",
    [
        "fact",
        "fact --help",
        "fact gte",
        "fact get",
        "fact get --help",
        "fact get --kye tests",
        "--dir here note add -h",
        "--dir",
        "--help fact",
        "serch zebra",
        "search zebra --mode best",
        "team --help join",
    ],
)
def test_help_and_errors_are_those_of_the_whole_command(line, cli, capsys, monkeypatch):
    narrow = atticd.cli.run(line.split()), capsys.readouterr()
    everything = list(loading.families())
    monkeypatch.setattr(loading, "families", lambda _: everything)
    assert (atticd.cli.run(line.split()), capsys.readouterr()) == narrow
    assert any(narrow[1])


def test_everyday_verbs_load_nothing_heavy(cli, server):
    note = cli("note", "add", "Zebras are striped", "--json")["id"]
    cli("context")  # the first one in a project parses its manifests
    for line in (
        "fact set --key tests --content make",
        f"--dir {server.folder} fact get --key tests",
        "fact list",
        "note add Okapis",
        f"note get {note}",
        f"note update {note} --state done",
        "search okapis",
        "latest",
        "context",
        "status",
        "recalled",
        "review",
    ):
        command = [sys.executable, "-P", "-c", LISTING_MODULES, *line.split()]
        loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
        assert not loaded & HEAVY, line
        assert sum(f"atticd.cli.{module}" in loaded for module in loading.FAMILIES) == 1, line
