"""A store with its indexer and a searcher, all in this process."""

from contextlib import ExitStack, closing

import pytest

from atticd.engine.base import search_settings
from atticd.engine.base.names import now_ms
from atticd.engine.base.search_settings import MODEL_OFF, SearchSettings
from atticd.engine.disk import Disk
from atticd.engine.follower import Follower
from atticd.engine.memory.records import Note
from atticd.engine.search.indexing.indexer import Indexer
from atticd.engine.search.query import Query
from atticd.engine.search.searcher import Searcher
from atticd.engine.store import Store

DAY_MS = 86_400_000
SPACE = "repo/shop"


def days_ago(days):
    return now_ms() - days * DAY_MS


def real_model_folder():
    """Downloads the model if need be, or skips the test."""
    try:
        try:
            return str(search_settings.locate(SearchSettings()))
        except search_settings.NotFetched:
            search_settings.fetch()
            return str(search_settings.locate(SearchSettings()))
    except search_settings.NoModel as error:
        pytest.skip(str(error))


class Library:
    def __init__(self, folder, model=MODEL_OFF):
        folder.mkdir(exist_ok=True)
        self.folder, self.index_folder = folder, folder / "index"
        self.settings = SearchSettings(model)
        self.store = Store(Disk(folder))
        self.memory = self.store.memory
        self._opened = ExitStack()
        self.restart()

    def restart(self, **settings):
        """A new indexer and searcher, which know only what is on disk."""
        self._opened.close()
        self.settings = SearchSettings(**{"model": self.settings.model, **settings})
        self.indexer = self._opened.enter_context(closing(Indexer(self._follower(), self.settings)))
        self.searcher = Searcher(self._follower(), self.settings)

    def close(self):
        self._opened.close()
        self.store.close()

    def add(self, text, space=SPACE, at=None, **fields):
        return self.memory.add_note(
            space, Note("", "", 1, "", now_ms() if at is None else at, text, **fields)
        )

    def index(self):
        self.store.log.commit()
        progress = self.indexer.catch_up()
        assert not progress.problem
        return progress

    def search(self, text, **options):
        self.store.log.commit()
        return self.searcher.search(Query(text, **options))

    def texts(self, text, **options):
        return [hit["text"] for hit in self.search(text, **options)]

    def ids(self, text, **options):
        return [hit["id"] for hit in self.search(text, **options)]

    def index_files(self):
        return sorted(path for path in self.index_folder.rglob("*") if path.is_file() and path.stat().st_size)

    def _follower(self):
        return self._opened.enter_context(closing(Follower(Disk(self.folder))))


def prelude(**limits):
    """For a server under test. At its own priority the indexer would starve on a busy machine."""
    limits = {"INDEX_DELAY_SECONDS": 0.05, "SIDE_SEARCH_SECONDS_MAX": 60, **limits}
    return (
        "import atticd.engine.limits, atticd.server.limits\n"
        f"for name, value in {limits!r}.items():\n"
        "    (owner,) = (each for each in (atticd.engine.limits, atticd.server.limits) if hasattr(each, name))\n"
        "    setattr(owner, name, value)\n"
        "from atticd.server.children.search import indexing; indexing.LOWEST_PRIORITY = 0"
    )
