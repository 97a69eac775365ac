"""What a command finds in place of a server's session. One that reaches for more is run by the writer."""

from types import CoroutineType
from typing import Any

from atticd.embedded.search import LocalQueries, NeedsWriter
from atticd.engine.base.errors import Refused
from atticd.engine.follower import Follower
from atticd.server.children.search.queries import Queries
from atticd.server.dispatch.session import error_for
from atticd.server.dispatch.table import Command


class _LocalServer:
    def __init__(self, queries: LocalQueries) -> None:
        self._queries = queries

    def service(self, kind: type) -> LocalQueries:
        if kind is not Queries:
            raise NeedsWriter
        return self._queries


class LocalSession:
    def __init__(self, follower: Follower) -> None:
        self.memory = follower.memory
        self.queries = LocalQueries(follower)
        self.server = _LocalServer(self.queries)

    def run(self, command: Command, arguments: list[bytes]) -> Any:
        try:
            reply = command.handler(self, arguments)
            return _at_once(reply) if type(reply) is CoroutineType else reply
        except Refused as refusal:
            return error_for(refusal)
        except AttributeError:
            raise NeedsWriter from None


def _at_once(waiting: "CoroutineType[Any, Any, Any]") -> Any:
    try:
        waiting.send(None)
    except StopIteration as done:
        return done.value
    except RuntimeError:  # it wants an event loop
        pass
    waiting.close()
    raise NeedsWriter
