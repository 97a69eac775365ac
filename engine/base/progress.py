"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # the stage, then how much is done of how much in all


def no_progress(stage: str, done: int, total: int) -> None:
    pass
