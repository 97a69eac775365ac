"""Finds an arena's entries by key. It grows and shrinks one small block at a time, so it never pauses for long.

A key's code is part of Python's keyed hash of it. The code's first bits choose a block, and the next ones its
home among the block's slots (extendible hashing, with linear probing). A slot holds those bits, a few more to
tell most other keys apart, and the entry's address. So keys lie in about the order of their codes, and a scan
in that order is not upset by anything that happens between its steps.
"""

from atticd.engine.base import raw
from atticd.engine.base.errors import Corrupt
from atticd.engine.keyspace.arena import Arena

# Each power is spelled out, since in C a 1 that is shifted by a variable has only 32 bits.
_CODE_BITS, _CODES = 48, 1 << 48  # a cursor is a code, and some clients hold a cursor in a double
_ADDRESS_BITS, _ADDRESS_MASK = 42, (1 << 42) - 1
_MARK_BITS, _MARK_MASK = 21, (1 << 21) - 1
_HOME_BITS, _HOMES = 10, 1 << 10
_EXTRA_BITS = _MARK_BITS - _HOME_BITS
_SLOT_BYTES = 8
_SPLIT_ABOVE = _HOMES * 3 // 4
_MERGE_BELOW = _HOMES // 4  # for two blocks together
_TAIL_SLOTS = 16


def _code(key: bytes) -> int:
    hashed = hash(key)
    return hashed & (_CODES - 1)


def _home(mark: int) -> int:
    return (mark >> _EXTRA_BITS) * _SLOT_BYTES


class Block:
    """The slots of the codes that share their first `depth` bits. An empty slot is 0, and the last one always is."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.count = 0
        self.slots = bytearray((_HOMES + _TAIL_SLOTS) * _SLOT_BYTES)

    def mark(self, code: int) -> int:
        """The part of a code that a slot holds."""
        return code >> (_CODE_BITS - _MARK_BITS - self.depth) & _MARK_MASK

    def add(self, code: int, address: int) -> None:
        mark = self.mark(code)
        at = _home(mark)
        while raw.load64(self.slots, at):
            at += _SLOT_BYTES
        if at + _SLOT_BYTES == len(self.slots):
            self.slots += bytes(_TAIL_SLOTS * _SLOT_BYTES)
        raw.store64(self.slots, at, mark << _ADDRESS_BITS | address)
        self.count += 1

    def place_of(self, code: int, address: int) -> int:
        at = _home(self.mark(code))
        while slot := raw.load64(self.slots, at):
            if slot & _ADDRESS_MASK == address:
                return at
            at += _SLOT_BYTES
        raise Corrupt("a key in memory has changed; restart to load it from disk")

    def remove(self, gap: int) -> None:
        """Moves later slots back, so that none has an empty slot between its home and itself."""
        at = gap + _SLOT_BYTES
        while slot := raw.load64(self.slots, at):
            if _home(slot >> _ADDRESS_BITS) <= gap:
                raw.store64(self.slots, gap, slot)
                gap = at
            at += _SLOT_BYTES
        raw.store64(self.slots, gap, 0)
        self.count -= 1


class Slots:
    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self._depth = 0
        self._blocks = [
            Block(0)
        ]  # by a code's first `_depth` bits, so a shallower block is here several times

    def find(self, key: bytes) -> int:
        """The address of the key's entry, or 0."""
        code = _code(key)
        block = self._block(code)
        mark = block.mark(code)
        at = _home(mark)
        while slot := raw.load64(block.slots, at):
            if slot >> _ADDRESS_BITS == mark and self._arena.has_key(slot & _ADDRESS_MASK, key):
                return slot & _ADDRESS_MASK
            at += _SLOT_BYTES
        return 0

    def add(self, key: bytes, address: int) -> None:
        code = _code(key)
        block = self._block(code)
        block.add(code, address)
        if block.count > _SPLIT_ABOVE:
            self._split(code, block)

    def move(self, key: bytes, address: int, new_address: int) -> None:
        code = _code(key)
        block = self._block(code)
        raw.store64(
            block.slots, block.place_of(code, address), block.mark(code) << _ADDRESS_BITS | new_address
        )

    def remove(self, key: bytes, address: int) -> None:
        code = _code(key)
        block = self._block(code)
        block.remove(block.place_of(code, address))
        while block.depth and block.count < _MERGE_BELOW:
            twin = self._block(code ^ (_CODES >> block.depth))
            if twin.depth != block.depth or block.count + twin.count >= _MERGE_BELOW:
                break
            merged = self._install(code, block.depth - 1)
            self._refile(block)
            self._refile(twin)
            block = merged

    def prefetch(self, keys: list[bytes]) -> None:
        """Fetches the keys' slots, and then their entries, so that the processor waits for RAM twice in all."""
        for key in keys:
            code = _code(key)
            block = self._block(code)
            raw.prefetch(block.slots, _home(block.mark(code)), _SLOT_BYTES)
        for key in keys:
            code = _code(key)
            block = self._block(code)
            mark = block.mark(code)
            at = _home(mark)
            while slot := raw.load64(block.slots, at):
                if slot >> _ADDRESS_BITS == mark:
                    self._arena.prefetch(slot & _ADDRESS_MASK)
                    break
                at += _SLOT_BYTES

    def scan(self, cursor: int, count: int) -> tuple[int, list[bytes]]:
        """The next cursor, and the `count` keys with the lowest codes from `cursor` on. 0 starts and ends a scan."""
        found: list[tuple[int, bytes]] = []
        start = cursor
        while start < _CODES and len(found) <= count:
            start = self._gather(start, count, found)
        found.sort()
        if len(found) <= count:
            return 0, [key for _, key in found]
        last = found[count - 1][0]
        return (last + 1) % _CODES, [key for code, key in found if code <= last]

    def _gather(self, start: int, count: int, found: list[tuple[int, bytes]]) -> int:
        """Adds one block's keys from the code `start` on, until there are enough. Gives the next block's start."""
        block = self._block(start)
        for at in range(_home(block.mark(start)), len(block.slots), 8):
            if slot := raw.load64(block.slots, at):
                key = self._arena.key(slot & _ADDRESS_MASK)
                if _code(key) >= start:
                    found.append((_code(key), key))
            elif len(found) > count:
                break  # every key after an empty slot has a higher code than those before it
        return (start | ((_CODES >> block.depth) - 1)) + 1

    def _block(self, code: int) -> Block:
        return self._blocks[code >> (_CODE_BITS - self._depth)]

    def _split(self, code: int, block: Block) -> None:
        if block.depth == self._depth:
            doubled = self._blocks * 2
            doubled[::2] = doubled[1::2] = self._blocks
            self._blocks, self._depth = doubled, self._depth + 1
        self._install(code, block.depth + 1)
        self._install(code ^ (_CODES >> (block.depth + 1)), block.depth + 1)
        self._refile(block)

    def _install(self, code: int, depth: int) -> Block:
        """Gives the codes that share `depth` bits with this one an empty block."""
        block, places = Block(depth), 1 << (self._depth - depth)
        first = code >> (_CODE_BITS - self._depth) & -places
        self._blocks[first : first + places] = [block] * places
        return block

    def _refile(self, replaced: Block) -> None:
        for at in range(0, len(replaced.slots), 8):
            if slot := raw.load64(replaced.slots, at):
                code = _code(self._arena.key(slot & _ADDRESS_MASK))
                self._block(code).add(code, slot & _ADDRESS_MASK)
