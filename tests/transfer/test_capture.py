import fcntl
import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from atticd.agent.chat import start_block
from atticd.apps.hook_log import LOG
from atticd.engine.base import locks
from atticd.hooks import event as events
from atticd.hooks import limits as hooks_limits
from atticd.hooks.start import load_block
from atticd.transfer import limits as transfer_limits
from atticd.transfer.chats import consent
from atticd.transfer.chats.capture import Event, capture
from support.projects import make_repository
from support.server import atticd, wait_until
from support.transcripts import APPS, START_MS, TALK, append, claude_code, codex, said, write_chat


@pytest.fixture
def captured(server, shop, monkeypatch):
    monkeypatch.setattr(transfer_limits, "CAPTURE_LATE_SECONDS", 0)

    def captured(path, app="claude-code", name="stop", folder=shop, chat="chat", then=lambda: None):
        capture(server.folder, Event(app, name, chat, str(folder), path and str(path)), then)

    return captured


def hook(verb, server, **event):
    done = atticd("hook", verb, "--app", "claude-code", "--dir", server.folder, input=json.dumps(event))
    assert done.returncode == 0
    return json.loads(done.stdout)


def test_capturing_twice_a_chat_that_holds_our_block_adds_nothing_twice(captured, memory, shop, scratch_home):
    memory.fact_set("repo/shop/tests", "make test")
    talk = [("user", f"{start_block(memory, shop)}\n{TALK[0][1]}"), TALK[1]]
    for app in APPS:
        path = write_chat(scratch_home, app, talk, shop, session=app)
        captured(path, app)
        captured(path, app)
        assert said(memory, session=app) == TALK


def test_what_the_app_writes_after_its_hook_is_stored(captured, memory, shop, scratch_home, monkeypatch):
    monkeypatch.setattr(transfer_limits, "CAPTURE_LATE_SECONDS", 0.3)
    captured(None, "copilot", "", then=lambda: write_chat(scratch_home, "copilot", TALK, shop))
    assert said(memory) == TALK


def test_the_event_says_where_a_chat_is_whose_file_does_not(captured, memory, tmp_path):
    texts = [("user", "<rules>x</rules><user_query>\nyes\n</user_query>"), TALK[1]] * 2
    lines = [{"role": role, "message": {"content": [{"type": "text", "text": text}]}} for role, text in texts]
    for line in [*lines, {"type": "turn_ended"}]:
        captured(append(tmp_path / "cursor.jsonl", [line]), "cursor")
    assert said(memory, session="chat") == [("user", "yes"), TALK[1]] * 2


def test_what_is_said_while_it_is_off_is_never_captured(
    captured, cli, memory, shop, scratch_home, monkeypatch
):
    monkeypatch.setattr(consent, "now_ms", lambda: START_MS + 500)
    assert "not captured" in cli("capture", "off").out
    path = write_chat(scratch_home, "claude-code", TALK, shop)
    captured(path)
    assert cli("import", "--app", "claude-code", "--json")["withheld"] == 2
    append(path, claude_code([("user", "Unseen, and off")], shop, first=2))
    monkeypatch.setattr(consent, "now_ms", lambda: START_MS + 2500)
    assert cli("capture", "on", "--json") == {"space": "repo/shop", "allowed": True, "apps": []}
    append(path, claude_code([("user", "On")], shop, first=3))
    captured(path)
    assert said(memory) == [("user", "On")]
    assert cli("import", "--app", "claude-code", "--json")["withheld"] == 2
    assert said(memory) == [TALK[0], ("user", "On")]
    cli("capture", "off")
    assert cli("import", str(path), "--json")["added"] == 2


