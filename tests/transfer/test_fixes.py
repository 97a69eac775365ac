"""What capture and import take from tool calls: the files that were edited, and what ended an error."""

import json
import subprocess

import pytest

from atticd.engine.base.kinds import FIX
from atticd.team.rows import outgoing
from atticd.transfer import limits
from atticd.transfer.chats import consent
from atticd.transfer.chats.capture import Event, capture
from atticd.transfer.chats.tools import CodexCalls
from support.transcripts import APPS, START_MS, TOOL_SAMPLES, append, claude_code_work, edited, ran

ASKED, DONE = ("user", "Make the tests pass"), ("assistant", "They pass.")
NO_YAML = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'"
FAILED, INSTALLED, PASSED = ran("pytest", NO_YAML, 1), ran("pip install pyyaml"), ran("pytest", "3 passed")
LEARNT = (
    "`pytest` failed with `ModuleNotFoundError: No module named 'yaml'`. "
    "It passed after running `pip install pyyaml`."
)


def fixes(memory):
    return [note["text"] for note in reversed(memory.latest("repo/shop", kind=FIX, count=100))]


def files(memory):
    turns = reversed(memory.latest("repo/shop", kind="turn", count=100))
    return [turn.get("files", []) for turn in turns if turn["role"] == "assistant"]


@pytest.fixture
def chat(server, shop, tmp_path, monkeypatch):
    """Adds steps to a chat, and captures it."""
    monkeypatch.setattr(limits, "CAPTURE_LATE_SECONDS", 0)
    so_far = []

    def chat(*steps, folder=shop):
        path = append(tmp_path / "chat.jsonl", claude_code_work(steps, folder, first=len(so_far)))
        so_far.extend(steps)
        capture(server.folder, Event("claude-code", "stop", "chat", str(folder), str(path)), lambda: None)
        return path

    return chat


def test_each_apps_own_file_gives_the_fix_and_the_edited_file_once(cli, memory, shop, scratch_home):
    for app, (_, place) in APPS.items():
        text = (TOOL_SAMPLES / f"{app}.jsonl").read_text().replace("/home/dev/shop", str(shop))
        path = append(scratch_home / place, [text])
        (path.parent.parent / ".project_root").write_text(str(shop))
        wanted = {"repo/shop": {"overcome error": 1, "turn": 2}}
        assert cli("import", "--app", app, "--dry-run", "--json")["spaces"] == wanted
        assert cli("import", "--app", app, "--json")["spaces"] == wanted
        again = cli("import", "--app", app, "--json")
        assert (again["added"], again["updated"]) == (0, 0)
    assert files(memory) == [["prices.py"]] * len(APPS)
    assert fixes(memory) == [
        "`python3 check.py` failed with `ModuleNotFoundError: No module named 'prices'`. "
        "It passed after running `chmod +x check.py`, and editing prices.py."
    ] * len(APPS)


def test_older_releases_of_codex_write_only_what_the_model_sent_and_was_sent():
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** End Patch"
    calls = [
        ("shell", {"command": ["bash", "-lc", "make"], "workdir": "w"}, {"output": "no", "metadata": {"exit_code": 2}}),
        ("shell_command", {"command": "make"}, "Exit code: 0\nWall time: 1 seconds\nOutput:\nyes"),
        ("exec_command", {"cmd": "make"}, "Process running with session ID 4\nOutput:\nExit code: 1"),
        ("apply_patch", patch, "Exit code: 0\nOutput:\nSuccess."),
        ("apply_patch", patch, "apply_patch verification failed"),
    ]  # fmt: skip
    reader, found = CodexCalls(), []
    for number, (name, given, output) in enumerate(calls):
        sent = {"input": given} if isinstance(given, str) else {"arguments": json.dumps(given)}
        output = output if isinstance(output, str) else json.dumps(output)
        for payload in ({"type": "function_call", "name": name, **sent}, {"output": output}):
            found += reader.read({"payload": {"call_id": str(number), **payload}})
    assert [action[1:6] for action in found] == [
        ("make", (), "w", "no", True),
        ("make", (), None, "yes", False),
        ("", ("a.py", "b.py"), None, "Success.", False),
    ]


