"""Hashes and sets, and what sorted sets share with them."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from atticd.engine.keyspace import codes
from atticd.engine.keyspace.positions import Positions
from atticd.engine.keyspace.value import Value, in_pieces

_EMPTY_BYTES = 200
_MEMBER_BYTES = 80  # a dict slot and an object header
_FIELD_BYTES = 120


class Members(Value):
    __slots__ = ("cached_positions", "members")

    def __init__(self) -> None:
        self.members: dict[bytes, Any] = {}
        self.cached_positions: Positions | None = None  # made when first needed
        self.size = _EMPTY_BYTES

    def __len__(self) -> int:
        return len(self.members)

    def copy(self) -> Self:
        copied = type(self)()
        copied.members, copied.size = self.members.copy(), self.size
        return copied

    def positions(self) -> Positions:
        if self.cached_positions is None:
            self.cached_positions = Positions(self.members)
        return self.cached_positions


class Hash(Members):
    __slots__ = ()
    type_name = "hash"

    def set(self, items: Sequence[bytes]) -> None:
        fields = self.members
        for index in range(0, len(items), 2):
            field, value = items[index], items[index + 1]
            old = fields.get(field)
            fields[field] = value
            if old is not None:
                self.size += len(value) - len(old)
                continue
            self.size += len(field) + len(value) + _FIELD_BYTES
            if self.cached_positions is not None:
                self.cached_positions.add(field)

    def remove(self, items: Sequence[bytes]) -> None:
        for field in items:
            self.size -= len(field) + len(self.members.pop(field)) + _FIELD_BYTES
            if self.cached_positions is not None:
                self.cached_positions.remove(field)

    def dump(self) -> Iterator[tuple[int, list[Any]]]:
        for piece in in_pieces((len(pair[0]) + len(pair[1]), pair) for pair in self.members.items()):
            yield codes.HASH_SET, piece


class Set(Members):
    __slots__ = ()
    type_name = "set"

    def add(self, items: Sequence[bytes]) -> None:
        members = self.members
        for member in items:
            if member not in members:
                members[member] = 1.0  # its score, where a sorted-set command takes a set
                self.size += len(member) + _MEMBER_BYTES
                if self.cached_positions is not None:
                    self.cached_positions.add(member)

    def remove(self, items: Sequence[bytes]) -> None:
        for member in items:
            del self.members[member]
            self.size -= len(member) + _MEMBER_BYTES
            if self.cached_positions is not None:
                self.cached_positions.remove(member)

    def dump(self) -> Iterator[tuple[int, list[Any]]]:
        for piece in in_pieces((len(member), (member,)) for member in self.members):
            yield codes.SET_ADD, piece
