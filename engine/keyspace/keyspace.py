"""Keys and their values.

Each change is an effect: a small array that says what happened. It is logged, then applied, and replay
applies it with the same code.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import msgpack

from atticd.engine import limits
from atticd.engine.checksum import seal, unseal
from atticd.engine.errors import OutOfMemory, UnknownFormat
from atticd.engine.log.writer import LogWriter

# An effect is [code, database, ...]. The codes are the file format.
SET = 1  # key, value
MSET = 2  # key, value, key, value...
DELETE = 3  # keys
FLUSH_ALL = 4

_KEY_OVERHEAD_BYTES = 120  # a dict slot and two object headers

_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder().decode


class Database:
    def __init__(self, keyspace: "Keyspace", index: int) -> None:
        self.keyspace = keyspace
        self.index = index
        self.values: dict[bytes, bytes] = {}  # strings are sealed

    def get(self, key: bytes) -> bytes | None:
        sealed = self.values.get(key)
        return None if sealed is None else unseal(sealed)

    def set(self, key: bytes, value: bytes) -> None:
        self.keyspace.record((SET, self.index, key, value), False)
        self.put(key, value)

    def put(self, key: bytes, value: bytes) -> None:
        sealed = seal(value)
        old = self.values.get(key)
        self.values[key] = sealed
        self.keyspace.used_bytes += len(sealed) + (
            len(key) + _KEY_OVERHEAD_BYTES if old is None else -len(old)
        )

    def drop(self, key: bytes) -> None:
        self.keyspace.used_bytes -= len(self.values.pop(key)) + len(key) + _KEY_OVERHEAD_BYTES


class Keyspace:
    def __init__(self, maxmemory: int = 0) -> None:
        self.maxmemory = maxmemory  # 0 for no limit
        self.used_bytes = 0
        self.databases = [Database(self, index) for index in range(limits.DATABASES)]

    def attach(self, log: LogWriter) -> None:
        """Ends replay: from now on changes are logged."""
        self.log = log

    def record(self, effect: tuple[Any, ...], freeing: bool) -> None:
        payload = _encode(effect)
        if not freeing and self.maxmemory and self.used_bytes + len(payload) > self.maxmemory:
            raise OutOfMemory
        self.log.append_effect(payload, freeing)

    def change(self, effect: tuple[Any, ...], freeing: bool = False) -> None:
        self.record(effect, freeing)
        self._apply(effect)

    def replay(self, payload: bytes) -> None:
        self._apply(_decode(payload))

    def dump(self) -> Iterator[bytes]:
        """Effects that build the whole keyspace from nothing."""
        for database in self.databases:
            for key, sealed in database.values.items():
                yield _encode((SET, database.index, key, unseal(sealed)))

    def _apply(self, effect: Any) -> None:
        code, database = effect[0], self.databases[effect[1]]
        if code in (SET, MSET):
            for index in range(2, len(effect), 2):
                database.put(effect[index], effect[index + 1])
        elif code == DELETE:
            for key in effect[2:]:
                database.drop(key)
        elif code == FLUSH_ALL:
            for database in self.databases:
                database.values = {}
            self.used_bytes = 0
        else:
            raise UnknownFormat(f"the log holds an effect, code {code}, that this atticd does not know")
