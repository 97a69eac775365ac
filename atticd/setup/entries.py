"""What setup puts into an app's files. Each entry can find, add and remove itself, whatever else is there."""

import json
import re
import shlex
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any, Literal

from atticd.agent.app_folders import expand
from atticd.apps.catalog import SERVER, App, Approval, Hooks, hook_owner
from atticd.apps.dialects import START
from atticd.apps.guidance import INSTRUCTIONS, NOT_LOADED_ADVICE
from atticd.engine.base.errors import Refused
from atticd.engine.base.jsonc import Keys
from atticd.setup import limits
from atticd.setup.document import Document
from atticd.setup.launcher import Launcher

Feature = Literal["server", "wait", "start", "guidance", "recall", "capture", "approval", "retired"]
ALWAYS: tuple[Feature, ...] = ("server", "wait", "start", "guidance")  # a connected app has these

# They read or save notes, in this project and `user`. Any other tool is for the person to approve each time.
APPROVED_TOOLS = (
    "session_start",
    "session_end",
    "memory_save",
    "memory_search",
    "memory_recent",
    "memory_get",
    "memory_update",
    "fact_get",
    "fact_list",
    "repo_scan",
)
# If atticd is gone, a hook's exit code would make Copilot refuse every tool. The line stays one simple
# command, which any shell can run, and to which Cursor can append the event as a here-document.
_NEVER_FAILING = ("/bin/sh", "-c", '"$@" || true', "sh")
NO_RECALL = "--no-recall"  # on the start hook, it tells the person's choice from a setup that predates recall
_SHEBANG = "#!/bin/sh\n"
_SIGNATURE = "Written by `atticd setup`; `atticd disconnect` removes this file."


@dataclass
class Entry(ABC):
    feature: Feature
    file: Path

    def is_in(self, document: Document) -> bool:
        return self.command(document) is not None

    @abstractmethod
    def add(self, document: Document) -> None:
        """Adds it, or brings it up to date."""

    @abstractmethod
    def remove(self, document: Document, original: Document) -> None:
        """Takes it out. What the file had before setup, its `original`, is the person's, and stays."""

    def is_current(self, document: Document) -> bool:
        """Whether setup would leave it as it is."""
        draft = Document(self.file, document.text)
        self.add(draft)
        return draft.text == document.text

    def command(self, document: Document) -> list[str] | None:
        """What the app runs for this entry, as the file has it now."""
        return None


@dataclass
class Server(Entry):
    keys: Keys
    words: list[str]
    extras: dict[str, Any]

    def command(self, document: Document) -> list[str] | None:
        arguments = document.get((*self.keys, "args"))
        words = [document.get((*self.keys, "command")), *(arguments if isinstance(arguments, list) else ())]
        return [str(word) for word in words] if re.search(r"atticd.*\bmcp\b", str(words)) else None

    def add(self, document: Document) -> None:
        fields = {"command": self.words[0], "args": self.words[1:]}
        existing = document.get(self.keys)
        if existing is None:
            return document.put(self.keys, fields | self.extras)
        if not self.is_in(document):
            raise Refused(
                f"{self.file} has a server named {SERVER} that does not run `atticd mcp`; rename it"
            )
        for key, value in (self.extras | existing | fields).items():
            document.put((*self.keys, key), value)

    def remove(self, document: Document, original: Document) -> None:
        if self.is_in(document):
            document.drop(self.keys, original)


