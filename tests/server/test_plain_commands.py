"""A plain GET or SET runs without a list of arguments. The same line typed inline has one, and must do the same."""

import hiredis

LINES = """
    gEt k, SeT k 1, GET k, set k 2, get k, GET, GET k k, SET k, SET k 3 NX, GETX k, GE k, GET k,
    RPUSH l a, GET l, SET l text, GET l, SET e 1 EX 100, SET e 2, TTL e, SET e 1 PXAT 1, GET e,
    SELECT 3, GET k, SET k three, GET k, SELECT 0, GET k,
    MULTI, SET k 4, GET k, DISCARD, GET k, WATCH k, SET k 5, MULTI, GET k, EXEC,
    CONFIG SET maxmemory 1, SET k 6, GET k, CONFIG SET maxmemory 0,
    CONFIG SET slowlog-log-slower-than 0, SLOWLOG RESET, GET k, SET k 7, SLOWLOG LEN,
    CONFIG SET slowlog-log-slower-than 10000, FLUSHALL, GET k
"""


def test_arrays_and_inline_lines_get_the_same_replies(server):
    commands, raw = [tuple(line.split()) for line in LINES.split(",")], server.raw()

    def replies(data):
        raw.socket.sendall(data)
        return [repr(raw.read()) for _ in commands]

    inline = replies("".join(" ".join(command) + "\r\n" for command in commands).encode())
    assert replies(b"".join(map(hiredis.pack_command, commands))) == inline
    assert all(any(word in reply for reply in inline) for word in ("WRONGTYPE", "OOM", "QUEUED", "three"))
