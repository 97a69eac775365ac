"""A coverage-guided fuzz target for the request parser: `make fuzz`.

However the input is split, the outcome must be the same, and nothing but ProtocolError may be raised.
"""

import sys

import atheris

with atheris.instrument_imports(include=["atticd"]):
    from test_requests import outcome


def check(data):
    step, stream = data[0] % 16 + 1 if data else 1, data[1:]
    pieces = [stream[start : start + step] for start in range(0, len(stream), step)]
    # An outline does not keep the case of a name.
    assert str(outcome(pieces, look_ahead=step % 4)).upper() == str(outcome([stream])).upper()


atheris.Setup(sys.argv, check)
atheris.Fuzz()
