import re

import pytest
import typer

from atticd import cli
from atticd.cli import loading


def verbs(command, path=()):
    yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from verbs(inner, (*path, name))


@pytest.mark.parametrize(
    "verb", list(verbs(typer.main.get_command(cli._root(loading.families())))), ids=" ".join
)
def test_help_shows_no_python_types(verb, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert cli.run([*verb, "--help"]) == 0
    shown = capsys.readouterr().out
    assert " ".join(("atticd", *verb)) in shown
    assert not re.findall(r"<[a-z][^<>\n]*>|\{[A-Z]+\}|BOOLEAN|INTEGER|default: (?:None|False)", shown)
