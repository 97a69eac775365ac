import contextlib
import tracemalloc

import hiredis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atticd.protocol.inline import ProtocolError
from atticd.protocol.requests import RequestParser, name_number

requests = st.lists(st.lists(st.binary(max_size=20), min_size=1, max_size=4), min_size=1, max_size=4)


def new_parser():
    return RequestParser(
        arguments_max=100, value_bytes_max=1000, request_bytes_max=2000, inline_bytes_max=200
    )


def following(parser, look_ahead):
    """The next request, which must be as its outline says. A SET is taken from the outline alone."""
    parser.look_ahead(look_ahead)
    if (outline := parser.outline()) is None:
        return parser.next()
    last_word = parser.last_word()
    if (outline.name, outline.count) == (name_number("SET"), 3):
        parser.skip()
        return [b"SET", outline.key, last_word]
    request = parser.next()
    assert (outline.count, outline.key, last_word) == (len(request), [*request, b""][1], request[-1])
    return request


def outcome(pieces, look_ahead=0):
    """The requests in the pieces, then the error if there is one."""
    parser, found = new_parser(), []
    try:
        for piece in pieces:
            parser.feed(piece)
            while request := following(parser, look_ahead):
                found.append(request)
    except ProtocolError as error:
        found.append(str(error))
    return found


def bytewise(data):
    return [data[index : index + 1] for index in range(len(data))]


def packed(commands):
    return b"".join(hiredis.pack_command(tuple(command)) for command in commands)


@given(
    requests,
    st.sampled_from([b"", b"PING\r\n", b"*0\r\n", b"*1\r\n$x", b"*2\r\n$1\r\na\r\n!", b"*999\r\n"]),
    requests,
)
def test_looking_ahead_changes_neither_the_requests_nor_the_place_of_an_error(before, between, after):
    data = packed([*before, [b"SET", b"k", b"v"]]) + between + packed(after)
    for cut in range(len(data)):
        assert outcome([data[:cut], data[cut:]], look_ahead=2) == outcome([data])


def test_outlined_requests_still_count_as_held():
    parser = new_parser()
    parser.feed(packed([[b"PING"], [b"ECHO", bytes(900)], [b"GET", b"key"]]))
    parser.next()
    assert parser.look_ahead(5) == [bytes(900), b"key"]
    assert parser.held_bytes() > 900
    assert len(list(iter(parser.next, None))) == 2
    assert parser.held_bytes() == 0


@given(requests)
def test_agrees_with_hiredis_wherever_the_bytes_are_split(commands):
    data = packed(commands)
    oracle = hiredis.Reader()
    oracle.feed(data)
    expected = list(iter(oracle.gets, False))
    assert outcome(bytewise(data)) == expected
    for cut in range(len(data) + 1):
        assert outcome([data[:cut], data[cut:]]) == expected


@given(requests)
def test_bytes_may_pile_up_before_they_are_parsed(commands):
    parser = new_parser()
    for piece in bytewise(packed(commands)):
        parser.feed(piece)
    assert parser.held_bytes() == len(packed(commands))
    assert list(iter(parser.next, None)) == commands
    assert parser.held_bytes() == 0


@given(
    requests,
    st.lists(st.tuples(st.integers(0), st.binary(max_size=2) | st.sampled_from([b"\r\n", b"-", b"99"]))),
)
def test_mangled_input_has_one_outcome_however_it_is_split(commands, edits):
    data = bytearray(packed(commands))
    for place, replacement in edits:
        place %= len(data) + 1
        data[place : place + 1] = replacement
    assert outcome([bytes(data)]) == outcome(bytewise(bytes(data)))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"PING\r\n", [[b"PING"]]),
        (b"  set  a\tb \n", [[b"set", b"a", b"b"]]),
        (b"\r\n\n*0\r\n*-1\r\nPING\r\n", [[b"PING"]]),
        (b'SET "a b" "\\x41\\n\\"\\q" ""\r\n', [[b"SET", b"a b", b'A\n"q', b""]]),
        (b"SET 'it\\'s' '\\n' k\"e y\"\r\n", [[b"SET", b"it's", b"\\n", b"ke y"]]),
        (b'SET "open\r\n', ["unbalanced quotes in request"]),
        (b'SET "a"b\r\n', ["unbalanced quotes in request"]),
        (b"x" * 201, ["too big inline request"]),
        (b"*101\r\n", ["invalid multibulk length"]),
        (b"*x\r\n", ["invalid multibulk length"]),
        (b"*\r\n", ["invalid multibulk length"]),
        (b"*1\n", ["invalid multibulk length"]),
        (b"*" + b"9" * 30, ["invalid multibulk length"]),
        (b"*1\r\n:1\r\n", ["expected '$', got ':'"]),
        (b"*1\r\n*1\r\n", ["expected '$', got '*'"]),
        (b"*1\r\n$-1\r\n", ["invalid bulk length"]),
        (b"*1\r\n$01\r\na\r\n", ["invalid bulk length"]),
        (b"*1\r\n$1001\r\n", ["invalid bulk length"]),
        (b"*1\r\n$1\r\nab\r\n", ["a bulk string is longer than it says"]),
        (
            b"*3\r\n" + (b"$900\r\n" + b"x" * 900 + b"\r\n") * 2 + b"$900\r\n",
            ["the request is longer than 2000 bytes"],
        ),
        (b"PING\r\n*1\r\n+no\r\nPING\r\n", [[b"PING"], "expected '$', got '+'"]),
    ],
)
def test_known_inputs(data, expected):
    assert outcome([data]) == outcome(bytewise(data)) == expected


@pytest.mark.parametrize("claim", [b"*100000000\r\n", b"*1000000\r\n", b"*1\r\n$100000000\r\n"])
def test_a_claimed_size_allocates_nothing(claim):
    parser = RequestParser(2**20, 2**27, 2**28, 2**16)
    tracemalloc.start()
    try:
        parser.feed(claim)
        with contextlib.suppress(ProtocolError):
            parser.next()
        assert tracemalloc.get_traced_memory()[1] < 10_000
    finally:
        tracemalloc.stop()
