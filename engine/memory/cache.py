"""A bounded cache that checks each value against its checksum whenever it gives it out."""

from collections.abc import Callable, Iterable
from typing import Any

from atticd.engine.checksum import SEAL_BYTES, seal, unseal

_ENTRY_BYTES = 160  # a dict slot, and the headers of a key and a value


class SealedCache:
    """It starts afresh when it is full, which costs a hit nothing."""

    def __init__(self, bytes_max: int, load: Callable[[Any], bytes | None]) -> None:
        self._bytes_max = bytes_max
        self._load = load
        self.clear()

    def get(self, key: Any) -> bytes | None:
        sealed = self.values.get(key)
        if sealed is not None:
            return unseal(sealed)
        value = self._load(key)
        if value is not None:
            self.put(key, value)
        return value

    def get_all(self, keys: Iterable[Any], bytes_max: int) -> list[bytes] | None:
        """Each key must have a value. None if together they are longer than `bytes_max`."""
        found = []
        for key in keys:
            value = self.get(key)
            assert value is not None
            bytes_max -= len(value)
            if bytes_max < 0:
                return None
            found.append(value)
        return found

    def put(self, key: Any, value: bytes) -> None:
        """Keeps the value of a key that is not here yet."""
        size = _size(key, len(value))
        if self._bytes + size > self._bytes_max:
            self.clear()
        self._bytes += size
        self.values[key] = seal(value)

    def discard(self, key: Any) -> None:
        sealed = self.values.pop(key, None)
        if sealed is not None:
            self._bytes -= _size(key, len(sealed) - SEAL_BYTES)

    def clear(self) -> None:
        self.values: dict[Any, bytes] = {}
        self._bytes = 0


def _size(key: Any, value_bytes: int) -> int:
    return value_bytes + _ENTRY_BYTES + (len(key) if type(key) is bytes else 0)