def test_the_hook_does_not_wait_for_the_server_and_outlives_the_app(server, memory, shop, scratch_home):
    path = write_chat(scratch_home, "claude-code", TALK, shop)
    append(path, ["{oops\n"])
    event = {
        "session_id": "chat",
        "cwd": str(shop),
        "transcript_path": str(path),
        "hook_event_name": "PreCompact",
    }
    server.process.send_signal(signal.SIGSTOP)
    command = [
        sys.executable,
        "-P",
        "-m",
        "atticd",
        "hook",
        "capture",
        "--app",
        "codex",
        "--dir",
        server.folder,
    ]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, start_new_session=True) as app:
        assert app.communicate(json.dumps(event).encode()) == (b"{}\n", b"")
    with pytest.raises(ProcessLookupError):
        wait_until(lambda: os.killpg(app.pid, 0))
    server.process.send_signal(signal.SIGCONT)
    log = server.folder / LOG
    assert f"{path}, line 3" in wait_until(lambda: log.exists() and log.read_text())
    assert said(memory) == TALK


@pytest.mark.parametrize("in_a_repository", [True, False])
def test_after_a_compaction_the_block_has_the_chats_goal(captured, server, shop, tmp_path, in_a_repository):
    folder = shop if in_a_repository else tmp_path
    talk = [("user", "Rename the cart"), *(("assistant", f"Step {number}") for number in range(200))]
    captured(append(tmp_path / "chat.jsonl", claude_code(talk, folder)), folder=folder)
    reply = hook("start", server, session_id="chat", cwd=str(folder), source="compact")
    assert (
        "Rename the cart" in reply["hookSpecificOutput"]["additionalContext"].partition("This chat so far")[2]
    )


def test_turns_crowd_nothing_out_of_the_block_or_a_search(cli, memory, shop, tmp_path):
    saved = [
        f"Our {kind} about the refund of orders that were paid by card"
        for kind in ("rule", "decision", "lesson")
    ]
    memory.fact_set("repo/shop/refunds", saved[0])
    memory.note_add("repo/shop", saved[1], kind="decision", at=1)
    memory.note_add("repo/shop", saved[2], kind="lesson", at=1)
    talk = [("user", f"refund refund {number} " + "refund " * (number % 100)) for number in range(2000)]
    cli("import", str(append(tmp_path / "chat.jsonl", claude_code(talk, shop))))
    hits = [hit["text"] for hit in memory.search("refund")]
    for text in saved:
        assert text in start_block(memory, shop, "chat") and text in hits


def test_a_resumed_chat_is_captured_where_it_runs_now(captured, cli, memory, shop, tmp_path, monkeypatch):
    captured(append(tmp_path / "moved.jsonl", claude_code(TALK, "/gone/old-name")))
    assert said(memory) == TALK

    monkeypatch.setattr(transfer_limits, "IMPORT_BOOKMARK_BYTES_MIN", 0)
    api = make_repository(tmp_path / "api")
    moved = {"type": "turn_context", "payload": {"cwd": str(api)}}
    path = append(tmp_path / "codex.jsonl", [*codex(TALK, shop, "two"), moved])
    for number, turn in enumerate(TALK, start=2):
        captured(append(path, codex([turn], shop, "two", number)), "codex", folder=api)
    assert said(memory, session="two") == said(memory, "repo/api") == TALK

    cli("capture", "off")
    captured(append(path, codex(TALK, shop, "two", 4)), "codex", folder=api)
    assert said(memory, "repo/api") == TALK


def test_a_compacted_chats_start_waits_for_the_capture_under_way(
    captured, server, shop, tmp_path, monkeypatch
):
    path = append(tmp_path / "chat.jsonl", claude_code(TALK, shop))
    event = events.Event("codex", {"session_id": "chat", "cwd": str(shop)})
    monkeypatch.setattr(hooks_limits, "HOOK_SILENCE_SECONDS_MAX", 60)
    with (server.folder / "capture.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        finishing = SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: captured(path, then=lock.close))
        monkeypatch.setattr(locks, "time", finishing)
        assert TALK[0][1] in load_block(event, server.folder, recalls=False, source="compact")
