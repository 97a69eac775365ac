"""Whose turn it is to sync, and how the last round went. The server's child and `team sync` share both."""

import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from atticd.engine.base import home, locks
from atticd.engine.base.files import replace_file
from atticd.engine.base.names import now_ms
from atticd.team import limits

_LOCK = "team.lock"
_FILE = home.TEAM_HEALTH


class LastRound(Struct):
    """How sync last went. Times are Unix milliseconds."""

    synced_at: int | None = None
    failing: bool = False
    error: str | None = None  # the last, even if rounds have worked since
    failed_at: int | None = None  # when that error began


def one_round(folder: Path) -> AbstractContextManager[None]:
    problem = "another round of team sync is running"
    return locks.held(folder / _LOCK, limits.TEAM_TURN_SECONDS_MAX, problem, create=True)


def longer(pause: float) -> float:
    """The pause after one more failure, in seconds."""
    return min(pause * 2, limits.TEAM_BACKOFF_SECONDS_MAX)


def record_success(folder: Path) -> None:
    health = read(folder)
    if health.failing or health.synced_at is None:
        _write(folder, LastRound(None, False, health.error, health.failed_at))
    else:
        with suppress(OSError):  # the file's time says when, which spares an idle round a write
            os.utime(folder / _FILE)


def record_failure(folder: Path, error: str) -> None:
    health = read(folder)
    if not health.failing or health.error != error:
        _write(folder, LastRound(health.synced_at, True, error, now_ms()))


def read(folder: Path) -> LastRound:
    try:
        health = json.decode((folder / _FILE).read_bytes(), type=LastRound)
        if not health.failing:
            health.synced_at = (folder / _FILE).stat().st_mtime_ns // 1_000_000
    except (FileNotFoundError, DecodeError):
        return LastRound()
    return health


def remove(folder: Path) -> None:
    (folder / _FILE).unlink(missing_ok=True)


def _write(folder: Path, health: LastRound) -> None:
    with suppress(OSError):  # a full disk must not hide the round's own outcome
        replace_file(folder / _FILE, json.encode(health))
