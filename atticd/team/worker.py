"""The server's child that syncs in the background. It ends when its stdin does, and so with the server."""

import os
import random
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from atticd.client import Client
from atticd.engine.base.errors import Refused
from atticd.team import health, limits, require_driver

_NICENESS = 5


def keep_syncing(run_round: Callable[[], str | None], sleep: Callable[[float], None] = time.sleep) -> None:
    """`run_round` gives the problems of single spaces, which do not slow the others down."""
    pause, logged = limits.TEAM_ROUND_SECONDS, None
    while True:
        try:
            problem, pause = run_round() or None, limits.TEAM_ROUND_SECONDS
        except (Refused, OSError) as error:
            problem, pause = str(error), health.longer(pause)
        if problem != logged:
            _log(
                f"team sync failed, and will be tried again: {problem}"
                if problem
                else "team sync works again"
            )
        logged = problem
        sleep(pause * random.uniform(0.8, 1))  # so that machines do not all come back at once


def _log(message: str) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S"), message, file=sys.stderr, flush=True)


def _end_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main() -> None:
    folder = Path(sys.argv[1])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server
    threading.Thread(target=_end_with_server, daemon=True).start()
    os.nice(_NICENESS)
    try:
        require_driver()
        from atticd.team.address import ignore_environment
        from atticd.team.sync import Syncer, problems

        ignore_environment()
        syncer = Syncer(Client(folder, start=False), folder)
        keep_syncing(lambda: problems(syncer.round(backing_off=True)))
    except Refused as refusal:
        problem = str(refusal)
    except Exception as error:
        # An exception's message could quote stored text, which must stay out of the log.
        _log(f"Traceback of team sync:\n{''.join(traceback.format_tb(error.__traceback__))}")
        problem = f"internal error ({type(error).__name__}); the server's log has the details"
    health.record_failure(folder, problem)
    time.sleep(limits.TEAM_BACKOFF_SECONDS_MAX)  # then the server starts another


if __name__ == "__main__":
    main()
