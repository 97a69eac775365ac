"""`atticd hook start|capture --app A [--dir D]`, which coding apps run.

A chat waits for it, so it loads little. It always exits 0, because some apps take a failure as a veto.
"""

import getopt
import json
import os
import select
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from atticd.apps import running_chat
from atticd.apps.catalog import APPS, App, Json
from atticd.apps.guidance import NOT_LOADED_ADVICE
from atticd.apps.hook_log import Overdue, log_failure, logging_failure, open_private
from atticd.engine.base import home, locks
from atticd.engine.base.sizes import MIB
from atticd.hooks import limits

_RECENT = "hook.recent"
_CAPTURING = "capture.lock"
_USAGE = f"""\
Usage: atticd hook start|capture --app APP [--dir FOLDER]

Coding apps run this, with the event as JSON on stdin; `atticd setup` registers it.
APP is one of {", ".join(name for name, app in APPS.items() if app.hooks)}."""


def main(argv: list[str]) -> int:
    try:
        pairs, verbs = getopt.gnu_getopt(argv, "h", ["app=", "dir=", "help"])
    except getopt.GetoptError as error:
        return _usage(str(error))
    options = dict(pairs)
    if "-h" in options or "--help" in options:
        print(_USAGE)
        return 0
    if verbs not in (["start"], ["capture"]):
        return _usage("say start or capture")
    app = APPS.get(options.get("--app", ""))
    if not (app and app.hooks):
        return _usage("--app must name an app that has hooks")

    folder = home.store_folder(options.get("--dir"))
    payload = _read_payload()
    if "cursor_version" in payload:  # Cursor also runs the hooks of Claude Code
        app = APPS["cursor"]
    reply = _start(app, payload, folder) if verbs == ["start"] else _capture(app, payload, folder)
    with suppress(OSError), open(1, "w", closefd=False) as output:
        output.write(json.dumps(reply) + "\n")
    return 0


def chat_id(payload: Json) -> str | None:
    return _first_text(payload, "session_id", "sessionId", "conversation_id", "taskId")


def chat_folder(payload: Json) -> str:
    """The chat's folder. Apps run hooks from various places, so the event's own folder counts first."""
    return _first_text(payload, "cwd", "workspace_roots", "workspaceRoots") or os.getcwd()


def _start(app: App, payload: Json, folder: Path) -> Json:
    assert app.hooks
    try:
        with _time_limit(limits.HOOK_SECONDS_MAX):
            if app.one_chat_at_a_time and (chat := chat_id(payload)):
                running_chat.announce(folder, app.name, chat)
            from atticd.agent.chat import start_block
            from atticd.client import Client

            with Client(
                folder, timeout=limits.HOOK_SILENCE_SECONDS_MAX, start_timeout=limits.HOOK_START_SECONDS_MAX
            ) as client:
                if payload.get("source") == "compact":
                    client.execute("PING")  # a frozen server holds the capture up too
                    _wait_for_captures(folder)
                text = start_block(
                    client, chat_folder(payload), session=chat_id(payload), app=_asking_app(app, payload)
                )
            # A plugin's text replaces what it gave before, so it is never a repeat.
            if app.hooks.layout != "plugin" and _is_repeat(payload, text, folder):
                return {}
    except (Exception, Overdue) as error:
        log_failure(folder, f"start --app {app.name}", error)
        text = NOT_LOADED_ADVICE
    return app.hooks.reply(text)


def _asking_app(app: App, payload: Json) -> str:
    """Tells VS Code, which alone names the event, from Copilot: they share hooks but not rules files."""
    return "vscode" if app.name == "copilot" and "hook_event_name" in payload else app.name


def _capture(app: App, payload: Json, folder: Path) -> Json:
    """Stores the chat. It returns at once, and leaves the work to a process that outlives the app."""
    transcript = _first_text(payload, "transcript_path", "transcriptPath")
    if not (transcript or chat_id(payload)):
        return {}
    with logging_failure(folder, f"capture --app {app.name}"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_private(folder / _CAPTURING) as lock:
            locks.try_take(lock, limits.CAPTURE_WAIT_SECONDS_MAX, shared=True)  # the child inherits it
            if os.fork() == 0:
                try:
                    _detach()
                    with (
                        logging_failure(folder, f"capture --app {app.name}"),
                        _time_limit(limits.CAPTURE_SECONDS_MAX),
                    ):
                        from atticd.transfer.chats.capture import Event, capture

                        name = (_first_text(payload, "hook_event_name") or "").lower()
                        event = Event(app.name, name, chat_id(payload), chat_folder(payload), transcript)
                        capture(folder, event, on_stored=lambda: locks.release(lock))
                finally:
                    os._exit(0)
    return {}


def _detach() -> None:
    """Leaves the app, which waits for the hook's pipes to close, and may kill its process group."""
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)


def _wait_for_captures(folder: Path) -> None:
    """Waits for captures, since one from before a compaction stores requests that the block repeats."""
    with suppress(OSError), open(folder / _CAPTURING) as lock:
        locks.try_take(lock, limits.CAPTURE_WAIT_SECONDS_MAX)


def _read_payload() -> Json:
    """The event, or nothing. An app may leave stdin open, so this stops at a whole object or a silence."""
    received = bytearray()
    with suppress(OSError, RecursionError):
        while not os.isatty(0) and select.select([0], [], [], limits.HOOK_INPUT_SECONDS_MAX)[0]:
            piece = os.read(0, MIB)
            received += piece
            if not piece or len(received) > limits.HOOK_INPUT_BYTES_MAX:
                break
            if piece.rstrip().endswith(b"}"):
                with suppress(ValueError):
                    return dict(json.loads(received.decode("utf-8-sig", "replace")))
    return {}


def _first_text(payload: Json, *names: str) -> str | None:
    for name in names:
        value: Any = payload.get(name)
        value = value[0] if isinstance(value, list) and value else value
        if isinstance(value, str) and value:
            return value
    return None


def _is_repeat(payload: Json, text: str, folder: Path) -> bool:
    """Whether this chat has just been given this block, as when an editor runs two apps' hooks."""
    import xxhash

    chat = chat_id(payload)
    if not chat or payload.get("source") in ("compact", "clear", "resume"):
        return False
    key = xxhash.xxh3_64_hexdigest(ascii((chat, text)).encode())
    now = time.time()
    with suppress(OSError), open_private(folder / _RECENT) as file:
        locks.try_take(file, limits.HOOK_REPEAT_SECONDS)
        file.seek(0)
        recent = {}
        with suppress(ValueError, AttributeError, TypeError):
            recent = {
                k: at for k, at in json.load(file).items() if 0 <= now - at < limits.HOOK_REPEAT_SECONDS
            }
        if key in recent:
            return True
        file.truncate(0)
        json.dump(recent | {key: now}, file)
    return False


@contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise Overdue(f"gave up after {seconds} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def _usage(problem: str) -> int:
    print(f"atticd: {problem}\n{_USAGE}", file=sys.stderr)
    return 0
