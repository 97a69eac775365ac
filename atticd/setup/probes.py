"""Runs a registered command the way an app would: with a bare environment, outside any project."""

import json
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from atticd import __version__
from atticd.apps.catalog import Json
from atticd.engine.base.errors import Refused
from atticd.setup import limits


def run_hook(command: list[str]) -> Any:
    """Returns what it printed. The event names no chat, so nothing is captured or remembered."""
    with _running(command) as (requests, replies):
        with requests:
            requests.write(json.dumps({"cwd": "/", "source": "startup"}))
        return json.loads(replies.read())


def shake_hands(command: list[str]) -> int:
    """Opens an MCP session, calls a tool that reads the store, and returns the number of tools."""
    with _running(command) as (requests, replies):

        def send(message: Json) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=requests, flush=True)

        def ask(method: str, **parameters: object) -> Any:
            send({"id": method, "method": method, "params": parameters})
            while (reply := json.loads(replies.readline())).get("id") != method:
                pass
            if "error" in reply or reply["result"].get("isError"):
                raise Refused(
                    f"{method} failed: {reply.get('error') or reply['result']['content'][0]['text']}"
                )
            return reply["result"]

        doctor = {"name": "atticd doctor", "version": __version__}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=doctor)
        send({"method": "notifications/initialized"})
        tools = ask("tools/list")["tools"]
        ask("tools/call", name="fact_list", arguments={})
        return len(tools)


@contextmanager
def _running(command: list[str]) -> Iterator[tuple[IO[str], IO[str]]]:
    """Its stdin and stdout. Whatever goes wrong becomes a `Refused` with the best reason to be had."""
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
                cwd="/",
                env={"HOME": str(Path.home()), "PATH": "/usr/bin:/bin"},
                text=True,
                start_new_session=True,
            )
        except OSError as error:
            raise Refused(f"cannot run {command[0]}: {error.strerror}") from None
        assert process.stdin and process.stdout

        def end() -> None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)

        watchdog = threading.Timer(limits.DOCTOR_PROBE_SECONDS_MAX, end)
        watchdog.start()
        try:
            yield process.stdin, process.stdout
        except (OSError, ValueError, LookupError, AttributeError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            complaints.seek(0)
            reason = complaints.read().strip().rpartition("\n")[2] or "it gave no valid reply"
            timed_out = process.returncode == -signal.SIGKILL
            raise Refused(
                f"no reply in {limits.DOCTOR_PROBE_SECONDS_MAX} s" if timed_out else reason
            ) from None
        finally:
            watchdog.cancel()
            end()
            with suppress(BrokenPipeError), process:
                pass
