"""Search in process: what the commands ask of a server's `Queries`, answered from the index on disk."""

import time
from functools import cached_property
from typing import TYPE_CHECKING

from atticd.engine import limits as engine_limits
from atticd.engine.base.errors import Refused
from atticd.engine.follower import Follower
from atticd.engine.memory import views
from atticd.engine.search.query import Query
from atticd.server import limits as server_limits
from atticd.server.children.search.messages import Found

if TYPE_CHECKING:
    from atticd.engine.search.searcher import Searcher


class NeedsWriter(Exception):
    """This cannot be answered from the files alone, or there are none yet."""


class LocalQueries:
    """It never waits, so no event loop is needed."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower

    @cached_property
    def _searcher(self) -> "Searcher":
        from atticd.engine.search.searcher import Searcher  # slow to import

        return Searcher(self._follower)

    async def find(self, query: Query, touch: bool = True) -> Found:
        seconds = engine_limits.SEARCH_SECONDS_MAX if query.patient else server_limits.SIDE_SEARCH_SECONDS_MAX
        try:
            hits = self._searcher.search(query, time.monotonic() + seconds)
        except Refused:
            raise NeedsWriter from None  # which builds the index, and fetches the model
        return Found([*map(views.encode, hits)], [hit["id"] for hit in hits], behind=False)

    def used(self, record_id: str) -> None:
        """Counts of use are hints, and only the writer keeps them."""

    def let_go(self) -> None:
        """Closes the index files that were replaced."""
        if "_searcher" in vars(self):
            self._searcher.refresh()
