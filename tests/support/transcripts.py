"""Transcripts in each app's shape. A turn is (role, text), and each is a second after the one before."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

# What the real apps wrote during an invented chat with a mock model. "…" stands for the apps' own prose.
SAMPLES = Path(__file__).with_name("sample_transcripts")
# The same for a chat in which a command fails, a file is written, and the command succeeds.
TOOL_SAMPLES = SAMPLES.with_name("sample_tool_calls")
START_MS = 1_767_225_600_000
TALK = [("user", "How do I store a discount?"), ("assistant", "In whole cents.")]


def stamp(number):
    return datetime.fromtimestamp(START_MS / 1000 + number, UTC).isoformat().replace("+00:00", "Z")


def _numbered(turns, session, first):
    for number, (role, text) in enumerate(turns, first):
        yield role, text, str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session}{number}")), stamp(number)


def claude_code(turns, cwd, session="chat", first=0, **more):
    return [
        {"type": role, "message": {"content": text}, "uuid": id, "timestamp": time}
        | {"cwd": str(cwd), "sessionId": session, **more}
        for role, text, id, time in _numbered(turns, session, first)
    ]


def codex(turns, cwd, session="chat", first=0, **more):
    kinds = {"user": "UserMessage", "assistant": "AgentMessage"}
    lines = [{"type": "session_meta", "payload": {"id": session, "cwd": str(cwd), **more}}] * (not first)
    for role, text, id, time in _numbered(turns, session, first):
        item = {"type": kinds[role], "id": id, "content": [{"type": "text", "text": text}]}
        lines.append(
            {"type": "event_msg", "timestamp": time, "payload": {"type": "item_completed", "item": item}}
        )
    return lines


def gemini(turns, cwd, session="chat", first=0):
    return [{"sessionId": session, "projectHash": "0"}] * (not first) + [
        {"id": id, "timestamp": time, "type": "user" if role == "user" else "gemini", "content": text}
        for role, text, id, time in _numbered(turns, session, first)
    ]


def copilot(turns, cwd, session="chat", first=0):
    start = {"type": "session.start", "data": {"sessionId": session, "context": {"cwd": str(cwd)}}}
    return [start] * (not first) + [
        {"type": f"{role}.message", "id": id, "timestamp": time, "data": {"content": text}}
        for role, text, id, time in _numbered(turns, session, first)
    ]


# How each app's lines are made, and where it keeps them under the home folder.
APPS = {
    "claude-code": (claude_code, ".claude/projects/-shop/chat.jsonl"),
    "codex": (codex, ".codex/sessions/2026/01/01/rollout-chat.jsonl"),
    "gemini": (gemini, ".gemini/tmp/shop/chats/session-chat.jsonl"),
    "copilot": (copilot, ".copilot/session-state/chat/events.jsonl"),
}


def append(path, lines):
    """A line that is a string is written as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(line if isinstance(line, str) else json.dumps(line) + "\n" for line in lines)
    return path


def write_chat(home, app, turns, cwd, session="chat", first=0):
    make, place = APPS[app]
    path = append(home / place, make(turns, cwd, session, first))
    if app == "gemini":
        (path.parent.parent / ".project_root").write_text(str(cwd))
    return path


def said(memory, space="repo/shop", **filters):
    turns = memory.latest(space, kind="turn", count=10_000, **filters)
    return [(turn["role"], turn["text"]) for turn in reversed(turns)]


def ran(command, output="", code=0):
    """A step for `claude_code_work`."""
    return "Bash", {"command": command}, f"Exit code {code}\n{output}" if code else output, bool(code)


def edited(path):
    return "Edit", {"file_path": str(path)}, "The file has been updated.", False


def claude_code_work(steps, cwd, session="chat", first=0):
    """Each step is a turn, or a tool's name, input and result, and whether that is an error."""
    lines = []
    for number, step in enumerate(steps, first):
        if len(step) == 2:
            lines += claude_code([step], cwd, session, number)
            continue
        name, given, result, is_error = step
        call_id = f"toolu_{session}_{number}"
        call = {"type": "tool_use", "id": call_id, "name": name, "input": given}
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": is_error}
        lines += claude_code([("assistant", [call])], cwd, session, number)
        lines += claude_code([("user", [answer])], cwd, session, number)
    return lines