@dataclass
class Hook(Entry):
    hooks: Hooks
    event: str
    verb: str
    line: str
    matcher: str | None

    def places(self, document: Document) -> list[Keys]:
        lists: list[Keys] = [("hooks", self.event)]
        if self.hooks.layout == "grouped":
            lists = [(*group, "hooks") for group in _elements(document, lists[0])]
        ours = re.compile(rf"\batticd['\"]? hook {self.verb}\b")
        return [
            place
            for keys in lists
            for place in _elements(document, keys)
            if ours.search(str(document.get((*place, self.hooks.command_key))))
        ]

    def command(self, document: Document) -> list[str] | None:
        lines = [document.get((*place, self.hooks.command_key)) for place in self.places(document)]
        return ["/bin/sh", "-c", str(lines[0])] if lines else None

    def is_too_patient(self, timeout: object) -> bool:
        """Whether the app would lower this timeout, with a warning at each start."""
        limit = self.hooks.timeouts_max.get(self.event)
        return limit is not None and isinstance(timeout, int | float) and timeout > limit

    def add(self, document: Document) -> None:
        # Changed in place or appended, never moved: Codex ties its approval of a hook to the position.
        if places := self.places(document):
            if self.is_too_patient(document.get((*places[0], "timeout"))):
                document.put((*places[0], "timeout"), self.hooks.timeouts_max[self.event])
            self._renew_matcher(document, places[0])
            return document.put((*places[0], self.hooks.command_key), self.line)
        hook = {self.hooks.command_key: self.line, **self.hooks.extras}
        if self.is_too_patient(hook.get("timeout")):
            hook["timeout"] = self.hooks.timeouts_max[self.event]
        if self.hooks.layout == "listed" and document.get(("version",)) is None:
            document.put(("version",), 1)
        item = {"hooks": [hook]} if self.hooks.layout == "grouped" else hook
        document.append(("hooks", self.event), {"matcher": self.matcher, **item} if self.matcher else item)

    def _renew_matcher(self, document: Document, place: Keys) -> None:
        """A group's matcher also governs the person's own hooks in that group, so then it stays."""
        if self.matcher and self.hooks.layout == "listed":
            document.put((*place, "matcher"), self.matcher)
        elif self.matcher and len(document.get(place[:-1])) == 1:
            document.put((*place[:-2], "matcher"), self.matcher)

    def remove(self, document: Document, original: Document) -> None:
        for place in reversed(self.places(document)):
            is_whole_group = self.hooks.layout == "grouped" and len(document.get(place[:-1])) == 1
            document.drop(place[:-2] if is_whole_group else place, original)
            if document.data == {"version": 1} and original.get(("version",)) is None:
                document.drop(("version",), original)


@dataclass
class Listed(Entry):
    keys: Keys
    value: str

    def is_in(self, document: Document) -> bool:
        return any(document.get(place) == self.value for place in _elements(document, self.keys))

    def add(self, document: Document) -> None:
        if not self.is_in(document):
            document.append(self.keys, self.value)

    def remove(self, document: Document, original: Document) -> None:
        if self.is_in(document) and not self.is_in(original):
            document.drop((*self.keys, document.get(self.keys).index(self.value)), original)


@dataclass
class Setting(Entry):
    keys: Keys
    value: str | int

    def is_in(self, document: Document) -> bool:
        return bool(document.get(self.keys) == self.value)

    def add(self, document: Document) -> None:
        if document.get(self.keys) is None:  # a choice that the person has made stands
            document.put(self.keys, self.value)

    def remove(self, document: Document, original: Document) -> None:
        if self.is_in(document) and not self.is_in(original):
            document.drop(self.keys, original)


@dataclass
class OwnFile(Entry):
    """A whole file. If the person has one of that name, it is left as it is."""

    text: str

    def command(self, document: Document) -> list[str] | None:
        return [str(self.file)] if self.is_in(document) else None

    def is_in(self, document: Document) -> bool:
        return _SIGNATURE in document.text

    def add(self, document: Document) -> None:
        if not document.text or self.is_in(document):
            document.replace(self.text)

    def remove(self, document: Document, original: Document) -> None:
        if self.is_in(document):
            document.replace("")


class Plugin(OwnFile):
    """A module that the app loads, and that runs the hooks."""

    def command(self, document: Document) -> list[str] | None:
        found = self.is_in(document) and re.search(r"^const COMMAND = (.*);\r?$", document.text, re.MULTILINE)
        with suppress(ValueError, TypeError):
            return [str(word) for word in json.loads(found[1])] if found else None
        return None


class RetiredScript(OwnFile):
    """A hook that an earlier setup wrote. Lines that the person has added to it stay."""

    def remove(self, document: Document, original: Document) -> None:
        if self.is_in(document):
            lines = document.text.splitlines(keepends=True)[1:]
            additions = [line for line in lines if not re.search(r"atticd['\"]? (hook|setup)\b", line)]
            document.replace("".join([_SHEBANG, *additions]) if additions else "")


