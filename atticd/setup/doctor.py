"""What `atticd doctor` checks. To add one, write a generator of results and list it in `CHECKS`."""

import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from atticd import __version__
from atticd.agent import chat
from atticd.agent.place import locate
from atticd.apps.catalog import APPS
from atticd.apps.hook_log import LOG
from atticd.client import Client
from atticd.client.connection import is_older
from atticd.client.memory.finding import undelivered_rules
from atticd.engine.base.errors import Refused
from atticd.engine.base.quoting import TAG
from atticd.engine.base.search_settings import missing_runtime
from atticd.engine.base.sizes import MIB
from atticd.setup import limits, location, probes
from atticd.setup.connect import Connection, open_document
from atticd.setup.document import Document
from atticd.setup.entries import Entry, OwnFile, Plugin, Server
from atticd.setup.launcher import default_store, find_launcher
from atticd.setup.obstacles import obstacles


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
_RUN = {"server": "MCP server", "start": "start hook", "capture": "capture hook"}
_MISSED = {
    "start": "start hook of ours",
    "guidance": "guidance of ours, so agents are not told to use memory",
}
_DAY_SECONDS = 24 * 60 * 60


def check_server(store: Path) -> Results:
    try:
        with Client(store, timeout=limits.DOCTOR_SILENCE_SECONDS_MAX) as client:
            info = client.info()
    except (Refused, OSError) as error:
        yield Result("fail", "server", str(error), "Deal with that cause, then run `atticd doctor` again.")
        return
    if is_older(version := str(info["atticd_version"])):  # one that atticd started has been replaced by now
        problem = f"atticd {version} is running (process {info['process_id']}), and this is {__version__}"
        yield Result(
            "fail", "server", problem, "Hooks and tools fail against it. Restart it with this version."
        )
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


def check_rules(store: Path) -> Results:
    """Whether a chat in this folder gets every rule whole."""
    try:
        with Client(store, start=False, timeout=limits.DOCTOR_SILENCE_SECONDS_MAX) as client:
            place = locate(client, Path.cwd(), dry_run=True)
            shortfall = undelivered_rules(chat.preview(client, place))
    except (Refused, OSError) as error:
        yield Result("fail", "rules", f"a chat here would get none: {error}", "Deal with that cause.")
        return
    if shortfall:
        fix = "Shorten or delete some rules; `atticd context` shows which fit."
        yield Result("warn", "rules", f"in {place.space}, {shortfall}", fix)


def check_store(store: Path) -> Results:
    problems = []
    mounts = location.list_mounts()
    if kind := location.network_file_system(store, mounts):
        problems.append(
            (f"is on a network file system ({kind}), where a synced write can still be lost", _MOVE)
        )
    if service := location.sync_service(store):
        problems.append((f"is in a cloud-synced folder ({service}), whose client can damage it", _MOVE))
    if store.is_dir() and store.stat().st_mode & 0o077:
        problems.append(("is open to other users", f"Run `chmod 700 {shlex.quote(str(store))}`."))
    if store.is_dir() and (free := shutil.disk_usage(store).free) < limits.DOCTOR_FREE_BYTES_MIN:
        problems.append((f"has only {free // MIB} MiB of room left", "Free some space on that disk."))
    for problem, fix in problems:
        yield Result("warn", "store", f"{store} {problem}", fix)
    if store.is_dir() and not problems:
        yield Result("ok", "store", f"{store} is private" + (", and on a local disk" if mounts else ""))


def check_hook_log(store: Path) -> Results:
    log = store / LOG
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
    present = [each for each in connections if each.is_present()]
    if not present:
        yield Result("warn", "apps", "no coding app was found", "Install one, then run `atticd setup`.")
    with ThreadPoolExecutor(2) as pool:
        for results in pool.map(lambda connection: list(_check_app(connection)), present):
            yield from results


CHECKS: list[Callable[[Path], Results]] = [check_server, check_rules, check_store, check_hook_log, check_apps]


def _check_app(connection: Connection) -> Results:
    app = connection.app
    by_name = connection.launcher._replace(program=("atticd",))
    setup = f"`{shlex.join(by_name.command('setup', app=app.name))}`"
    try:
        documents = {entry.file: open_document(entry.file) for entry in connection.entries}
        if not connection.is_connected():
            yield Result("warn", app.name, "is installed but not connected", f"Run {setup}.")
            return
        found = list(obstacles(connection))
        server = connection.entries[0]
        store = _store_in(server.command(documents[server.file]) or [])
        if store != connection.launcher.store:
            yield Result("warn", app.name, f"uses another store, {store}", f"To use this one, run {setup}.")
        else:
            yield from _check_entries(connection, documents, setup)
    except (Refused, OSError) as error:
        yield Result("fail", app.name, str(error), f"Correct the file, then run {setup}.")
        return
    yield from (Result("warn", app.name, obstacle.problem, obstacle.fix) for obstacle in found)

    stopped = {feature for obstacle in found for feature in obstacle.features}
    tried = []
    for entry in connection.entries:
        command = entry.command(documents[entry.file])
        if entry.feature not in _RUN or not command or command in tried:
            continue
        tried.append(command)
        try:
            outcome = _probe(connection, entry, command)
        except Refused as error:
            problem = f"the {_RUN[entry.feature]} fails: {error}"
            yield Result("fail", app.name, problem, f"Run {setup} to register it anew.")
        else:
            if entry.feature not in stopped:  # that it would work is no news while the app skips it
                yield Result("ok", app.name, outcome)


def _check_entries(connection: Connection, documents: dict[Path, Document], setup: str) -> Results:
    """Entries that are missing, or that are not what setup writes today."""
    name, outdated = connection.app.name, []
    for entry in connection.entries:
        document = documents[entry.file]
        if entry.is_in(document):
            if entry.feature == "retired" or not entry.is_current(document):
                outdated.append(str(entry.file))
        elif entry.feature in _MISSED:
            is_theirs = isinstance(entry, OwnFile) and document.text
            fix = f"Rename that file, then run {setup}." if is_theirs else f"Run {setup}."
            yield Result("warn", name, f"{entry.file} has no {_MISSED[entry.feature]}", fix)
    if outdated:
        files = ", ".join(dict.fromkeys(outdated))
        yield Result(
            "warn", name, f"was set up by another version or copy of atticd: {files}", f"Run {setup}."
        )


def _probe(connection: Connection, entry: Entry, command: list[str]) -> str:
    """Says only what was seen: the command is run here, not by the app."""
    if isinstance(entry, Server):
        return f"the MCP server offers {probes.shake_hands(command)} tools and reads the store"
    reply = probes.run_hook(command)
    if entry.feature == "capture":
        return "the capture hook runs"
    assert connection.app.hooks
    if not isinstance(reply, dict) or reply.keys() != connection.app.hooks.reply("").keys():
        raise Refused("its reply is not in this app's shape")
    if f"<{TAG}>" not in str(reply):
        raise Refused(f"it could not load memory; see {LOG} in the store")
    if isinstance(entry, Plugin):
        return "the plugin's command prints the block; in an editor, the agent must call session_start for it"
    return "the start hook prints the block"


def _store_in(command: list[str]) -> Path:
    return Path(command[command.index("--dir") + 1]) if "--dir" in command[:-1] else default_store()
