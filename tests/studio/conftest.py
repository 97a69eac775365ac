import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest

from atticd import Client
from support.searching import prelude
from support.server import Server, running
from support.studio import fill_with_markup, studio_on


@pytest.fixture(scope="session")
def studio():
    """One server and one studio for all tests, which keep to spaces of their own."""
    with ExitStack() as stack:
        home = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="atticd-", ignore_cleanup_errors=True))
        )
        kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "TZ") if name in os.environ}
        with patch.dict(os.environ, kept, clear=True, HOME=str(home), ATTICD_MODEL="off"):
            server = stack.enter_context(running(Server(home / "store", prelude=prelude())))
            studio = stack.enter_context(studio_on(server.folder, "--no-open", "--port", 0))
        studio.home, studio.memory = home, stack.enter_context(Client(server.folder, start=False))
        studio.markup_space = fill_with_markup(studio.memory)
        yield studio


@pytest.fixture
def memory(studio):
    return studio.memory


@pytest.fixture
def space():
    return f"repo/{os.urandom(4).hex()}"
