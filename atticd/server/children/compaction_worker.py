"""The child process that compacts: one job on stdin, and reports on stdout. It ends when its stdin does."""

import gc
import os
import signal
import sys
import threading
import time

from msgspec import Struct, msgpack

from atticd.engine import compaction
from atticd.engine.base.errors import Refused
from atticd.engine.disk import Disk, is_full
from atticd.server import limits
from atticd.server.children.heartbeat import SIZE_BYTES, Heartbeat

OVERDUE = "overdue"
_NICENESS = 5


class Report(Struct):
    percent: int = 100
    outcome: compaction.Outcome | None = None
    error: str = ""
    disk_full: bool = False


def frame(message: Struct) -> bytes:
    body = msgpack.encode(message)
    return len(body).to_bytes(SIZE_BYTES) + body


def _write(data: bytes) -> None:
    # Under PYTHONUNBUFFERED, `sys.stdout.buffer` would write only a part if a signal came.
    with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
        stdout.write(data)


def _end_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _give_way() -> None:
    """Niceness alone lets a write wait for the scheduler's next tick, which is milliseconds away."""

    def end_turn(*_: object) -> None:
        left_at = time.monotonic()
        os.sched_yield()
        # Whatever kept the core for long was no write, and must not starve us.
        turn = max(limits.COMPACT_TURN_SECONDS, (time.monotonic() - left_at) / 2)
        signal.setitimer(signal.ITIMER_REAL, turn)

    os.nice(_NICENESS)
    signal.signal(signal.SIGALRM, end_turn)
    end_turn()


def main() -> None:
    # Ctrl-C is for the server, which then ends us. A session of our own would do that too, but Linux
    # shares the cores out by session, and our niceness would then count for nothing.
    os.setpgid(0, 0)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # with the server gone, a report ends us quietly
    if OVERDUE not in sys.argv[3:]:
        _give_way()
    gc.disable()  # it builds large structures without cycles, and is soon gone
    size = int.from_bytes(sys.stdin.buffer.read(SIZE_BYTES))
    body = sys.stdin.buffer.read(size)
    if not size or len(body) < size:  # the server is gone
        return
    job = msgpack.decode(body, type=compaction.Job)
    threading.Thread(target=_end_with_server, daemon=True).start()
    disk = Disk(sys.argv[1])
    disk.lock_descriptor = int(sys.argv[2])  # the server's, inherited
    heartbeat = Heartbeat(_write)

    def progress(done: int, total: int) -> None:
        heartbeat.send(frame(Report(100 * done // total)))

    with heartbeat:
        try:
            report = Report(outcome=compaction.run(disk, job, progress))
        except Refused as error:
            report = Report(error=str(error))
        except OSError as error:
            report = Report(error=f"could not compact: {error}", disk_full=is_full(error))
        heartbeat.send(frame(report))


if __name__ == "__main__":
    main()
