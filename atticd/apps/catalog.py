"""One declaration for each coding app: its files, hooks and approvals. `app_folders.expand` reads the paths."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from atticd.agent.app_folders import CLAUDE, CODEX, COPILOT, GEMINI
from atticd.apps import limits
from atticd.apps.dialects import DIALECTS, DURING_A_CHAT, Dialect

SERVER = "atticd"  # its name in every app
PROJECT = "{project}"


class Servers(NamedTuple):
    """Where an app lists its MCP servers."""

    file: str
    key: str = "mcpServers"
    extras: Mapping[str, Any] = {}
    locked: bool = False  # the app rewrites the file, while it holds the folder FILE.lock
    wait_key: str | None = None  # the setting for how many milliseconds a chat waits for their tools


class Hooks(NamedTuple):
    file: str
    layout: Literal["grouped", "listed", "plugin"]
    dialect: Dialect
    capture: tuple[str, ...]  # the events
    command_key: str = "command"
    extras: Mapping[str, Any] = {"type": "command", "timeout": limits.HOOK_APP_TIMEOUT_SECONDS}
    trust_file: str | None = None  # where the app records that the person has approved a hook
    timeouts_max: Mapping[str, int] = {}  # by event, where the app warns of a longer one


class Approval(NamedTuple):
    """How a tool is let run without asking: `value` is listed or set at `path`, or is a file of our own."""

    file: str
    how: Literal["listed", "set", "file"]
    path: tuple[str, ...]
    value: str


class Switch(NamedTuple):
    """A setting with which an app skips something that setup has registered."""

    of: Literal["server", "hooks", "start", "recall", "capture", "plugin"]
    file: str
    path: tuple[str, ...]  # in which PROJECT stands for the project's folder
    is_off: Callable[[Any], bool]  # given the value there
    project_files: tuple[str, ...] = ()  # that may have it too; a later flag overrides, and lists add up


class App(NamedTuple):
    name: str
    title: str
    program: str | None  # it is installed if this is on PATH,
    sign: str  # or this exists
    servers: Servers
    hooks: Hooks | None = None
    approval: Approval | None = None
    next_step: str = ""
    switches: tuple[Switch, ...] = ()
    guidance_file: str | None = None  # which it shows the model, if it hides an MCP server's instructions
    retired_scripts: tuple[str, ...] = ()  # an earlier setup wrote these hooks, and the next one removes them
    # How the MCP adapter learns the chat's id: a field of each call's `_meta`, word from the start hook
    # (if the app's process has one chat at a time), or a variable in its environment.
    chat_field: str | None = None
    one_chat_at_a_time: bool = False
    chat_variable: str | None = None
    folder_argument: str | None = None  # which its plugin adds to each call, with the chat's folder


def _is_false(value: Any) -> bool:
    return value is False


def _lists(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and any(re.fullmatch(pattern, str(item)) for item in value)


def _lists_hook(verbs: tuple[str, ...]) -> Callable[[Any], bool]:
    return _lists(f".*atticd'? hook ({'|'.join(verbs)}).*")


def _allows_only_others(value: Any) -> bool:
    return bool(value) and not _lists(SERVER)(value)


_denies_every_tool = _lists(rf"mcp__{SERVER}(__)?\*?|(mcp__)?\*")

_VERBS: dict[Literal["start", "recall", "capture"], tuple[str, ...]] = {
    "start": ("start",),
    "recall": DURING_A_CHAT,
    "capture": ("capture",),
}
_CLAUDE_STATE = "${CLAUDE_CONFIG_DIR:-~}/.claude.json"
_CLAUDE_SETTINGS = f"{CLAUDE}/settings.json"
_CLAUDE_PROJECT = (".claude/settings.json", ".claude/settings.local.json")
_CODEX_CONFIG = f"{CODEX}/config.toml"
_GEMINI_SETTINGS = f"{GEMINI}/settings.json"
_GEMINI_PROJECT = (".gemini/settings.json",)
_GEMINI_DISABLED = ("hooksConfig", "disabled")
_CLINE = "${CLINE_DIR:-~/.cline}"
_CLINE_SERVERS = f"{_CLINE}/data/settings/cline_mcp_settings.json"
_CLINE_SETTINGS = f"{_CLINE}/data/settings/global-settings.json"

# Codex and Gemini CLI lay out their hooks as Claude Code does.
_CLAUDE_HOOKS = Hooks(
    _CLAUDE_SETTINGS, "grouped", DIALECTS["claude-code"], ("PreCompact", "Stop", "SessionEnd")
)
# VS Code reads Copilot's hooks too, and applies no matchers.
_COPILOT_HOOKS = Hooks(
    f"{COPILOT}/hooks/atticd.json",
    "listed",
    DIALECTS["copilot"],
    ("preCompact", "agentStop", "sessionEnd"),
    command_key="bash",
    extras={"type": "command", "timeoutSec": limits.HOOK_APP_TIMEOUT_SECONDS},
)

_ALL = (
    App(
        "claude-code",
        "Claude Code",
        "claude",
        CLAUDE,
        Servers(_CLAUDE_STATE, extras={"type": "stdio", "alwaysLoad": True}, locked=True),
        _CLAUDE_HOOKS,
        Approval(_CLAUDE_SETTINGS, "listed", ("permissions", "allow"), "mcp__atticd__{tool}"),
        switches=(
            Switch("hooks", _CLAUDE_SETTINGS, ("disableAllHooks",), bool, _CLAUDE_PROJECT),
            Switch("server", _CLAUDE_SETTINGS, ("permissions", "deny"), _denies_every_tool, _CLAUDE_PROJECT),
            Switch("server", _CLAUDE_STATE, ("projects", PROJECT, "disabledMcpServers"), _lists(SERVER)),
        ),
        one_chat_at_a_time=True,
        chat_variable="CLAUDE_CODE_SESSION_ID",
    ),
    App(
        "codex",
        "Codex",
        "codex",
        CODEX,
        Servers(
            _CODEX_CONFIG,
            "mcp_servers",
            {"default_tools_approval_mode": "prompt"},  # else it runs every read-only tool unasked
            wait_key="mcp_optional_startup_grace_ms",
        ),
        _CLAUDE_HOOKS._replace(
            file=f"{CODEX}/hooks.json",
            dialect=DIALECTS["codex"],
            trust_file=_CODEX_CONFIG,
            timeouts_max={"SessionEnd": 3},
        ),
        Approval(
            _CODEX_CONFIG, "set", ("mcp_servers", SERVER, "tools", "{tool}", "approval_mode"), "approve"
        ),
        switches=(Switch("hooks", _CODEX_CONFIG, ("features", "hooks"), _is_false, (".codex/config.toml",)),),
        chat_field="threadId",
    ),
    App(
        "gemini",
        "Gemini CLI",
        "gemini",
        _GEMINI_SETTINGS,
        Servers(_GEMINI_SETTINGS),
        _CLAUDE_HOOKS._replace(
            file=_GEMINI_SETTINGS,
            dialect=DIALECTS["gemini"],
            capture=("PreCompress", "AfterAgent", "SessionEnd"),
            extras={"type": "command", "timeout": limits.HOOK_APP_TIMEOUT_SECONDS * 1000},
        ),
        Approval(
            f"{GEMINI}/policies/atticd.toml",
            "file",
            (),
            '[[rule]]\nmcpName = "atticd"\ntoolName = "{tool}"\ndecision = "allow"\npriority = 100\n',
        ),
        next_step="It uses memory only in folders that you have trusted.",
        switches=(
            Switch("hooks", _GEMINI_SETTINGS, ("hooksConfig", "enabled"), _is_false, _GEMINI_PROJECT),
            *(
                Switch(of, _GEMINI_SETTINGS, _GEMINI_DISABLED, _lists_hook(verbs), _GEMINI_PROJECT)
                for of, verbs in _VERBS.items()
            ),
            Switch("server", _GEMINI_SETTINGS, ("mcp", "excluded"), _lists(SERVER), _GEMINI_PROJECT),
            Switch("server", _GEMINI_SETTINGS, ("mcp", "allowed"), _allows_only_others, _GEMINI_PROJECT),
            Switch("server", f"{GEMINI}/mcp-server-enablement.json", (SERVER, "enabled"), _is_false),
        ),
        one_chat_at_a_time=True,
    ),
    App(
        "copilot",
        "Copilot CLI",
        "copilot",
        f"{COPILOT}/config.json",
        # `tools` says which the model is offered. It approves none.
        Servers(f"{COPILOT}/mcp-config.json", extras={"type": "local", "tools": ["*"]}),
        _COPILOT_HOOKS,
        switches=(
            Switch("hooks", f"{COPILOT}/settings.json", ("disableAllHooks",), bool),
            Switch("server", f"{COPILOT}/settings.json", ("disabledMcpServers",), _lists(SERVER)),
        ),
        guidance_file=f"{COPILOT}/instructions/atticd.instructions.md",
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
            DIALECTS["cursor"],
            ("stop", "sessionEnd"),
            extras={"timeout": limits.HOOK_APP_TIMEOUT_SECONDS},
        ),
    ),
    App(
        "cline",
        "Cline",
        "cline",
        _CLINE,
        # Its hub would start the server in the folder of the hub's first chat, which may be another project.
        Servers(_CLINE_SERVERS, extras={"cwd": "/"}),
        # Cline drops what its own start hook prints, but a plugin can add to the system prompt.
        Hooks(
            f"{_CLINE}/plugins/atticd.js",
            "plugin",
            DIALECTS["cline"],
            (),  # its hooks are given no transcript
        ),
        Approval(_CLINE_SERVERS, "listed", ("mcpServers", SERVER, "autoApprove"), "{tool}"),
        next_step="Its command-line app gets the block from a plugin. In an editor, its agent is told to call "
        "session_start.",
        switches=(Switch("plugin", _CLINE_SETTINGS, ("disabledPlugins",), _lists(r".*/atticd\.js")),),
        guidance_file="~/Documents/Cline/Rules/atticd.md",
        folder_argument="chat_folder",
        retired_scripts=("~/Documents/Cline/Hooks/TaskStart",),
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
