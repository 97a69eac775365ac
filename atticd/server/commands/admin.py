"""The server: its state, its settings and its commands."""

from fnmatch import fnmatchcase
from typing import Any

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.protocol.values import Encoded, SetOf, status, verbatim
from atticd.server import info, syntax
from atticd.server.session import Session
from atticd.server.table import COMMANDS, KEYS, NO_KEYS, Command, command, unique

_OWN_FLAGS = ("no_queue", "needs_disk", "hidden")


@command(
    "INFO",
    -1,
    "readonly",
    "[section]...",
    "Describes the server, with Redis's field names where it has them.",
)
def info_(session: Session, args: list[bytes]) -> Encoded:
    return verbatim(info.render(session.server, {arg.lower().decode(errors="replace") for arg in args[1:]}))


@command("CONFIG GET", -3, "admin", "pattern...", "Gives the settings whose names match.")
def config_get(session: Session, args: list[bytes]) -> dict[str, str]:
    server = session.server
    settings = {
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
        "databases": limits.DATABASES,
        "maxmemory": server.store.keyspace.maxmemory,
        "maxmemory-policy": "noeviction",
        "maxclients": server.clients.count_max,
        "proto-max-bulk-len": limits.VALUE_BYTES_MAX,
        "timeout": 0,
        "bind": server.address[0],
        "port": server.address[1],
        "dir": server.settings.folder,
    }
    patterns = [
        arg[: limits.NAME_BYTES_MAX].lower().decode("latin-1") for arg in args[2 : limits.LIST_ITEMS_MAX]
    ]
    return {
        name: str(value) for name, value in settings.items() if any(fnmatchcase(name, p) for p in patterns)
    }


@command(
    "SHUTDOWN",
    -1,
    "admin no_multi",
    "[NOSAVE|SAVE]",
    "Stops the server cleanly. Every write is saved either way.",
)
def shutdown(session: Session, args: list[bytes]) -> None:
    if not {arg.upper() for arg in args[1:]} <= {b"NOSAVE", b"SAVE", b"NOW", b"FORCE"}:
        raise Refused("syntax error")
    session.closing = True  # as with Redis, the reply is the connection's end
    session.server.stop()


@command("COMMAND", -1, "", "", "Describes every command.")
def command_(session: Session, args: list[bytes]) -> list[Any]:
    return [_info(found) for found in _listed()]


@command("COMMAND COUNT", 2, "", "", "Counts the commands.")
def command_count(session: Session, args: list[bytes]) -> int:
    return len(_listed())


@command("COMMAND LIST", 2, "", "", "Names the commands.")
def command_list(session: Session, args: list[bytes]) -> list[str]:
    return [found.redis_name for top in _listed() for found in (top, *unique(top.subcommands))]


@command("COMMAND INFO", -2, "", "[name]...", "Describes commands.")
def command_info(session: Session, args: list[bytes]) -> list[Any]:
    return [found and _info(found) for found in _named(args[2:])]


@command("COMMAND DOCS", -2, "", "[name]...", "Gives commands' help, from which redis-cli makes its hints.")
def command_docs(session: Session, args: list[bytes]) -> dict[str, Any]:
    return {found.redis_name: _docs(found) for found in _named(args[2:]) if found}


def _listed() -> list[Command]:
    return [found for found in unique(COMMANDS) if "hidden" not in found.flags]


def _named(names: list[bytes]) -> list[Command | None]:
    if len(names) > limits.RECORDS_PER_REPLY_MAX:
        raise Refused(f"name at most {limits.RECORDS_PER_REPLY_MAX} commands")
    named = []
    for name in names:
        first, _, second = name.upper().partition(b"|")
        found = COMMANDS.get(first)
        named.append(found.subcommands.get(second) if found and second else found)
    return named or [*_listed()]


def _info(found: Command) -> list[Any]:
    flags = SetOf([status(flag) for flag in found.flags if flag not in _OWN_FLAGS])
    keys = found.keys if found.touches == KEYS else NO_KEYS
    inner = [_info(sub) for sub in unique(found.subcommands)]
    return [found.redis_name, found.arity, flags, *keys, SetOf(()), SetOf(()), SetOf(()), inner]


def _docs(found: Command) -> dict[str, Any]:
    docs: dict[str, Any] = {"summary": found.summary or f"The {found.name} commands.", "group": found.group}
    if found.syntax:
        docs["arguments"] = [_with_status_flags(part.describe()) for part in syntax.parse(found.syntax)]
    if found.subcommands:
        docs["subcommands"] = {sub.redis_name: _docs(sub) for sub in unique(found.subcommands)}
    return docs


def _with_status_flags(argument: dict[str, Any]) -> dict[str, Any]:
    # redis-cli insists on these types.
    if "flags" in argument:
        argument["flags"] = SetOf([status(flag) for flag in argument["flags"]])
    for inner in argument.get("arguments", ()):
        _with_status_flags(inner)
    return argument
