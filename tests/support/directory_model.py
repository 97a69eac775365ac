"""A keyspace directory beside a dict, which must agree after any changes."""

from atticd.engine import limits
from atticd.engine.checksum import seal, unseal
from atticd.engine.keyspace.directory import Directory
from atticd.engine.keyspace.members import Set
from atticd.engine.keyspace.value import size_of

_SHORT = limits.SHORT_STRING_BYTES_MAX
_KEY_PADDINGS = (0,) * 200 + (100, 2100, 4096, 40_000, 70_000)


class DirectoryModel:
    def __init__(self, chance):
        self.chance = chance
        self.directory = Directory()
        self.expected = {}

    def change(self, names, adding):
        """Sets one of so many keys with the probability `adding`, and otherwise removes it."""
        number = self.chance.randrange(names)
        key = (b"%d" % number if number else b"") + bytes(_KEY_PADDINGS[number % len(_KEY_PADDINGS)])
        old = self.expected.get(key)
        assert self.directory.get(key) == old and (key in self.directory) == (old is not None)
        if self.chance.random() < adding:
            value = self.expected[key] = self._value()
            assert self.directory.put(key, value) == (-1 if old is None else size_of(old))
        elif old is not None:
            assert self.directory.remove(key) == size_of(self.expected.pop(key))

    def check(self):
        directory, expected = self.directory, self.expected
        assert len(directory) == len(expected) and list(directory) == list(expected)
        assert directory.sizes() == sum(len(key) + size_of(value) for key, value in expected.items())
        for key, value in expected.items():
            assert directory.read(key) == (unseal(value) if type(value) is bytes else value)
        assert sorted(self.scan(self.chance.choice((7, 100, 10**9)))) == sorted(expected)
        assert not expected or directory.pick() in expected

    def scan(self, count, between=lambda: None):
        cursor, found = self.directory.slots.scan(0, count)
        while cursor:
            between()
            cursor, keys = self.directory.slots.scan(cursor, count)
            found += keys
        return found

    def _value(self):
        chance = self.chance
        if chance.random() < 0.1:
            return Set()
        low, high = chance.choice(((0, 20), (0, 20), (0, 400), (_SHORT - 12, _SHORT), (0, 3 * _SHORT)))
        return seal(chance.randbytes(chance.randint(low, high)))
