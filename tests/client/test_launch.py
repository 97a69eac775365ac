import fcntl
import os
import signal
import stat
import subprocess
import sys
import threading

import pytest

import atticd
from atticd import Client, Refused, Unavailable
from atticd.cli import run
from atticd.client import environment
from atticd.client.stop import stop
from support.projects import processes_naming, starts_logged
from support.server import wait_until


def test_thirty_racing_clients_start_one_server(unserved):
    program = "import sys, atticd; c = atticd.Client(sys.argv[1], start_timeout=120); input(); c.note_add('user', 'hi')"
    command = [sys.executable, "-P", "-c", program, unserved]
    racers = [subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) for _ in range(30)]
    for racer in racers:
        racer.stdin.write(b"\n")
        racer.stdin.close()
    assert [racer.wait() for racer in racers] == [0] * 30
    with Client(unserved, start=False) as client:
        assert len(client.latest("user", count=50)) == 30
        assert processes_naming("atticd serve", unserved) == [int(client.info()["process_id"])]
    assert starts_logged(unserved) == 1
    assert "already using" not in (unserved / "server.log").read_text()


def test_the_server_is_detached_and_private_and_comes_back_after_a_crash(unserved):
    with Client(unserved) as client:
        id = client.note_add("user", "kept")
        process = int(client.info()["process_id"])
        assert os.getsid(process) != os.getsid(0)
        with pytest.raises(ChildProcessError):
            os.waitpid(process, os.WNOHANG)
        assert [stat.S_IMODE(path.stat().st_mode) for path in (unserved, unserved / "server.log")] == [
            0o700,
            0o600,
        ]
        os.kill(process, signal.SIGKILL)
        assert client.note_get(id)["text"] == "kept"
    assert starts_logged(unserved) == 2


def test_a_server_that_an_app_starts_has_the_search_settings_that_setup_saw(unserved, monkeypatch):
    setup = ["setup", "--yes", "--app", "codex", "--dir", str(unserved)]
    assert run(setup) == 0
    monkeypatch.delenv("ATTICD_MODEL")
    with Client(unserved) as client:
        assert client.info()["model"] == "off"
    assert run(setup) == 0
    assert "ATTICD_MODEL" not in environment.for_server(unserved)


def test_a_model_folder_may_be_named_from_the_current_one(tmp_path, monkeypatch):
    (tmp_path / environment.FILE).write_text('{"ATTICD_MODEL": "off"}')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ATTICD_MODEL", "./model")
    assert environment.for_server(tmp_path)["ATTICD_MODEL"] == str(tmp_path / "model")


def test_a_server_that_cannot_start_gives_its_reason(unserved):
    with Client(unserved) as client:
        client.note_add("user", "text")
        stop(unserved)
        (unserved / "manifest").write_bytes(b"not a manifest" * 10)
        with pytest.raises(Unavailable, match=r"could not start: .*manifest"):
            client.latest("user")


def test_a_store_path_that_is_a_file_gets_a_plain_message(store_folder):
    store_folder.write_text("")
    with pytest.raises(Unavailable, match="Not a directory"):
        Client(store_folder).info()


def test_the_start_waits_for_the_folders_last_writer_to_leave(unserved):
    unserved.mkdir()
    lock = os.open(unserved, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)

    def leave_once_a_start_has_failed():
        log = unserved / "server.log"
        wait_until(lambda: log.exists() and "already using" in log.read_text())
        os.close(lock)

    threading.Thread(target=leave_once_a_start_has_failed).start()
    with Client(unserved, start_timeout=60) as client:
        assert client.execute("PING") == b"PONG"


def test_an_old_and_a_new_client_taking_turns_restart_the_server_once(unserved, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import atticd\natticd.__version__ = '0.0.9'\n")
    old_client = [
        sys.executable,
        "-P",
        "-c",
        "import sys, atticd; atticd.Client(sys.argv[1]).note_add('user', 'old')",
    ]
    versions = []
    for _ in range(3):
        subprocess.run([*old_client, unserved], env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)
        with Client(unserved, start=False) as onlooker, Client(unserved) as new_client:
            versions.append(onlooker.info()["atticd_version"])
            new_client.note_add("user", "new")
            texts = [note["text"] for note in new_client.latest("user")]
    assert versions == ["0.0.9", atticd.__version__, atticd.__version__]
    assert texts == ["new", "old"] * 3
    assert starts_logged(unserved) == 2


def test_an_old_server_that_a_person_started_is_left_running(start_server):
    server = start_server(prelude="import atticd; atticd.__version__ = '0.0.9'")
    with Client(server.folder) as client:
        assert int(client.info()["process_id"]) == server.process.pid
        with pytest.raises(Refused, match=r"the server is atticd 0\.0\.9"):
            client.execute("NEWFANGLED")


def test_only_force_ends_a_frozen_server(server):
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(Unavailable, match="--force"):
        stop(server.folder, seconds=0.2)
    assert stop(server.folder, force=True)
    assert server.process.wait() == -signal.SIGKILL
    assert not stop(server.folder)
