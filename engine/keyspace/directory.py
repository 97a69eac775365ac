"""A database's keys and values. It is used like a dict, with no object for a key or a short string.

A value is a sealed string or a `Value`. A short string lies in the key's entry. Any other value is an
object in a list, and the entry holds a link to it.
"""

from collections.abc import Iterator
from typing import Any

from atticd.engine import limits
from atticd.engine.checksum import unseal
from atticd.engine.keyspace.arena import Arena
from atticd.engine.keyspace.slots import Slots

_LINK_BYTES = 4  # shorter than any sealed string
_SHORT_BYTES_MAX = limits.SHORT_STRING_BYTES_MAX


class Directory:
    def __init__(self) -> None:
        self.arena = Arena()
        self.slots = Slots(self.arena)
        self._objects: list[Any] = []
        self._unused_links: list[bytes] = []
        self._serial = 0  # of the newest key

    def __len__(self) -> int:
        return self.arena.count

    def __contains__(self, key: bytes) -> bool:
        return self.slots.find(key) != 0

    def __getitem__(self, key: bytes) -> Any:
        value = self.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[bytes]:
        """The keys that there are now, oldest first."""
        addresses, serials, keys = self.arena.addresses(), [], []
        for address in addresses:
            serials.append(self.arena.serial(address))
        for index in sorted(range(len(serials)), key=serials.__getitem__):
            keys.append(self.arena.key(addresses[index]))
        return iter(keys)

    def get(self, key: bytes) -> Any:
        address = self.slots.find(key)
        if not address:
            return None
        held = self.arena.value(address)
        return self._objects[_index(held)] if len(held) == _LINK_BYTES else held

    def read(self, key: bytes) -> Any:
        """Like `get`, but a string comes checked, and without its seal."""
        address = self.slots.find(key)
        if not address:
            return None
        if self.arena.value_bytes(address) != _LINK_BYTES:
            return self.arena.unsealed(address)
        value = self._objects[_index(self.arena.value(address))]
        return unseal(value) if type(value) is bytes else value

    def put(self, key: bytes, value: Any) -> int:
        """Gives the size of the value that it replaces, or -1 if the key is new."""
        address = self.slots.find(key)
        held = value if type(value) is bytes and len(value) <= _SHORT_BYTES_MAX else self._link(value)
        if not address:
            self._serial += 1
            self.slots.add(key, self.arena.add(key, held, self._serial))
            return -1
        size = self._release_value(address)
        if not self.arena.overwrite(address, held):
            self.slots.move(key, address, self.arena.add(key, held, self.arena.serial(address)))
            self._remove_entry(address)
        return size

    def remove(self, key: bytes) -> int:
        """Gives the size of the key's value."""
        address = self.slots.find(key)
        if not address:
            raise KeyError(key)
        size = self._release_value(address)
        self.slots.remove(key, address)
        self._remove_entry(address)
        return size

    def pick(self) -> bytes:
        return self.arena.key(self.arena.pick())

    def sizes(self) -> int:
        """The sum of the sizes of all keys and values."""
        total = 0
        for address in self.arena.addresses():
            total += len(self.arena.key(address)) + self._size(address)
        return total

    def _link(self, value: Any) -> bytes:
        if not self._unused_links:
            self._objects.append(value)
            return (len(self._objects) - 1).to_bytes(_LINK_BYTES, "little")
        link = self._unused_links.pop()
        self._objects[_index(link)] = value
        return link

    def _size(self, address: int) -> int:
        size = self.arena.value_bytes(address)
        if size == _LINK_BYTES:
            value = self._objects[_index(self.arena.value(address))]
            size = len(value) if type(value) is bytes else value.size
        return size

    def _release_value(self, address: int) -> int:
        size = self._size(address)
        if self.arena.value_bytes(address) == _LINK_BYTES:
            link = self.arena.value(address)
            self._objects[_index(link)] = None
            self._unused_links.append(link)
        return size

    def _remove_entry(self, address: int) -> None:
        moved_from = self.arena.remove(address)
        if moved_from:
            self.slots.move(self.arena.key(address), moved_from, address)


def _index(link: bytes) -> int:
    index = link[3]
    return index << 24 | link[2] << 16 | link[1] << 8 | link[0]
