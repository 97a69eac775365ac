"""Holds entries, each a key with a short value, side by side in pages.

An entry takes a cell of the next size up, and a page has cells of one size. The cells of a size are kept
without gaps: the last one moves into the place of one that is removed. So the pages hold what is live,
whatever has come and gone, and at most one page of each size is partly empty.
"""

import random

from atticd.engine.base import raw
from atticd.engine.checksum import unseal_in

# An address is a page's number, and then an offset in that page. None is 0.
_OFFSET_BITS = 15
_PAGE_BYTES = 1 << _OFFSET_BITS
_OFFSET_MASK = _PAGE_BYTES - 1
_SHARING_BYTES_MAX = _PAGE_BYTES // 8  # a larger cell, which only a long key needs, is a page by itself

# An entry is the key's size in 4 bytes, the value's size in 2, its serial number in 6, the key and the value.
_HEADER_BYTES = 12
_PREFETCH_BYTES = 384


def _cell_bytes(size: int) -> int:
    """Rounds up by an eighth at most."""
    step = 4
    while step * 16 < size:
        step *= 2
    return (size + step - 1) & -step


class Shelf:
    """The cells of one size."""

    def __init__(self, cell_bytes: int) -> None:
        self.cell_bytes = cell_bytes
        self.page_bytes = _PAGE_BYTES if cell_bytes <= _SHARING_BYTES_MAX else cell_bytes
        self.cells_per_page = self.page_bytes // cell_bytes
        self.page_numbers: list[int] = []
        self.count = 0

    def address(self, index: int) -> int:
        number = self.page_numbers[index // self.cells_per_page]
        return number << _OFFSET_BITS | index % self.cells_per_page * self.cell_bytes


class Arena:
    def __init__(self) -> None:
        self.count = 0
        self._pages = [bytearray()]
        self._unused_numbers: list[int] = []
        self._spare: bytearray | None = None  # so that adding and removing one entry makes no page each time
        self._shelves: dict[int, Shelf] = {}

    # Reading the entry at an address

    def has_key(self, address: int, key: bytes) -> bool:
        page, at = self._pages[address >> _OFFSET_BITS], address & _OFFSET_MASK
        return raw.load32(page, at) == len(key) and raw.holds(page, at + _HEADER_BYTES, key)

    def key(self, address: int) -> bytes:
        page, at = self._pages[address >> _OFFSET_BITS], address & _OFFSET_MASK
        return raw.take(page, at + _HEADER_BYTES, raw.load32(page, at))

    def value_bytes(self, address: int) -> int:
        return raw.load32(self._pages[address >> _OFFSET_BITS], (address & _OFFSET_MASK) + 4) & 0xFFFF

    def serial(self, address: int) -> int:
        return raw.load64(self._pages[address >> _OFFSET_BITS], (address & _OFFSET_MASK) + 4) >> 16

    def value(self, address: int) -> bytes:
        page, at = self._pages[address >> _OFFSET_BITS], address & _OFFSET_MASK
        return raw.take(page, at + _HEADER_BYTES + raw.load32(page, at), self.value_bytes(address))

    def unsealed(self, address: int) -> bytes:
        """The same as `unseal(value(address))`, with one copy less."""
        page, at = self._pages[address >> _OFFSET_BITS], address & _OFFSET_MASK
        return unseal_in(page, at + _HEADER_BYTES + raw.load32(page, at), self.value_bytes(address))

    def prefetch(self, address: int) -> None:
        raw.prefetch(self._pages[address >> _OFFSET_BITS], address & _OFFSET_MASK, _PREFETCH_BYTES)

    # Changing entries. A value has under 64 KiB.

    def add(self, key: bytes, value: bytes, serial: int) -> int:
        cell_bytes = _cell_bytes(_HEADER_BYTES + len(key) + len(value))
        shelf = self._shelves.get(cell_bytes)
        if shelf is None:
            shelf = self._shelves[cell_bytes] = Shelf(cell_bytes)
        if shelf.count == len(shelf.page_numbers) * shelf.cells_per_page:
            shelf.page_numbers.append(self._add_page(shelf.page_bytes))
        address = shelf.address(shelf.count)
        shelf.count += 1
        self.count += 1
        page, at = self._pages[address >> _OFFSET_BITS], address & _OFFSET_MASK
        raw.store32(page, at, len(key))
        raw.store64(page, at + 4, serial << 16 | len(value))
        raw.put(page, at + _HEADER_BYTES, key)
        raw.put(page, at + _HEADER_BYTES + len(key), value)
        return address

    def overwrite(self, address: int, value: bytes) -> bool:
        """Replaces the value, unless the entry would then need a cell of another size."""
        page, at = self._pages[address >> _OFFSET_BITS], address & _OFFSET_MASK
        start, old_bytes = _HEADER_BYTES + raw.load32(page, at), self.value_bytes(address)
        if len(value) != old_bytes:
            if _cell_bytes(start + len(value)) != _cell_bytes(start + old_bytes):
                return False
            raw.store64(page, at + 4, self.serial(address) << 16 | len(value))
        raw.put(page, at + start, value)
        return True

    def remove(self, address: int) -> int:
        """Gives the former address of the entry that now has this one, or 0 if none has."""
        page, at = self._pages[address >> _OFFSET_BITS], address & _OFFSET_MASK
        shelf = self._shelves[_cell_bytes(_HEADER_BYTES + raw.load32(page, at) + self.value_bytes(address))]
        last = shelf.address(shelf.count - 1)
        if last != address:
            raw.put(
                page, at, raw.take(self._pages[last >> _OFFSET_BITS], last & _OFFSET_MASK, shelf.cell_bytes)
            )
        shelf.count -= 1
        self.count -= 1
        if shelf.count % shelf.cells_per_page == 0:
            self._remove_page(shelf.page_numbers.pop())
        return 0 if last == address else last

    # All the entries

    def addresses(self) -> list[int]:
        found = []
        for shelf in self._shelves.values():
            for index in range(shelf.count):
                found.append(shelf.address(index))
        return found

    def pick(self) -> int:
        """The address of any entry, each as likely as the others."""
        index = random.randrange(self.count)
        for shelf in self._shelves.values():
            if index < shelf.count:
                break
            index -= shelf.count
        return shelf.address(index)

    def held_bytes(self) -> int:
        return sum(map(len, self._pages))

    def _add_page(self, size: int) -> int:
        if size == _PAGE_BYTES and self._spare is not None:
            page, self._spare = self._spare, None
        else:
            page = bytearray(size)
        if not self._unused_numbers:
            self._pages.append(page)
            return len(self._pages) - 1
        number = self._unused_numbers.pop()
        self._pages[number] = page
        return number

    def _remove_page(self, number: int) -> None:
        if len(self._pages[number]) == _PAGE_BYTES:
            self._spare = self._pages[number]
        self._pages[number] = self._pages[0]
        self._unused_numbers.append(number)
