"""Progress of long work, on stderr: a bar on a terminal, and otherwise a line now and then."""

import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from atticd.cli import limits
from atticd.cli.common.output import warn
from atticd.client import Client

if TYPE_CHECKING:
    from rich.progress import Progress as RichProgress


class ProgressBar:
    """A `Progress` that prints. Work that is soon over shows nothing."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._interval = limits.PROGRESS_BAR_SECONDS if self._on_terminal else limits.PROGRESS_LINE_SECONDS
        self._due_at = time.monotonic() + self._interval
        self._shown: RichProgress | None = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        """Shows how far the work is. A total of 0 is for work whose end is not known."""
        if (now := time.monotonic()) < self._due_at:
            return
        self._due_at = now + self._interval
        percent = min(100 * done // max(total, 1), 99)
        if self._on_terminal:
            shown = self._shown = self._shown or _start_bar()
            shown.tasks[0].total = 100 if total else None  # `update` cannot take it back
            shown.update(shown.task_ids[0], description=stage, completed=percent, refresh=True)
        else:
            warn(f"{stage.lower()}: {percent}%" if total else stage.lower())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self._shown:
            self._shown.stop()
            self._shown = None


def _start_bar() -> "RichProgress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    bar.add_task("", total=100)
    bar.start()
    return bar


def compact_with_progress(client: Client, stage: str) -> None:
    from concurrent.futures import Future  # it loads `logging`, which `atticd review` seldom needs

    finished: Future[None] = Future()

    def compact() -> None:
        try:
            client.compact()
            finished.set_result(None)
        except Exception as error:
            finished.set_exception(error)

    threading.Thread(target=compact, daemon=True).start()  # so that Ctrl-C need not wait for the server
    with ProgressBar() as progress:
        while True:
            with suppress(TimeoutError):
                return finished.result(limits.PROGRESS_BAR_SECONDS)
            info = client.info()
            if info["compacting"] == "1":
                progress(stage, int(info["compaction_percent"]), 100)
            else:
                progress("Updating the search index", 0, 0)
