"""What a command finds in place of a server's session. It is enough for those that are declared `embedded`."""

from types import CoroutineType, SimpleNamespace
from typing import Any

from atticd.client.commands import Argument, Command
from atticd.embedded.search import LocalQueries
from atticd.engine.base.errors import Refused
from atticd.engine.coroutines import at_once
from atticd.engine.follower import Follower
from atticd.server.dispatch import commands, table
from atticd.server.dispatch.session import error_for

commands.load()


class LocalSession:
    takes_turns = False

    def __init__(self, follower: Follower) -> None:
        self.memory = follower.memory
        self.queries = LocalQueries(follower)
        self.server = SimpleNamespace(queries=self.queries)

    def run(self, command: table.Command, arguments: list[bytes]) -> Any:
        try:
            reply = command.handler(self, arguments)
            return at_once(reply) if type(reply) is CoroutineType else reply
        except Refused as refusal:
            return error_for(refusal)


def embedded_command(command: Command) -> tuple[table.Command, list[bytes]] | None:
    try:
        # The names and the count of arguments are enough, and a write's text need not be encoded twice.
        found = table.find([*map(_encoded, command[:2]), *[b""] * (len(command) - 2)]) if command else None
    except Refused:
        return None  # the server may be newer, and know it
    if found and "embedded" in found.flags:
        return found, [*map(_encoded, command)]
    return None


def _encoded(argument: Argument) -> bytes:
    if isinstance(argument, bytes):
        return argument
    if isinstance(argument, str | int | float):
        return str(argument).encode(errors="surrogatepass")
    raise TypeError(f"an argument cannot be a {type(argument).__name__}")
