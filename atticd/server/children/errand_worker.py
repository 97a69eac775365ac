"""The child process that runs errands: long calls with no side effect, such as redacting a large text."""

import os
import pickle

from msgspec import msgpack

from atticd.engine.base.errors import Refused
from atticd.server.children.child import Channel

_NICENESS = 5


def main(server: Channel) -> None:
    os.nice(_NICENESS)
    for request in server.requests():
        server.send(_answer(msgpack.decode(request)))
        del request  # it is large, and may be a text that is about to be forgotten


def _answer(request: bytes) -> bytes:
    function, arguments = pickle.loads(request)  # only the server that started us can write to our socket
    try:
        return pickle.dumps(function(*arguments))
    except Refused as refusal:
        return pickle.dumps(refusal)
