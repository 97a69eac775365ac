"""Each app's transcript: which lines hold what the person and the assistant said."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from atticd.agent.app_folders import CLAUDE, CODEX, COPILOT, GEMINI
from atticd.agent.text_files import read_text
from atticd.engine.base.errors import Refused
from atticd.transfer.chats import tools
from atticd.transfer.chats.filing import Whereabouts
from atticd.transfer.reading import Json, as_object, as_word

USER, ASSISTANT = "user", "assistant"


class Said(NamedTuple):
    role: str
    text: str
    id: object  # the app's own, if it has one
    time: object


class Transcript(ABC):
    """Reads one file's lines in order, and keeps track of their chat."""

    app: ClassVar[str]
    calls: ClassVar[type[tools.ToolCalls]]
    history: ClassVar[tuple[str, ...]] = ()  # the folder where the app keeps them, then patterns
    rewrites: ClassVar[bool] = False  # a later line may replace a message

    def __init__(self, path: Path, session: str | None = None, folder: str | None = None) -> None:
        """`session` and `folder` hold until the file names its own."""
        self.path = path
        self.session = session or path.stem
        self.where = Whereabouts(folder, folder)

    @staticmethod
    @abstractmethod
    def recognises(line: Json) -> bool: ...

    @abstractmethod
    def read(self, line: Json) -> Said | None: ...

    def move_to(self, folder: Any) -> None:
        self.where = self.where._replace(folder=as_word(folder) or self.where.folder)

    def _begin(self, session: Any, folder: Any, branch: Any = None, remote: Any = None) -> None:
        self.session = as_word(session) or self.session
        folder = as_word(folder) or self.where.start
        self.where = Whereabouts(folder, folder, as_word(branch), as_word(remote))


class ClaudeCode(Transcript):
    app = "claude-code"
    calls = tools.ClaudeCodeCalls
    history = (f"{CLAUDE}/projects", "*/*.jsonl")

    _NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
    _APPS_OWN = ("<command-", "<local-command-", "<bash-", "[Request interrupted by user")
    _begun = False

    @staticmethod
    def recognises(line: Json) -> bool:
        return "type" in line and ("sessionId" in line or "leafUuid" in line)

    def read(self, line: Json) -> Said | None:
        if line.get("type") not in (USER, ASSISTANT, "attachment"):
            return None
        match line:
            case {
                "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": content} as queued
            }:
                if queued.get("isMeta"):  # otherwise the person typed it while the assistant worked
                    return None
                role = USER
            case {"type": "attachment"} | {"message": {"model": "<synthetic>"}}:
                return None
            case {"type": role, "message": {"content": content}}:
                pass
            case _:
                raise Refused("the message has no content")
        if any(map(line.get, self._NOT_SAID)):
            return None
        if not self._begun or line.get("sessionId", self.session) != self.session:
            self._begin(line.get("sessionId"), line.get("cwd"))
            self._begun = True
        branch = None if line.get("gitBranch") == "HEAD" else as_word(line.get("gitBranch"))
        self.where = Whereabouts(self.where.start, as_word(line.get("cwd")) or self.where.folder, branch)
        texts = [
            text for text in _texts(content) if role != USER or not text.lstrip().startswith(self._APPS_OWN)
        ]
        return Said(role, "\n\n".join(texts), line.get("uuid"), line.get("timestamp"))


class Codex(Transcript):
    app = "codex"
    calls = tools.CodexCalls
    history = (CODEX, "sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl")

    _ROLES: ClassVar = {
        "UserMessage": USER,
        "AgentMessage": ASSISTANT,
        "user_message": USER,
        "agent_message": ASSISTANT,
    }
    _REQUEST = "\n## My request for Codex:"  # the editor extension puts its open tabs before this
    _is_fork = _is_subagent = False

    @staticmethod
    def recognises(line: Json) -> bool:
        return "payload" in line and line.get("type") in ("session_meta", "event_msg", "response_item")

    def read(self, line: Json) -> Said | None:
        match line.get("type"), line.get("payload"):
            case "session_meta", dict(meta) if not self._is_fork:  # a fork repeats its parent's
                git = as_object(meta.get("git"))
                self._begin(meta.get("id"), meta.get("cwd"), git.get("branch"), git.get("repository_url"))
                self._is_fork = bool(meta.get("forked_from_id"))
                self._is_subagent = "subagent" in as_object(meta.get("source"))
            case "turn_context", {"cwd": folder}:
                self.move_to(folder)
            case "event_msg", {"type": "item_completed", "item": {"type": str(kind)}}:
                event = line["payload"]
                item = event["item"]
                name = f"{event.get('turn_id')}/{item['id']}" if item.get("id") else None
                return self._said(kind, item.get("content"), name, line)
            case "event_msg", {"type": str(kind), "message": content}:  # as older releases write it
                return self._said(kind, content, None, line)
        return None

    def _said(self, kind: str, content: Any, name: str | None, line: Json) -> Said | None:
        if self._is_subagent or kind not in self._ROLES:
            return None
        text = "\n\n".join(_texts(content))
        if text.lstrip().startswith("# Context from my IDE setup"):
            text = text.rpartition(self._REQUEST)[2]
        return Said(self._ROLES[kind], text, name, line.get("timestamp"))


