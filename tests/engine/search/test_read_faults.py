"""A read fault that passes leaves nothing broken behind."""

import errno
import itertools
from contextlib import closing

import pytest

from atticd.engine.base.errors import Refused
from atticd.engine.disk import File
from atticd.engine.search.query import Query
from atticd.server.children.search import messages
from atticd.server.children.search.worker import Worker
from support.searching import Library
from support.simulated_disk import os_error


@pytest.fixture
def fail_read(monkeypatch):
    """Makes the nth read from now fail or give wrong bytes, and returns the list of those still to come."""
    real, faults = File.read, []

    def read(file, offset, size):
        fault = faults.pop(0) if faults else None
        if fault == "error":
            raise os_error(errno.EIO)
        return b"\xff" * size if fault else real(file, offset, size)

    def fail_read(nth, fault):
        faults[:] = [*[None] * nth, fault]
        return faults

    monkeypatch.setattr(File, "read", read)
    return fail_read


@pytest.mark.parametrize("fault", ["error", "noise"])
@pytest.mark.parametrize("part", ["searcher", "indexer"])
def test_the_searcher_and_the_indexer_recover_from_a_fault_at_any_read(tmp_path, fail_read, part, fault):
    with closing(Library(tmp_path / "store")) as library:
        for nth in itertools.count():
            library.add(f"zebra {nth}")
            library.store.compact()
            to_come = fail_read(nth, fault)
            try:
                library.search("zebra") if part == "searcher" else library.indexer.catch_up()
            except (OSError, Refused):
                assert not to_come
            was_reached = not to_come
            to_come.clear()
            assert library.index().index_pending == 0
            assert len(library.search("zebra", count=100)) == nth + 1
            if not was_reached:
                break
    assert nth > 3


def test_the_search_process_answers_the_very_query_that_met_the_fault(tmp_path, fail_read):
    with closing(Library(tmp_path / "store")) as library:
        worker = Worker(str(library.folder))
        for nth in range(4):
            library.add("zebra")
            library.store.log.commit()
            fail_read(nth, "error")
            reply = worker.reply(messages.Find(Query("zebra"), float("inf")))
            assert len(reply.value.ids) == nth + 1
