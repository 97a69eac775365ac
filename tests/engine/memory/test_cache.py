import random
import tracemalloc
from array import array

import pytest
from msgspec import msgpack

from atticd.engine.base.errors import Corrupt
from atticd.engine.memory.cache import RecordCache


def held(cache, keys):
    return {key: value for key, value in zip(keys, cache.get_all(array("Q", keys)), strict=True) if value}


@pytest.mark.parametrize("bytes_max", [4_000, 30_000, 10**9])
def test_it_agrees_with_a_dict_but_for_what_it_evicts(bytes_max):
    draw, cache, model = random.Random(bytes_max), RecordCache(bytes_max), {}
    keys = [*range(1, 200), *(draw.randrange(1, 2**63) for _ in range(200))]
    for _ in range(10_000):
        key, action = draw.choice(keys), draw.random()
        if action < 0.5:
            model[key] = draw.randbytes(draw.randrange(1, 300))
            cache.put(key, model[key])
            assert cache.get(key) == model[key]
        elif action < 0.7:
            model.pop(key, None)
            cache.discard(key)
        else:
            assert cache.get(key) in (model.get(key), None)
        assert cache.used_bytes <= bytes_max
    found = held(cache, keys)
    assert found.items() <= model.items()
    assert len(found) == sum(value is not None for value in cache.values)  # none is cut off from its key
    assert found == model or bytes_max < 10**9
    for key in keys:
        cache.discard(key)
    assert cache.used_bytes == 0


@pytest.mark.parametrize("read", [RecordCache.get, lambda cache, key: held(cache, [key])])
def test_a_flipped_bit_in_ram_is_never_returned(read):
    cache = RecordCache(10_000)
    cache.put(1, b"make test")
    cache.values[cache.values.index(b"make test")] = b"maKe test"
    with pytest.raises(Corrupt):
        read(cache, 1)
    assert cache.get(1) is None


@pytest.mark.parametrize("times_its_size", [1.25, 2, 10])
def test_past_its_size_it_hits_as_often_as_its_size_allows(times_its_size):
    draw, cache, hits = random.Random(1), RecordCache(200 * 1000), 0
    for _ in range(10_000):
        key = draw.randrange(int(200 * times_its_size)) + 1
        if cache.get(key):
            hits += 1
        else:
            cache.put(key, bytes(872))
    assert hits / 10_000 > 0.9 / times_its_size


def test_what_is_read_often_outlasts_a_flood_of_new_values():
    cache, often = RecordCache(200 * 1000), range(1, 21)
    for key in range(1, 3000):
        cache.put(key, bytes(872))
        held(cache, often)
    assert len(held(cache, often)) == len(often)


def test_a_value_that_would_crowd_out_the_rest_is_not_kept():
    cache = RecordCache(10_000)
    cache.put(1, b"small")
    cache.put(2, b"old")
    cache.put(2, bytes(9000))
    assert held(cache, [1, 2]) == {1: b"small"}


def test_it_takes_no_more_memory_than_its_bound():
    tracemalloc.start()
    try:
        cache = RecordCache(1_000_000)
        for key in range(1, 1000):
            cache.put(key, msgpack.encode([key, "text " * 500]))
        assert tracemalloc.get_traced_memory()[0] < 1_000_000
    finally:
        tracemalloc.stop()