def entries(app: App, launcher: Launcher, recall: bool) -> list[Entry]:
    """All that setup may add for the app. The start hook is told whether `recall` is wanted."""
    servers = app.servers
    words = launcher.command("mcp", app=app.name)
    found: list[Entry] = [
        Server("server", expand(servers.file), (servers.key, SERVER), words, dict(servers.extras))
    ]
    if servers.wait_key:  # by default Codex gives up after a second, and the first turn has no tools
        wait_ms = limits.MCP_START_SECONDS_MAX * 1000
        found.append(Setting("wait", expand(servers.file), (servers.wait_key,), wait_ms))
    found += [RetiredScript("retired", expand(script), "") for script in app.retired_scripts]
    if app.guidance_file:
        found.append(_guidance(expand(app.guidance_file)))
    if app.hooks and app.hooks.layout == "plugin":
        found.append(_plugin(app.hooks, launcher, app, recall))
    elif app.hooks:
        found += _hooks(app.hooks, launcher, app, recall)
    if app.approval:
        found += _approvals(app.approval)
    return found


def _hook_command(verb: str, launcher: Launcher, app: App, recall: bool) -> list[str]:
    words = launcher.command("hook", verb, app=hook_owner(app).name)
    return [*words, "--recall" if recall else NO_RECALL] if verb == START else words


def _hooks(hooks: Hooks, launcher: Launcher, app: App, recall: bool) -> list[Entry]:
    def hook(feature: Feature, event: str, verb: str) -> Entry:
        line = shlex.join([*_NEVER_FAILING, *_hook_command(verb, launcher, app, recall)])
        return Hook(feature, expand(hooks.file), hooks, event, verb, line, hooks.dialect.matcher(verb))

    moments = hooks.dialect.events.items()
    return [
        *(hook("start" if moment == START else "recall", event, moment) for moment, event in moments),
        *(hook("capture", event, "capture") for event in hooks.capture),
    ]


def _plugin(hooks: Hooks, launcher: Launcher, app: App, recall: bool) -> Entry:
    template = Template((resources.files(__package__) / f"templates/{app.name}_plugin.js").read_text("utf-8"))
    moments = hooks.dialect.events if recall else ()
    values = {
        "command": _hook_command(START, launcher, app, recall),
        "recall_commands": {moment: _hook_command(moment, launcher, app, recall) for moment in moments},
        "watched_tools": {moment: (hooks.dialect.matcher(moment) or "").split("|") for moment in moments},
        "servers_file": str(expand(app.servers.file)),
        "tool_prefix": f"{SERVER}__",
        "folder_argument": app.folder_argument,
        "not_loaded": NOT_LOADED_ADVICE,
    }
    literals = {name: json.dumps(value) for name, value in values.items()}
    return Plugin("start", expand(hooks.file), template.substitute(literals, signature=_SIGNATURE))


def _guidance(file: Path) -> Entry:
    """The MCP server's instructions. Every project's chats see this file, so it holds nothing from memory."""
    for_all_files = '---\napplyTo: "**"\n---\n' if file.name.endswith(".instructions.md") else ""
    return OwnFile("guidance", file, f"{for_all_files}<!-- {_SIGNATURE} -->\n{INSTRUCTIONS}\n")


def _approvals(approval: Approval) -> list[Entry]:
    file = expand(approval.file)
    if approval.how == "file":
        rules = (approval.value.format(tool=tool) for tool in APPROVED_TOOLS)
        return [OwnFile("approval", file, "\n".join((f"# {_SIGNATURE}\n", *rules)))]
    kind = Listed if approval.how == "listed" else Setting
    paths = {tool: tuple(key.format(tool=tool) for key in approval.path) for tool in APPROVED_TOOLS}
    return [kind("approval", file, path, approval.value.format(tool=tool)) for tool, path in paths.items()]


def _elements(document: Document, keys: Keys) -> list[Keys]:
    items = document.get(keys)
    return [(*keys, index) for index in range(len(items))] if isinstance(items, list) else []
