import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from atticd.agent.limits import RENAMES_WAITED_FILES_MAX
from atticd.apps.guidance import NOT_LOADED
from atticd.apps.hook_log import LOG
from atticd.client import Client
from atticd.engine.base.spaces import RENAMED_FILES
from support.projects import git
from support.server import atticd, wait_until

RULE = "Run tests with make test. 永远不要 npm test."
HOOK = [sys.executable, "-P", "-m", "atticd", "hook"]


def nested(text):
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}


# What each app sends for a folder, and what it must get for a text.
APPS = {
    "claude-code": (lambda folder: {"session_id": "1", "cwd": folder, "source": "startup"}, nested),
    "codex": (lambda folder: {"session_id": "2", "cwd": folder, "source": "startup"}, nested),
    "gemini": (lambda folder: {"session_id": "3", "cwd": folder}, nested),
    "copilot": (
        lambda folder: {"sessionId": "4", "cwd": folder, "initialPrompt": "x}" * 200_000},
        lambda text: {"additionalContext": text, **nested(text)},
    ),
    "cursor": (
        lambda folder: {"conversation_id": "5", "workspace_roots": [folder], "cursor_version": "3"},
        lambda text: {"additional_context": text},
    ),
    "cline": (
        lambda folder: {"taskId": "6", "workspaceRoots": [folder]},
        lambda text: {"cancel": False, "contextModification": text},
    ),
}


@pytest.fixture
def shop(tmp_path, server):
    subprocess.run(["git", "init", "-q", tmp_path / "shop"], check=True)
    (tmp_path / "shop/go.mod").touch()
    with Client(server.folder) as client:
        client.fact_set("repo/shop/tests", RULE)
    return str(tmp_path / "shop")


def start(folder, event, app="claude-code", **options):
    given = event if isinstance(event, str) else json.dumps(event)
    done = atticd("hook", "start", "--app", app, "--dir", folder, input=given, **options)
    assert done.returncode == 0
    return json.loads(done.stdout)


def text_of(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


def test_each_app_gets_the_block_of_the_events_folder_in_its_own_shape(server, shop):
    block = text_of(start(server.folder, {"cwd": shop}))
    assert RULE in block and "go test" in block
    for app, (event, shape) in APPS.items():
        assert start(server.folder, event(shop), app, cwd="/") == shape(block)


def test_a_chat_whose_editor_runs_two_apps_hooks_gets_the_block_once(server, shop):
    event = json.dumps(APPS["cursor"][0](shop))
    patient = "import atticd.hooks.limits as l, atticd.__main__ as m; l.HOOK_REPEAT_SECONDS = 100; m.main()"
    replies = [
        subprocess.check_output(
            [sys.executable, "-P", "-c", patient, "hook", "start", "--app", app, "--dir", server.folder],
            input=event,
            text=True,
        )
        for app in ("claude-code", "cursor")
    ]
    assert [list(json.loads(reply)) for reply in replies] == [["additional_context"], []]


def test_every_compaction_gets_the_block(server, shop):
    for source in ("startup", "compact", "compact"):
        assert RULE in text_of(start(server.folder, {"session_id": "1", "cwd": shop, "source": source}))


@pytest.mark.parametrize("event", ["", "not json}", "[{}]", '{"cwd": 7, "session_id": []}', "\ufeff{}\r\n"])
def test_without_a_usable_event_the_current_folder_counts(server, shop, event):
    assert RULE in text_of(start(server.folder, event, cwd=shop))


@pytest.mark.parametrize("event", [b"", b"{}"])
def test_an_app_that_leaves_stdin_open_is_answered(server, shop, event):
    command = [*HOOK, "start", "--app", "codex", "--dir", server.folder]
    with subprocess.Popen(command, cwd=shop, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        hook.stdin.write(event)
        hook.stdin.flush()
        assert hook.wait(60) == 0
        assert RULE in text_of(json.load(hook.stdout))


def test_after_a_crash_it_starts_a_server_that_outlives_the_app(server, shop):
    server.kill()
    try:
        assert RULE in text_of(start(server.folder, {"cwd": shop}))
        with Client(server.folder, start=False) as client:
            assert os.getsid(int(client.info()["process_id"])) != os.getsid(0)
    finally:
        atticd("stop", "--dir", server.folder)


def test_a_frozen_server_is_given_up_on_and_the_agent_and_the_log_are_told(server, shop):
    server.process.send_signal(signal.SIGSTOP)
    text = text_of(start(server.folder, {"cwd": shop}))
    assert text.startswith(NOT_LOADED) and "\n" not in text
    assert "did not answer within 1 s" in (server.folder / LOG).read_text()


def test_a_store_that_cannot_be_opened_does_not_fail_the_chat(tmp_path):
    (tmp_path / "file").touch()
    assert NOT_LOADED in text_of(start(tmp_path / "file", {}))


@pytest.mark.parametrize("arguments", [[], ["start"], ["start", "--app", "emacs"], ["start", "--what"]])
def test_a_wrong_command_is_explained_and_still_exits_0(arguments):
    done = atticd("hook", *arguments, input="")
    assert (done.returncode, done.stdout) == (0, "")
    assert "Usage" in done.stderr


def test_among_many_files_a_rename_is_followed_in_the_background(server, memory, shop):
    names = [f"{number}.go" for number in range(RENAMES_WAITED_FILES_MAX + 1)]
    for name in names:
        Path(shop, name).write_text(name * 20)
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Add them")
    memory.note_add_many({"space": "repo/shop", "text": name, "files": [name]} for name in names)
    git(shop, "mv", "0.go", "zero.go")
    assert RULE in text_of(start(server.folder, {"cwd": shop}))
    wait_until(lambda: memory.setting_get("repo/shop", RENAMED_FILES) == '{"0.go":"zero.go"}')
    assert not (server.folder / LOG).exists()


def test_it_loads_none_of_the_slow_libraries(server, shop):
    start(server.folder, {"cwd": shop})
    timed = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    done = atticd("hook", "start", "--app", "codex", "--dir", server.folder, input="{}", cwd=shop, env=timed)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "hiredis" in loaded
    assert not loaded & {"typer", "rich", "mcp", "msgspec", "numpy", "asyncio", "tomlkit", "tomllib"}
    assert not loaded & {"dataclasses", "datetime", "hashlib", "inspect", "logging", "socket"}
