"""What a command finds in place of a server's session. It is enough for those that are declared `embedded`."""

from types import CoroutineType, SimpleNamespace
from typing import Any

from atticd.embedded.search import LocalQueries
from atticd.engine.base.errors import Refused
from atticd.engine.coroutines import at_once
from atticd.engine.follower import Follower
from atticd.server.dispatch.session import error_for
from atticd.server.dispatch.table import Command


class LocalSession:
    takes_turns = False

    def __init__(self, follower: Follower) -> None:
        self.memory = follower.memory
        self.queries = LocalQueries(follower)
        self.server = SimpleNamespace(queries=self.queries)

    def run(self, command: Command, arguments: list[bytes]) -> Any:
        try:
            reply = command.handler(self, arguments)
            return at_once(reply) if type(reply) is CoroutineType else reply
        except Refused as refusal:
            return error_for(refusal)
