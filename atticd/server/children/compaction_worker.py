"""The child process that compacts: it takes one job, and reports on it."""

import gc
import os
import signal
import time

from msgspec import Struct, msgpack

from atticd.engine import compaction
from atticd.engine.base.errors import Refused
from atticd.engine.disk import Disk, is_full
from atticd.server import limits
from atticd.server.children.child import Channel

OVERDUE = "overdue"
_NICENESS = 5


class Report(Struct):
    percent: int = 100
    outcome: compaction.Outcome | None = None
    error: str = ""
    disk_full: bool = False


def _give_way() -> None:
    """Yields the core often, since niceness alone lets a write wait milliseconds for the scheduler's tick."""

    def end_turn(*_: object) -> None:
        left_at = time.monotonic()
        os.sched_yield()
        # Whatever kept the core for long was no write, and must not starve us.
        turn = max(limits.COMPACT_TURN_SECONDS, (time.monotonic() - left_at) / 2)
        signal.setitimer(signal.ITIMER_REAL, turn)

    os.nice(_NICENESS)
    signal.signal(signal.SIGALRM, end_turn)
    end_turn()


def main(server: Channel, folder: str, lock_descriptor: str, *options: str) -> None:
    if OVERDUE not in options:
        _give_way()
    gc.disable()  # it builds large structures without cycles, and is soon gone
    disk = Disk(folder)
    disk.lock_descriptor = int(lock_descriptor)  # the server's, inherited

    def progress(stage: str, done: int, total: int) -> None:
        server.send(Report(100 * done // total))

    for request in server.requests():
        job = msgpack.decode(request, type=compaction.Job)
        try:
            report = Report(outcome=compaction.run(disk, job, progress))
        except Refused as error:
            report = Report(error=str(error))
        except OSError as error:
            report = Report(error=f"could not compact: {error}", disk_full=is_full(error))
        server.send(report)
