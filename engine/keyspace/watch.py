"""What one client WATCHes."""

from atticd.engine import limits
from atticd.engine.base.errors import Refused
from atticd.engine.keyspace.database import Database

_KEY_BYTES = 400


class Watch:
    def __init__(self) -> None:
        self.broken = False  # one of the keys has changed
        self.keys: set[tuple[Database, bytes]] = set()
        self._size = 0

    def add(self, database: Database, keys: list[bytes]) -> None:
        new = {key for key in keys if (database, key) not in self.keys}
        size = self._size + sum(map(len, new)) + _KEY_BYTES * len(new)
        if size > limits.WATCHED_BYTES_MAX:
            raise Refused(f"the watched keys would take more than {limits.WATCHED_BYTES_MAX} bytes")
        self._size = size
        database.expire_due(new)  # a key that is already due does not change by going
        for key in new:
            self.keys.add((database, key))
            database.watchers.setdefault(key, set()).add(self)

    def holds(self) -> bool:
        for database, key in self.keys:
            database.find(key)
        return not self.broken

    def clear(self) -> None:
        for database, key in self.keys:
            database.watchers[key].remove(self)
            if not database.watchers[key]:
                del database.watchers[key]
        self.keys, self._size, self.broken = set(), 0, False
