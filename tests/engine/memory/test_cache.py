import pytest

from atticd.engine.base.errors import Corrupt
from atticd.engine.memory.cache import SealedCache


def test_a_value_is_loaded_once_and_an_absent_one_is_not_remembered():
    stored, loads = {b"a": b"one"}, []
    cache = SealedCache(10_000, lambda key: loads.append(key) or stored.get(key))
    assert [cache.get(key) for key in (b"a", b"a", b"b")] == [b"one", b"one", None]
    stored[b"b"] = b"two"
    assert cache.get_all([b"a", b"b"], 6) == [b"one", b"two"]
    assert cache.get_all([b"a", b"b"], 5) is None
    assert loads == [b"a", b"b", b"b"]


def test_a_flipped_bit_in_ram_is_never_returned():
    cache = SealedCache(10_000, lambda key: b"make test")
    cache.get(1)
    cache.values[1] = cache.values[1].replace(b"make", b"maKe")
    with pytest.raises(Corrupt):
        cache.get(1)
    with pytest.raises(Corrupt):
        cache.get_all([1], 100)


def test_it_stays_within_its_bound_and_a_discard_gives_the_room_back():
    cache = SealedCache(10_000, lambda key: bytes(1000))
    cache.get(b"kept")
    for _ in range(100):
        cache.get(b"changing")
        cache.discard(b"changing")
    assert list(cache.values) == [b"kept"]
    for key in range(100):
        cache.get(key)
        assert sum(map(len, cache.values.values())) <= 10_000
