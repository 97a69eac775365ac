import os
import signal
import socket
from contextlib import suppress

import pytest

from support.desk import Desk
from support.mock_model import MockModel
from support.projects import processes_naming


@pytest.fixture
def desk(tmp_path):
    reachable = {name for _, name in socket.if_nameindex()}
    assert reachable == {"lo"}, "run these with `make test-apps`, which cuts the apps off from the network"
    with MockModel() as model:
        desk = Desk(tmp_path, model)
        yield desk
        desk.atticd("stop")
        model.shutdown()
    # Codex leaves a daemon after a terminal session, and Cline its hub.
    hubs = processes_naming("--cline-hub-daemon", tmp_path / "shop")
    for daemon in (*processes_naming(desk.home / ".codex/packages"), *hubs):
        with suppress(ProcessLookupError):
            os.kill(daemon, signal.SIGKILL)