def test_a_turn_names_the_projects_files_that_were_edited_since_the_last(chat, memory, shop):
    (shop / "web").mkdir()
    refused = ("Edit", {"file_path": str(shop / "kept.py")}, "The person's rule denies that.", True)
    by_shell = ran("sed -i s/a/b/ app.js && npm test > out.log")
    elsewhere = edited("/etc/hosts"), edited(shop / ".git/config"), edited(shop / "odd\nname")
    chat(ASKED, edited(shop / "a.py"), refused, *elsewhere, by_shell, DONE, DONE, folder=shop / "web")
    assert files(memory) == [["a.py", "web/app.js"], []]


def test_a_worktree_inside_the_repository_has_its_own_top(chat, memory, shop):
    tree = shop / ".claude/worktrees/try"
    git = ["git", "-C", shop, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "start"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", tree], check=True)
    chat(ASKED)
    chat(edited(tree / "a.py"), DONE, folder=tree)
    assert files(memory) == [["a.py"]]


@pytest.mark.parametrize("has_bookmarks", [False, True])
def test_work_is_followed_from_one_capture_to_the_next(chat, memory, shop, monkeypatch, has_bookmarks):
    if has_bookmarks:
        monkeypatch.setattr(limits, "IMPORT_BOOKMARK_BYTES_MIN", 1)
    for step in (ASKED, FAILED, INSTALLED, PASSED, edited(shop / "a.py"), DONE, PASSED, DONE):
        chat(step)
    assert (fixes(memory), files(memory)) == ([LEARNT], [["a.py"], []])


def test_what_is_kept_of_the_steps_between(chat, memory, shop):
    looking = ran("ls -la && git status"), ran("python -c 'import sys'"), ran("pytest tests/test_other.py")
    denied = ("Bash", {"command": "npm test"}, "PreToolUse:Bash hook error: Error: never npm test", True)
    written = ran("cat > conftest.py <<EOF\nimport private\nEOF")
    chat(ASKED, FAILED, ran("pip install yml"), FAILED, *looking, denied, ran("pip install yaml", "", 1))
    chat(INSTALLED, written, ran("npm test"), ran("uv run pytest -q"), DONE)
    assert fixes(memory) == [
        "`pytest` failed with `ModuleNotFoundError: No module named 'yaml'`. It passed as `uv run pytest -q` "
        "after running `pip install pyyaml`, `npm test`, and editing conftest.py. "
        "It had come again after running `pip install yml`."
    ]


def test_each_error_in_a_row_keeps_its_own_steps(chat, memory, shop):
    chat(
        ASKED,
        FAILED,
        INSTALLED,
        ran("pytest", "E   KeyError: 'currency'", 1),
        edited(shop / "cart.py"),
        PASSED,
    )
    assert set(fixes(memory)) == {
        LEARNT,
        "`pytest` failed with `KeyError: 'currency'`. It passed after editing cart.py.",
    }


def test_nothing_is_learnt_where_nothing_was_overcome(chat, memory, shop):
    ours = "<atticd-memory>\nError: the zebra is missing\n</atticd-memory>"
    broken_plugin = "Error: the plugin coverage did not load"
    cases = [
        (ran("pytest a", NO_YAML, 1), INSTALLED, ran("pytest a -k one"), ran("pytest b")),
        (ran("pytest c", NO_YAML, 1), INSTALLED, ran("pytest c | tail", "1 failed")),
        (ran("pytest l", NO_YAML, 1), INSTALLED, ran("pytest l 2>&1 | grep cart")),
        (ran("make m | tail", NO_YAML), ran("make m 2>&1 | head -3")),
        (ran("make d", "Error: the port is busy", 1), ran("make d")),
        (ran("make e", "E   AssertionError\n1 failed", 1), INSTALLED, ran("make e")),
        (ran("make f", "SyntaxError: invalid syntax", 1), edited(shop / "a.py"), ran("make f")),
        (ran("cat g", "cat: g: No such file or directory", 1), ran("touch g"), ran("cat g")),
        (ran("make h", ours, 1), INSTALLED, ran("make h")),
        (ran("make i", ours.replace("<", "&lt;").replace(">", "&gt;"), 1), INSTALLED, ran("make i")),
        (ran("make j", broken_plugin, 1), INSTALLED, ran("make j", broken_plugin)),
        (ran("make k", NO_YAML, 1), *[INSTALLED] * limits.FIX_COMMANDS_BETWEEN_MAX, ran("make k")),
    ]
    chat(ASKED, *(step for case in cases for step in case), DONE)
    assert fixes(memory) == []


def test_a_fix_holds_no_secret_and_is_bounded(chat, memory):
    secret = "Harbor#Maple2031zq"
    line = f"mysql -u app -p{secret} shop -e 'select {'long, ' * 5000}'"
    error = f"ERROR: cannot reach postgres://app:{secret}@db/shop with password={secret} {'and more ' * 5000}"
    chat(ASKED, ran(line, error, 1), ran(f"export DB_PASSWORD={secret}"), ran(f"TOKEN={secret} {line}"))
    (note,) = memory.latest("repo/shop", kind=FIX)
    assert "[REDACTED]" in note["text"]
    assert "harbor" not in json.dumps(note).lower()
    assert len(json.dumps(note)) < 2500


def test_forgetting_a_chat_takes_its_fixes_and_those_not_yet_learnt(chat, cli, memory):
    path = chat(ASKED, FAILED, INSTALLED, PASSED, ran("make", NO_YAML, 1), INSTALLED)
    assert fixes(memory) == [LEARNT]
    cli("forget", "chat", "chat", "--yes")
    chat(ASKED, ran("make"))
    cli("import", path)
    assert fixes(memory) == []


def test_nothing_is_kept_of_the_time_when_capture_was_off(chat, cli, memory, shop, monkeypatch):
    chat(ASKED, FAILED)
    monkeypatch.setattr(consent, "now_ms", lambda: START_MS + 1500)
    cli("capture", "off")
    chat(INSTALLED, PASSED, FAILED, INSTALLED, edited(shop / "a.py"))
    monkeypatch.setattr(consent, "now_ms", lambda: START_MS + 6500)
    cli("capture", "on")
    path = chat(ASKED, PASSED, DONE)
    cli("import", path.parent)
    assert (fixes(memory), files(memory)) == ([], [[]])


def test_a_fix_goes_only_where_turns_go(chat, cli, memory, tmp_path):
    chat(ASKED, *(FAILED, INSTALLED, PASSED) * 2, DONE)
    note, _ = memory.latest("repo/shop", kind=FIX)
    assert [len([*outgoing(note, "ann", turns)]) for turns in (False, True)] == [0, 1]
    assert memory.tidy_plan("repo/shop")["fold"] == []
    cli("export", "--markdown", tmp_path / "pages")
    assert not any("pyyaml" in page.read_text() for page in (tmp_path / "pages").rglob("*.md"))


def test_odd_tool_calls_are_passed_over(cli, shop, tmp_path):
    odd = [None, 7, "x", [], [None], {}, {"command": ["a", 1]}, {"command": "\ud83d \0"}, {"file_path": "\0"}]
    steps = [(name, given, given, flag) for name in ("Bash", "Edit", []) for given in odd for flag in (0, 1)]
    path = append(tmp_path / "odd.jsonl", claude_code_work([ASKED, FAILED, *steps, DONE], shop))
    report = cli("import", path, "--json")
    assert (report["added"], report["unreadable"]) == (2, 0)
