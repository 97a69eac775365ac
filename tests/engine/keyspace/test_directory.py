import random
from collections import Counter

import pytest

from atticd.engine.base import raw
from atticd.engine.base.errors import Corrupt
from atticd.engine.base.sizes import MIB
from atticd.engine.checksum import seal, unseal_in
from atticd.engine.keyspace.directory import Directory
from support.directory_model import DirectoryModel


@pytest.mark.parametrize(("seed", "names"), [(1, 3), (2, 60), (3, 5000)])
def test_it_agrees_with_a_dict_as_it_grows_churns_and_empties(seed, names):
    model = DirectoryModel(random.Random(seed))
    for adding in (0.95, 0.5, 0.02, 0.7):
        for _ in range(max(2 * names, 500)):
            model.change(names, adding)
        model.check()


def test_a_scan_gives_once_each_key_that_stays_while_blocks_split_and_merge():
    model = DirectoryModel(random.Random(4))
    staying = [b"stays %d" % number for number in range(100)]
    for key in staying:
        model.directory.put(key, seal(b""))
    passing, block_counts = [b"passes %d" % number for number in range(2000)], []

    def add_or_remove_all():
        present = passing[0] in model.directory
        for key in passing:
            model.directory.remove(key) if present else model.directory.put(key, seal(b""))
        block_counts.append(len(set(model.directory.slots._blocks)))

    found = Counter(model.scan(20, add_or_remove_all))
    assert all(found[key] == 1 for key in staying)
    assert min(block_counts) == 1 and max(block_counts) >= 3


def test_keys_that_crowd_the_end_of_a_block_are_all_found():
    crowd = [key for key in (b"%d" % number for number in range(20_000)) if hash(key) >> 40 & 0xFF == 0xFF]
    directory = Directory()
    for key in crowd:
        directory.put(key, seal(key))
    for key in crowd[::2]:
        directory.remove(key)
    assert len(crowd) > 40 and [directory.read(key) for key in crowd[1::2]] == crowd[1::2]
    assert sorted(directory.slots.scan(0, 1000)[1]) == sorted(crowd[1::2])


def test_space_that_one_size_gives_up_is_free_for_any_other():
    directory = Directory()
    for size in (40, 1900, 100, 700, 300, 1200):
        keys = [b"%d %d" % (size, number) for number in range(min(MIB // size, 3000))]
        for key in keys:
            directory.put(key, seal(bytes(size)))
        # Those that stay are spread over all the pages, so that no page empties by chance.
        for key in set(keys) - set(keys[::10]):
            directory.remove(key)
    assert directory.arena.held_bytes() < 1.2 * directory.sizes() + MIB // 4
    for key in directory:
        directory.remove(key)
    assert directory.arena.held_bytes() == 0


def test_picks_are_even_whatever_the_sizes():
    directory = Directory()
    for number in range(20):
        directory.put(b"%d" % number, seal(bytes(10 if number else 1000)))
    counts = Counter(directory.pick() for _ in range(10_000))
    assert len(counts) == 20 and 350 < min(counts.values()) <= max(counts.values()) < 650


def test_no_flipped_bit_of_an_entry_gives_a_wrong_value():
    directory = Directory()
    directory.put(b"key", seal(b"the value"))
    page, outcomes = directory.arena._pages[1], set()
    for bit in range(8 * (page.index(b"the value") + len(seal(b"the value")))):
        page[bit // 8] ^= 1 << bit % 8
        try:
            outcomes.add(directory.read(b"key"))
        except Corrupt:
            outcomes.add("refused")
        page[bit // 8] ^= 1 << bit % 8
    assert outcomes == {b"the value", None, "refused"}


@pytest.mark.parametrize("at", [-1, 9, 2**40])
def test_a_place_outside_a_buffer_is_refused(at):
    buffer = bytearray(seal(b"12345678"))
    for attempt in (
        lambda: raw.take(buffer, at, 8),
        lambda: raw.load64(buffer, at),
        lambda: raw.store64(buffer, at, 1),
        lambda: unseal_in(buffer, at, 16),  # compiled, this reaches the C forms
    ):
        with pytest.raises((IndexError, Corrupt)):
            attempt()
    assert unseal_in(buffer, 0, 16) == b"12345678"
