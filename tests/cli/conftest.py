import io
import json
import sys
from types import SimpleNamespace

import pytest

from atticd.cli import run


@pytest.fixture
def cli(server, shop, monkeypatch, capsys):
    monkeypatch.setenv("ATTICD_HOME", str(server.folder))
    monkeypatch.chdir(shop)

    def cli(*arguments, code=0, stdin=b"", terminal=False):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        sys.stdin.isatty = lambda: terminal
        exit_code = run(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert exit_code == code, err
        return json.loads(out) if "--json" in arguments else SimpleNamespace(out=out, err=err)

    return cli
