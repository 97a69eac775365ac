"""The connection to the hub: made when needed, cut when the hub falls silent, and tried again when overtaken."""

import os
import random
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg import Connection, errors

from atticd.engine.base import limits as base_limits
from atticd.team import HubError, address, limits

T = TypeVar("T")

# The last three are what a concurrent first join looks like.
_OVERTAKEN = (
    *(errors.SerializationFailure, errors.DeadlockDetected),
    *(errors.UniqueViolation, errors.DuplicateSchema, errors.DuplicateTable),
)
_REMEDIES: dict[type[Exception], str] = {
    errors.InsufficientPrivilege: "; the hub's owner must give this role the grants in docs/team.md",
    errors.UndefinedTable: "; run `atticd team join` again to create the hub's tables",
    errors.LockNotAvailable: "; another machine is holding the space",
    errors.ForeignKeyViolation: "; your name now belongs to another role on the hub",
}


class NeedsPassword(HubError):
    pass


class NotText(HubError):
    """The hub gave bytes that are not UTF-8, as a database in the encoding SQL_ASCII can."""


class HubLink:
    """A connection to the hub. It keeps no session state, so a pooler may move it between backends."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = given
        self.retries = 0
        self._connection: Connection[Any] | None = None

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def query(self, seconds: float, sql: str, *values: object) -> list[Any]:
        return self._run(seconds, lambda connection: connection.execute(sql, values).fetchall())

    def transact(self, work: Callable[[Connection[Any]], T]) -> T:
        """Runs `work` in a transaction at the database's own isolation level, perhaps more than once."""

        def attempt(connection: Connection[Any]) -> T:
            with connection.transaction():
                idle_ms = int(limits.TEAM_TRANSACTION_IDLE_SECONDS_MAX * 1000)
                connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = {idle_ms}")
                connection.execute(f"SET LOCAL lock_timeout = {int(limits.TEAM_LOCK_SECONDS_MAX * 1000)}")
                return work(connection)

        return self._run(limits.TEAM_EXCHANGE_SECONDS_MAX, attempt)

    def _run(self, seconds: float, attempt: Callable[[Connection[Any]], T]) -> T:
        for tries in range(1, limits.TEAM_TRIES_MAX + 1):
            kept = self._connection is not None
            connection = self._connection = self._connection or self._connect()
            with _cut_after(connection, seconds) as cut:
                try:
                    return attempt(connection)
                except _OVERTAKEN:
                    self.retries += 1
                except errors.CharacterNotInRepertoire:
                    raise NotText("a row on the hub is not UTF-8") from None
                except psycopg.Error as error:
                    broken = connection.broken
                    self.close()
                    if cut.is_set():
                        raise HubError(f"the hub did not answer within {seconds:g} s") from None
                    if not (kept and broken):  # a connection that was lost while idle is no failure
                        raise HubError(self._describe(error)) from None
            time.sleep(random.uniform(0, min(base_limits.POLL_SECONDS * 2**tries, limits.TEAM_ROUND_SECONDS)))
        raise HubError(f"other machines overtook this one at the hub {limits.TEAM_TRIES_MAX} times in a row")

    def _connect(self) -> Connection[Any]:
        parameters: dict[str, Any] = address.with_defaults(self.given)
        try:
            return psycopg.connect(autocommit=True, prepare_threshold=None, **parameters)
        except (psycopg.Error, UnicodeError) as error:
            message = f"cannot reach the hub: {self._describe(error)}"
            if "sslmode" not in self.given and ("SSL" in message or "certificate" in message):
                message += (
                    ". A hub on another machine needs verified TLS: "
                    "if its certificate is from a private authority, add ?sslrootcert=FILE to the URL"
                )
            attempt = getattr(error, "pgconn", None)
            raise (NeedsPassword if attempt and attempt.needs_password else HubError)(message) from None

    def _describe(self, error: Exception) -> str:
        # Only the first line, since the details can quote a row.
        message = " ".join(str(error).partition("\n")[0].removeprefix("connection failed: ").split())
        return message[: limits.TEAM_REASON_CHARACTERS_MAX] + _REMEDIES.get(type(error), "")


@contextmanager
def _cut_after(connection: Connection[Any], seconds: float) -> Iterator[threading.Event]:
    """Cuts the connection in time, since libpq would wait for ever on a frozen hub or a dead network."""
    cut = threading.Event()
    with socket.socket(fileno=os.dup(connection.fileno())) as wire:

        def end() -> None:
            cut.set()
            with suppress(OSError):
                wire.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, end)
        timer.start()
        try:
            yield cut
        finally:
            timer.cancel()
            timer.join()