class Gemini(Transcript):
    app = "gemini"
    calls = tools.GeminiCalls
    history = (f"{GEMINI}/tmp", "*/chats/session-*.jsonl", "*/chats/session-*.json")
    rewrites = True

    _FILES = "--- Content from referenced files ---"
    _is_subagent = False

    @staticmethod
    def recognises(line: Json) -> bool:
        return "sessionId" in line and "projectHash" in line

    def read(self, line: Json) -> Said | None:
        if self.recognises(line):
            root = None
            with suppress(OSError, Refused):
                root = read_text(self.path.absolute().parent.parent / ".project_root").strip()
            self._begin(line["sessionId"], root)
            self._is_subagent = line.get("kind") == "subagent"
        if self._is_subagent or line.get("type") not in ("user", "gemini"):
            return None
        role = USER if line["type"] == "user" else ASSISTANT
        text = "".join(_texts(line.get("displayContent") or line.get("content")))
        if role == USER:
            text = text.partition(self._FILES)[0]
        return Said(role, text, line.get("id"), line.get("timestamp"))


class Copilot(Transcript):
    app = "copilot"
    calls = tools.CopilotCalls
    history = (f"{COPILOT}/session-state", "*/events.jsonl", "*.jsonl")

    @staticmethod
    def recognises(line: Json) -> bool:
        return "data" in line and line.get("type") in ("session.start", "user.message", "assistant.message")

    def read(self, line: Json) -> Said | None:
        match line.get("type"), line.get("data"):
            case "session.start", dict(data):
                context = as_object(data.get("context"))
                self._begin(
                    data.get("sessionId"), context.get("gitRoot") or context.get("cwd"), context.get("branch")
                )
            case ("session.resume", {"context": {"cwd": folder}}) | (
                "session.context_changed",
                {"cwd": folder},
            ):
                self.move_to(folder)
            case ("user.message" | "assistant.message") as kind, given:
                data = as_object(given)
                by_a_subagent = line.get("agentId") or data.get("parentToolCallId")
                if not by_a_subagent and data.get("source") in (None, "user"):
                    text = "\n\n".join(_texts(data.get("content")))
                    return Said(kind.partition(".")[0], text, line.get("id"), line.get("timestamp"))
        return None


class Cursor(Transcript):
    """Its lines have no id, time or folder, so only capture can file them well."""

    app = "cursor"
    calls = tools.CursorCalls

    _QUERY = re.compile("</?user_query>")
    _modified_ms = 0

    @staticmethod
    def recognises(line: Json) -> bool:
        return "type" not in line and "role" in line and "content" in as_object(line.get("message"))

    def read(self, line: Json) -> Said | None:
        if not self.recognises(line) or line["role"] not in (USER, ASSISTANT):
            return None
        text = "\n\n".join(_texts(line["message"]["content"]))
        if line["role"] == USER and len(parts := self._QUERY.split(text)) > 2:
            text = parts[-2]
        self._modified_ms = self._modified_ms or self.path.stat().st_mtime_ns // 1_000_000
        return Said(line["role"], text, BY_LINE, self._modified_ms)


BY_LINE = object()  # in place of an id: only its line tells the message from an equal one
FORMATS: tuple[type[Transcript], ...] = (Gemini, Codex, Copilot, ClaudeCode, Cursor)


def _texts(content: Any) -> list[str]:
    """Of a message's parts, those that are words: no tool calls, results, thoughts or images."""
    if isinstance(content, str):
        return [content]
    if not isinstance(content, list):
        raise Refused("the message has no content")
    return [
        part["text"]
        for part in map(as_object, content)
        if isinstance(part.get("text"), str)
        and part.get("type") in (None, "text", "Text")
        and not part.get("thought")
    ]
