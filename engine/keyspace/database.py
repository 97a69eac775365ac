"""One numbered database. `get` and `set` are the hot path.

`get`, `find` and `find_all` treat a key that is due as gone. `put`, `drop` and `expire_at` are for
applying effects: they log nothing and never read the clock.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from atticd.engine.base.errors import WrongType
from atticd.engine.checksum import seal, unseal
from atticd.engine.keyspace.codes import SET
from atticd.engine.keyspace.deadlines import Deadlines
from atticd.engine.keyspace.long_string import LongString
from atticd.engine.keyspace.positions import Positions
from atticd.engine.keyspace.value import Value, size_of

if TYPE_CHECKING:
    from atticd.engine.keyspace.keyspace import Keyspace
    from atticd.engine.keyspace.watch import Watch

V = TypeVar("V", bound=Value)

KEY_BYTES = 120  # a dict slot and two object headers
EXPIRY_BYTES = 150


class Database:
    def __init__(self, keyspace: "Keyspace", index: int) -> None:
        self.keyspace = keyspace
        self.index = index
        self.watchers: dict[bytes, set[Watch]] = {}
        self.reset()

    def reset(self) -> None:
        self.values: dict[bytes, Any] = {}  # a sealed string, or a Value
        self.expiries: dict[bytes, int] = {}  # Unix ms
        self.deadlines = Deadlines(self.expiries)
        self.cached_positions: Positions | None = None  # made when first needed

    def get(self, key: bytes) -> bytes | None:
        value = self.find(key) if self.expiries else self.values.get(key)
        if type(value) is bytes:
            return unseal(value)
        if value is None:
            return None
        if type(value) is LongString:
            return value.read(0, value.size)
        raise WrongType

    def set(self, key: bytes, value: bytes) -> None:
        self.keyspace.record((SET, self.index, key, value))
        self.put(key, seal(value), None)

    def warm(self, keys: list[bytes]) -> int:
        """Brings keys and the start of their strings into the CPU's cache. The result means nothing.

        A look-up mostly waits for RAM. In loops this tight, the processor waits for several at once.
        """
        for key in keys:
            hash(key)  # a bytes object keeps it
        values, total = self.values, 0
        for value in [values.get(key) for key in keys]:
            if type(value) is bytes:
                raw = value  # compiled, a pointer
                for offset in range(0, min(len(value), 512), 64):
                    total += raw[offset]
        return total

    def find(self, key: bytes) -> Any:
        if self.expiries and key in self.expiries:
            self.expire_due((key,))
        return self.values.get(key)

    def find_as(self, key: bytes, kind: type[V]) -> V | None:
        value = self.find(key) if self.expiries else self.values.get(key)
        if value is None or type(value) is kind:
            return value
        raise WrongType

    def find_all(self, keys: Sequence[bytes]) -> list[Any]:
        """Gives the values as of one moment, so that a key named twice cannot expire in between."""
        self.expire_due(keys)
        return [self.values.get(key) for key in keys]

    def expire_due(self, keys: Iterable[bytes]) -> None:
        expiries = self.expiries
        if expiries:
            now = self.keyspace.now()
            if due := {key: None for key in keys if expiries.get(key, now) < now}:
                self.keyspace.expire(self, list(due))

    def positions(self) -> Positions:
        if self.cached_positions is None:
            self.cached_positions = Positions(self.values)
        return self.cached_positions

    def put(self, key: bytes, value: Any, expiry: int | None) -> None:
        old = self.values.get(key)
        self.values[key] = value
        growth = len(value) if type(value) is bytes else value.size
        if old is None:
            growth += len(key) + KEY_BYTES
            if self.cached_positions is not None:
                self.cached_positions.add(key)
        else:
            growth -= len(old) if type(old) is bytes else old.size
        if growth:
            self.keyspace.used_bytes += growth
        if expiry is not None or self.expiries:
            self.expire_at(key, expiry)
        if self.watchers:
            self.touch(key)

    def drop(self, key: bytes) -> None:
        self.keyspace.used_bytes -= size_of(self.values.pop(key)) + len(key) + KEY_BYTES
        if self.cached_positions is not None:
            self.cached_positions.remove(key)
        if self.expiries:
            self.expire_at(key, None)
        if self.watchers:
            self.touch(key)

    def expire_at(self, key: bytes, expiry: int | None) -> None:
        before = len(self.expiries)
        if self.deadlines.set(key, expiry):
            self.keyspace.on_deadline()
        self.keyspace.used_bytes += (len(self.expiries) - before) * EXPIRY_BYTES

    def touch(self, key: bytes) -> None:
        for watch in self.watchers.get(key, ()):
            watch.broken = True
