"""What `atticd doctor` checks. To add one, write a generator of results and list it in `CHECKS`."""

import re
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from atticd.agent import hook
from atticd.agent.apps import location, probes
from atticd.agent.apps.catalog import APPS, expand
from atticd.agent.apps.connect import Connection, open_document
from atticd.agent.apps.document import Document
from atticd.agent.apps.entries import Entry, Hook, Server
from atticd.agent.apps.launcher import default_store, find_launcher
from atticd.client import Client
from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.search.settings import missing_runtime


class Result(NamedTuple):
    status: Literal["ok", "warn", "fail"]
    subject: str
    message: str
    fix: str | None = None


Results = Iterator[Result]
_MOVE = "Run `atticd stop`, move the folder to a local disk, then run `atticd setup --dir NEW`."
_GET_RUNTIME = (
    "To search by meaning too, install atticd again with Python 3.13 (`uv tool install --python 3.13 .`), "
    "then run `atticd stop`. A Mac needs macOS 13 or newer."
)
_DAY_SECONDS = 24 * 60 * 60


def check_server(store: Path) -> Results:
    try:
        with Client(store, timeout=limits.DOCTOR_SILENCE_SECONDS_MAX) as client:
            info = client.info()
    except (Refused, OSError) as error:
        yield Result("fail", "server", str(error), "Deal with that cause, then run `atticd doctor` again.")
        return
    yield Result("ok", "server", f"atticd {info['atticd_version']} answers (process {info['process_id']})")
    if info["model"] == "off":
        yield Result("ok", "search", "finds by words only, as ATTICD_MODEL=off asks")
    elif reason := missing_runtime():
        yield Result("warn", "search", f"finds by words only: {reason}", _GET_RUNTIME)
    elif info["model_error"]:
        fix = (
            "Allow one download, or set ATTICD_MODEL to a folder that holds the model and run `atticd setup`; "
            "then `atticd stop`."
        )
        yield Result("warn", "search", f"finds by words only: {info['model_error']}", fix)
    elif info["model"] != "ready":
        state = "is being downloaded" if info["model"] == "downloading" else "is loaded after the first save"
        yield Result("ok", "search", f"finds by words for now; the model {state}")
    else:
        yield Result("ok", "search", f"the model is {info['model']}; {info['embed_pending']} to embed")
    if info["index_error"]:
        yield Result(
            "warn", "search", f"is slower than it could be: {info['index_error']}", "Deal with that cause."
        )


def check_store(store: Path) -> Results:
    problems = []
    if kind := location.network_file_system(store, location.list_mounts()):
        problems.append(
            (f"is on a network file system ({kind}), where a synced write can still be lost", _MOVE)
        )
    if service := location.sync_service(store):
        problems.append((f"is in a cloud-synced folder ({service}), whose client can damage it", _MOVE))
    if store.is_dir() and store.stat().st_mode & 0o077:
        problems.append(("is open to other users", f"Run `chmod 700 {shlex.quote(str(store))}`."))
    if store.is_dir() and (free := shutil.disk_usage(store).free) < limits.DOCTOR_FREE_BYTES_MIN:
        problems.append((f"has only {free // limits.MIB} MiB of room left", "Free some space on that disk."))
    for problem, fix in problems:
        yield Result("warn", "store", f"{store} {problem}", fix)
    if store.is_dir() and not problems:
        yield Result("ok", "store", f"{store} is private, and on a local disk")


def check_hook_log(store: Path) -> Results:
    log = store / hook.LOG
    with suppress(OSError, IndexError):
        if time.time() - log.stat().st_mtime < _DAY_SECONDS:
            last = log.read_text(errors="replace").splitlines()[-1]
            yield Result(
                "warn",
                "hooks",
                f"one failed in the last day: {last}",
                f"See {log}; delete it once dealt with.",
            )


