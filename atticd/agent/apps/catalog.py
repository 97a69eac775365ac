"""The apps. A path may hold `${NAME:-default}`, and `${APPS}` is where the system keeps apps' settings."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from atticd.engine import limits

SERVER = "atticd"  # its name in every app

Json = dict[str, Any]


class Servers(NamedTuple):
    """Where an app lists its MCP servers."""

    file: str
    key: str = "mcpServers"
    extras: Mapping[str, Any] = {}
    locked: bool = False  # the app rewrites the file, while it holds the folder FILE.lock
    wait_key: str | None = None  # the setting for how many milliseconds a chat waits for their tools


class Hooks(NamedTuple):
    file: str  # for scripts, their folder
    layout: Literal["grouped", "listed", "scripts"]
    start: str
    capture: tuple[str, ...]
    reply: Callable[[str], Json]  # what the start hook prints
    command_key: str = "command"
    extras: Mapping[str, Any] = {"type": "command", "timeout": limits.HOOK_APP_TIMEOUT_SECONDS}
    trust_file: str | None = None  # where the app records that the person has approved a hook


class Approval(NamedTuple):
    """How a tool is let run without asking: `value` is listed or set at `path`, or is a file of our own."""

    file: str
    how: Literal["listed", "set", "file"]
    path: tuple[str, ...]
    value: str


class App(NamedTuple):
    name: str
    title: str
    program: str | None  # it is installed if this is on PATH,
    sign: str  # or this exists
    servers: Servers
    hooks: Hooks | None = None
    approval: Approval | None = None
    next_step: str = ""
    # How the MCP adapter learns the chat's id: a field of each call's `_meta`, word from the start hook
    # (if the app's process has one chat at a time), or a variable in its environment.
    chat_field: str | None = None
    one_chat_at_a_time: bool = False
    chat_variable: str | None = None


def _session_start(text: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}


CLAUDE = "${CLAUDE_CONFIG_DIR:-~/.claude}"
CODEX = "${CODEX_HOME:-~/.codex}"
GEMINI = "${GEMINI_CLI_HOME:-~}/.gemini"
COPILOT = "${COPILOT_HOME:-~/.copilot}"
_CLINE = "${CLINE_DIR:-~/.cline}"
_CLINE_SERVERS = f"{_CLINE}/data/settings/cline_mcp_settings.json"

# VS Code reads Copilot's hooks too, and each takes its text from a different place in the reply.
_COPILOT_HOOKS = Hooks(
    f"{COPILOT}/hooks/atticd.json",
    "listed",
    "sessionStart",
    ("preCompact", "agentStop", "sessionEnd"),
    lambda text: {"additionalContext": text, **_session_start(text)},
    command_key="bash",
    extras={"type": "command", "timeoutSec": limits.HOOK_APP_TIMEOUT_SECONDS},
)

_ALL = (
    App(
        "claude-code",
        "Claude Code",
        "claude",
        CLAUDE,
        Servers(
            "${CLAUDE_CONFIG_DIR:-~}/.claude.json", extras={"type": "stdio", "alwaysLoad": True}, locked=True
        ),
        Hooks(
            f"{CLAUDE}/settings.json",
            "grouped",
            "SessionStart",
            ("PreCompact", "Stop", "SessionEnd"),
            _session_start,
        ),
        Approval(f"{CLAUDE}/settings.json", "listed", ("permissions", "allow"), "mcp__atticd__{tool}"),
        one_chat_at_a_time=True,
        chat_variable="CLAUDE_CODE_SESSION_ID",
    ),
    App(
        "codex",
        "Codex",
        "codex",
        CODEX,
        Servers(f"{CODEX}/config.toml", "mcp_servers", wait_key="mcp_optional_startup_grace_ms"),
        Hooks(
            f"{CODEX}/hooks.json",
            "grouped",
            "SessionStart",
            ("PreCompact", "Stop", "SessionEnd"),
            _session_start,
            trust_file=f"{CODEX}/config.toml",
        ),
        Approval(
            f"{CODEX}/config.toml",
            "set",
            ("mcp_servers", SERVER, "tools", "{tool}", "approval_mode"),
            "approve",
        ),
        next_step="Start `codex` once and trust the new hooks when it asks. Until then it skips them.",
        chat_field="threadId",
    ),
    App(
        "gemini",
        "Gemini CLI",
        "gemini",
        f"{GEMINI}/settings.json",
        Servers(f"{GEMINI}/settings.json"),
        Hooks(
            f"{GEMINI}/settings.json",
            "grouped",
            "SessionStart",
            ("PreCompress", "AfterAgent", "SessionEnd"),
            _session_start,
            extras={"type": "command", "timeout": limits.HOOK_APP_TIMEOUT_SECONDS * 1000},
        ),
        Approval(
            f"{GEMINI}/policies/atticd.toml",
            "file",
            (),
            '[[rule]]\nmcpName = "atticd"\ntoolName = "{tool}"\ndecision = "allow"\npriority = 100\n',
        ),
        next_step="It uses memory only in folders that you have trusted.",
        one_chat_at_a_time=True,
    ),
    App(
        "copilot",
        "Copilot CLI",
        "copilot",
        f"{COPILOT}/config.json",
        Servers(f"{COPILOT}/mcp-config.json", extras={"type": "local", "tools": ["*"]}),
        _COPILOT_HOOKS,
        one_chat_at_a_time=True,
        chat_variable="COPILOT_AGENT_SESSION_ID",
    ),
    App(
        "vscode",
        "VS Code",
        "code",
        "${APPS}/Code/User",
        Servers("${APPS}/Code/User/mcp.json", "servers", {"type": "stdio"}),
        _COPILOT_HOOKS,
    ),
    App(
        "cursor",
        "Cursor",
        "cursor",
        "~/.cursor",
        Servers("~/.cursor/mcp.json"),
        Hooks(
            "~/.cursor/hooks.json",
            "listed",
            "sessionStart",
            ("stop", "sessionEnd"),
            lambda text: {"additional_context": text},
            extras={"timeout": limits.HOOK_APP_TIMEOUT_SECONDS},
        ),
    ),
    App(
        "cline",
        "Cline",
        "cline",
        _CLINE,
        Servers(_CLINE_SERVERS),
        Hooks(
            "~/Documents/Cline/Hooks",
            "scripts",
            "TaskStart",
            (),  # its hooks are given no transcript
            lambda text: {"cancel": False, "contextModification": text},
        ),
        Approval(_CLINE_SERVERS, "listed", ("mcpServers", SERVER, "autoApprove"), "{tool}"),
    ),
    App(
        "claude-desktop",
        "Claude Desktop",
        None,
        "${APPS}/Claude",
        Servers("${APPS}/Claude/claude_desktop_config.json"),
        next_step="Restart it. It has no hooks, so its agent loads memory by calling session_start.",
    ),
)
APPS = {app.name: app for app in _ALL}


def hook_owner(app: App) -> App:
    """The app in whose name the hooks run. It differs only where two apps share theirs."""
    return next(other for other in _ALL if other.hooks is app.hooks)


def expand(path: str) -> Path:
    system = "~/Library/Application Support" if sys.platform == "darwin" else "${XDG_CONFIG_HOME:-~/.config}"
    path = path.replace("${APPS}", system)
    path = re.sub(r"\$\{(\w+):-(.*?)\}", lambda found: os.environ.get(found[1]) or found[2], path)
    return Path(path).expanduser().absolute()
