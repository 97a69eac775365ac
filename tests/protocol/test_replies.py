import hiredis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atticd.protocol.replies import ReplyTooLarge, ReplyWriter
from atticd.protocol.values import NULL_ARRAY, OK, Pairs, SetOf, error, verbatim


def encoded(reply, resp3):
    writer = ReplyWriter(10**6)
    writer.resp3 = resp3
    writer.write(reply)
    return writer.take()


plain = (
    st.none()
    | st.binary()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_subnormal=False)
)


@given(
    st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(st.binary(), inner), max_leaves=10)
)
def test_hiredis_reads_resp3_back(reply):
    reader = hiredis.Reader()
    reader.feed(encoded(reply, resp3=True))
    assert reader.gets() == reply


@pytest.mark.parametrize(
    ("reply", "resp2", "resp3"),
    [
        (OK, b"+OK\r\n", b"+OK\r\n"),
        (None, b"$-1\r\n", b"_\r\n"),
        (NULL_ARRAY, b"*-1\r\n", b"_\r\n"),
        (True, b":1\r\n", b":1\r\n"),
        ("é", b"$2\r\n\xc3\xa9\r\n", b"$2\r\n\xc3\xa9\r\n"),
        (2.0, b"$1\r\n2\r\n", b",2\r\n"),
        ({1: 2}, b"*2\r\n:1\r\n:2\r\n", b"%1\r\n:1\r\n:2\r\n"),
        (SetOf([1]), b"*1\r\n:1\r\n", b"~1\r\n:1\r\n"),
        (Pairs([(1, 2)]), b"*2\r\n:1\r\n:2\r\n", b"*1\r\n*2\r\n:1\r\n:2\r\n"),
        (verbatim("a"), b"$1\r\na\r\n", b"=5\r\ntxt:a\r\n"),
        (error("ERR a\r\n+OK"), b"-ERR a  +OK\r\n", b"-ERR a  +OK\r\n"),
    ],
)
def test_each_type_in_both_versions(reply, resp2, resp3):
    assert (encoded(reply, resp3=False), encoded(reply, resp3=True)) == (resp2, resp3)


def test_a_reply_over_the_limit_leaves_no_part_behind():
    writer = ReplyWriter(100)
    writer.write(OK)
    with pytest.raises(ReplyTooLarge):
        writer.write([b"x" * 60, b"x" * 60])
    assert (writer.size(), writer.take()) == (5, b"+OK\r\n")


@pytest.mark.parametrize("size", [10, 9_000, 16_384, 16_385, 50_000])
def test_replies_stay_whole_and_in_order_past_the_end_of_the_buffer(size):
    writer, item = ReplyWriter(3 * size + 100), b"x" * size
    writer.write(item)
    with pytest.raises(ReplyTooLarge):
        writer.write([b"y" * (size + 100)] * 2)
    writer.write([item, 10**18, -1])
    bulk = b"$%d\r\n%b\r\n" % (size, item)
    assert writer.take() == bulk + b"*3\r\n" + bulk + b":1000000000000000000\r\n:-1\r\n"
    assert (writer.size(), writer.take()) == (0, b"")