def check_apps(store: Path) -> Results:
    launcher = find_launcher(store)
    connections = [Connection(app, launcher) for app in APPS.values()]
    present = [each for each in connections if each.is_installed() or each.is_connected()]
    if not present:
        yield Result("warn", "apps", "no coding app was found", "Install one, then run `atticd setup`.")
    with ThreadPoolExecutor(2) as pool:
        for results in pool.map(lambda connection: list(_check_app(connection)), present):
            yield from results


CHECKS: list[Callable[[Path], Results]] = [check_server, check_store, check_hook_log, check_apps]


def _check_app(connection: Connection) -> Results:
    app = connection.app
    by_name = connection.launcher._replace(program=("atticd",))
    setup = f"`{shlex.join(by_name.command('setup', app=app.name))}`"
    try:
        documents = {entry.file: open_document(entry.file) for entry in connection.entries}
    except (Refused, OSError) as error:
        yield Result("fail", app.name, str(error), f"Correct the file, then run {setup}.")
        return
    if not connection.is_connected():
        yield Result("warn", app.name, "is installed but not connected", f"Run {setup}.")
        return
    tried = []
    for entry in connection.entries:
        document = documents[entry.file]
        command = entry.command(document)
        if entry.feature == "start" and not command:
            yield Result("warn", app.name, f"{entry.file} has no start hook of ours", f"Run {setup}.")
        if not command or entry.feature == "approval":
            continue
        yield from _check_switches(connection, entry, document)
        if command not in tried:
            tried.append(command)
            try:
                yield Result("ok", app.name, _probe(connection, entry, command))
            except Refused as error:
                what = "MCP server" if entry.feature == "server" else f"{entry.feature} hook"
                yield Result(
                    "fail", app.name, f"the {what} fails: {error}", f"Run {setup} to register it anew."
                )
    if (used := _store_in(tried[0])) != connection.launcher.store:
        yield Result("warn", app.name, f"uses another store, {used}", f"To use this one, run {setup}.")


def _probe(connection: Connection, entry: Entry, command: list[str]) -> str:
    if isinstance(entry, Server):
        return f"the MCP server offers {probes.shake_hands(command)} tools and reads the store"
    reply = probes.run_hook(command)
    if entry.feature == "start":
        assert connection.app.hooks
        if hook.NOT_LOADED in str(reply):
            raise Refused(f"it could not load memory; see {hook.LOG} in the store")
        if not isinstance(reply, dict) or reply.keys() != connection.app.hooks.reply("").keys():
            raise Refused("its reply is not in this app's shape")
    return "the start hook delivers the block" if entry.feature == "start" else "the capture hook runs"


def _check_switches(connection: Connection, entry: Entry, document: Document) -> Results:
    """Settings with which an app skips what is registered."""
    name = connection.app.name
    if isinstance(entry, Server):
        if document.get((*entry.keys, "disabled")) or document.get((*entry.keys, "enabled")) is False:
            yield Result("warn", name, "the MCP server is turned off", f"Turn it on in {entry.file}.")
    elif isinstance(entry, Hook):
        is_off = document.get(("disableAllHooks",)) or document.get(("hooksConfig", "enabled")) is False
        if is_off and entry.feature == "start":
            yield Result("warn", name, "all hooks are turned off", f"Turn them on in {entry.file}.")
        if entry.hooks.trust_file and not _is_trusted(
            entry, document, open_document(expand(entry.hooks.trust_file))
        ):
            yield Result("warn", name, f"the {entry.event} hook is not trusted yet", connection.app.next_step)


def _is_trusted(entry: Hook, document: Document, settings: Document) -> bool:
    *_, group, _, position = entry.places(document)[0]
    event = re.sub(r"\B(?=[A-Z])", "_", entry.event).lower()
    return any(
        settings.get(("hooks", "state", f"{file}:{event}:{group}:{position}", "trusted_hash"))
        for file in (entry.file, entry.file.resolve())
    )


def _store_in(command: list[str]) -> Path:
    return Path(command[command.index("--dir") + 1]) if "--dir" in command[:-1] else default_store()
