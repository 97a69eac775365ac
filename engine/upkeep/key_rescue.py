"""Rebuilds the Redis keyspace from the effects that survive.

A lost effect may have changed any key. After it, a key is certain again once it is set or deleted whole.
"""

from contextlib import suppress
from typing import Any

from msgspec import msgpack

from atticd.engine import limits
from atticd.engine.base.errors import Refused, UnknownFormat
from atticd.engine.checksum import SEAL_BYTES
from atticd.engine.keyspace import codes
from atticd.engine.keyspace.keyspace import Keyspace
from atticd.engine.upkeep.report import Report

Key = tuple[int, bytes]  # with its database


class KeyRescue:
    def __init__(self, report: Report) -> None:
        self.keyspace = Keyspace()
        self._report = report
        self._certain: set[Key] | None = None  # None while all are
        self._broken: set[Key] = set()  # known to have missed an effect, so their value would be wrong

    def add(self, payload: bytes) -> None:
        if self._certain is None:
            self.keyspace.replay(payload)
            return
        effect = msgpack.decode(payload)
        if effect[0] == codes.FLUSH_ALL:
            self._certain, self._broken = None, set()
            self.keyspace.replay(payload)
        elif effect[0] == codes.FLUSH:
            self._broken = {key for key in self._broken if key[0] != effect[1]}
            self.keyspace.replay(payload)
        elif effect[0] == codes.SWAP:
            swapped = {effect[1]: effect[2], effect[2]: effect[1]}
            self._certain = {(swapped.get(index, index), key) for index, key in self._certain}
            self._broken = {(swapped.get(index, index), key) for index, key in self._broken}
            self.keyspace.replay(payload)
        else:
            replaced = _replaced(effect)
            self._drop(replaced)
            self._certain.update(replaced)
            self._broken.difference_update(replaced)
            if effect[0] != codes.DELETE:
                self._change(_touched(effect), payload, self._certain)

    def skip(self, remnant: list[Any] | None) -> None:
        """Notes a lost effect. Its remains may name the wrong key, so they make no other key certain."""
        self._certain = set()
        if remnant:
            self._broken.update(_touched(remnant))

    def finish(self) -> None:
        self._report.changed += (
            f"Redis key {_shown(key)} is removed, since a write to it is lost" for key in sorted(self._broken)
        )
        self._drop(list(self._broken))
        self._report.doubts.keys += map(_shown, self._doubtful())

    def hold_back(self) -> None:
        self._drop(self._doubtful())

    def _change(self, keys: list[Key], payload: bytes, certain: set[Key]) -> None:
        """What one key of an effect lacks, the others then lack too."""
        if not certain.issuperset(keys):
            certain.difference_update(keys)
            if not self._fits(msgpack.decode(payload)):
                self._broken.update(keys)
        if self._broken.isdisjoint(keys):
            try:
                self.keyspace.replay(payload)
                return
            except UnknownFormat:
                raise
            except (Refused, LookupError, ValueError, TypeError, AttributeError):
                pass  # it does not fit the value that is left
        self._broken.update(keys)

    def _fits(self, effect: list[Any]) -> bool:
        """False where replay would raise nothing, yet make a value that the key never had."""
        value = self.keyspace.databases[effect[1]].values.get(effect[2])
        if effect[0] == codes.STRING_WRITE:  # zeros would stand in for the part that is lost
            size = len(value) - SEAL_BYTES if type(value) is bytes else getattr(value, "size", 0)
            return bool(effect[3] <= size)
        return value is not None or effect[0] not in codes.FREEING

    def _doubtful(self) -> list[Key]:
        if self._certain is None:
            return []
        every = ((database.index, key) for database in self.keyspace.databases for key in database.values)
        return [key for key in every if key not in self._certain]

    def _drop(self, keys: list[Key]) -> None:
        for index, key in keys:
            with suppress(LookupError):
                self.keyspace.databases[index].drop(key)


def _replaced(effect: list[Any]) -> list[Key]:
    """The keys whose value after this effect does not depend on what they held before."""
    if effect[0] in (codes.RENAME, codes.COPY):
        return _touched(effect)[1:]
    return _touched(effect) if effect[0] in (codes.SET, codes.MSET, codes.DELETE, codes.STORE) else []


def _touched(effect: list[Any]) -> list[Key]:
    """A remnant may be cut short, or hold anything."""
    code, index = effect[:2]
    if code in (codes.RENAME, codes.COPY):
        keys = list(zip([index, *effect[4:5]], effect[2:4], strict=False))
    else:
        many = {codes.MSET: effect[2::2], codes.DELETE: effect[2:]}
        two = code in (codes.LIST_MOVE, codes.SET_MOVE)
        keys = [(index, key) for key in many.get(code, effect[2:4] if two else effect[2:3])]
    return [key for key in keys if key[0] in range(limits.DATABASES) and isinstance(key[1], bytes)]


def _shown(key: Key) -> str:
    return repr(key[1])[1:] + (f" in database {key[0]}" if key[0] else "")
