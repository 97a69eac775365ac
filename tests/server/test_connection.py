import socket
import threading

import hiredis
import pytest

from atticd.engine import limits as engine_limits
from atticd.server import limits as server_limits
from support.server import wait_until


def lowered(**values):
    """Sets each limit in the package that has it."""
    owners = {name: server_limits if hasattr(server_limits, name) else engine_limits for name in values}
    return "import atticd.engine.limits, atticd.server.limits\n" + "".join(
        f"{owners[name].__name__}.{name} = {value}\n" for name, value in values.items()
    )


def assert_closed(raw):
    with pytest.raises(EOFError):
        raw.read()


@pytest.mark.parametrize(
    "data", [b"*100000000\r\n", b"*1\r\n$9999999999\r\n", b"*1\r\n:1\r\n", b"x" * 70_000], ids=len
)
def test_a_malformed_request_closes_only_its_own_connection(server, data):
    bystander, raw = server.raw(), server.raw()
    raw.socket.sendall(b"SET before 1\r\n" + data)
    assert raw.read() == b"OK"
    assert "Protocol error" in str(raw.read())
    assert_closed(raw)
    assert bystander.call("GET", "before") == b"1"


def test_an_http_request_runs_nothing_and_gets_no_reply(start_server):
    server = start_server("--no-auth", tcp=True)
    for start in (b"POST / HTTP/1.1\r\n", b"host: localhost\r\n"):
        raw = server.raw(tcp=True)
        raw.socket.sendall(start + b"\r\nSET posted 1\r\n")
        assert_closed(raw)
    assert server.raw().call("EXISTS", "posted") == 0


def test_an_echoed_argument_cannot_pose_as_a_reply(server):
    raw = server.raw()
    assert "unknown command" in str(raw.call("NO\r\n+OK", b"\xff\r\n:1"))
    assert raw.call("PING") == b"PONG"


def test_a_client_may_write_a_whole_pipeline_before_it_reads(server):
    raw, value = server.raw(), bytes(range(256)) * 40
    raw.socket.sendall((hiredis.pack_command(("SET", "k", value)) + b"GET k\r\n") * 3000)
    assert server.raw().call("PING") == b"PONG"
    assert [raw.read() for _ in range(6000)] == [b"OK", value] * 3000


def test_a_value_larger_than_any_segment_survives_a_crash(server):
    value = bytes(range(256)) * 100_000
    assert server.raw().call("SET", "big", value) == b"OK"
    server.kill()
    assert server.start().raw().call("GET", "big") == value


def test_a_client_that_closes_its_sending_side_gets_its_replies(server):
    raw = server.raw()
    raw.socket.sendall(b"INCR n\r\n" * 5000 + b"COMPACT\r\n*2\r\n$3\r\nGET")
    raw.socket.shutdown(socket.SHUT_WR)
    assert [raw.read() for _ in range(5001)] == [*range(1, 5001), b"OK"]
    assert_closed(raw)


def test_quit_answers_after_the_writes_before_it_and_runs_none_after(server):
    raw = server.raw()
    raw.socket.sendall(b"SET a 1\r\nQUIT\r\nSET b 1\r\n")
    assert [raw.read(), raw.read()] == [b"OK", b"OK"]
    assert_closed(raw)
    assert server.raw().call("MGET", "a", "b") == [b"1", None]


def test_a_client_that_does_not_read_makes_the_server_hold_few_replies(server):
    client, raw = server.redis(), server.raw()
    client.set("k", b"x" * 2**20)
    raw.socket.sendall(b"GET k\r\n" * 2000)
    held = wait_until(lambda: client.info("memory")["mem_clients_normal"])
    assert held < 4 * 2**20
    assert client.info("stats")["total_commands_processed"] < 1000


def test_the_client_that_holds_most_is_closed_when_all_together_hold_too_much(start_server):
    server = start_server(prelude=lowered(ALL_CLIENT_BUFFERS_BYTES_MAX=10 * 2**20))
    large, small = server.raw(), server.raw()
    start = b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%d\r\n"
    large.socket.sendall(start % (9 * 2**20) + bytes(8 * 2**20))
    small.socket.sendall(start % (4 * 2**20) + bytes(4 * 2**20) + b"\r\n")
    assert small.read() == b"OK"
    assert_closed(large)
    assert server.redis().info("memory")["mem_clients_normal"] == 0


def test_a_sender_that_outruns_the_server_is_slowed_and_not_closed(start_server):
    server = start_server(prelude=lowered(CLIENT_BUFFER_BYTES_MAX=2 * 2**20, UNREAD_REPLY_BYTES_MAX=2**20))
    raw, count = server.raw(), 40_000
    sender = threading.Thread(target=raw.socket.sendall, args=[(b"SET k " + b"v" * 200 + b"\r\n") * count])
    sender.start()
    assert all(raw.read() == b"OK" for _ in range(count))
    sender.join()


def test_a_long_pipeline_takes_turns_with_other_clients(server):
    greedy, other, count = server.raw(), server.raw(), 20_000
    greedy.socket.sendall(b"INCR n\r\n" * count)
    seen = set()
    while (value := other.call("GET", "n")) != b"%d" % count:
        seen.add(value)
    assert len(seen) > 3


def test_past_the_limit_on_clients_a_new_one_is_told_so(start_server):
    server = start_server(prelude=lowered(CLIENTS_MAX=5))
    admitted = [server.raw() for _ in range(5)]
    assert all(raw.call("PING") == b"PONG" for raw in admitted)
    assert "max number of clients" in str(server.raw().read())
    assert admitted[0].call("SET", "k", "v") == b"OK"


def test_a_flood_of_strangers_cannot_lock_out_a_client_with_the_password(start_server):
    server = start_server(tcp=True, prelude=lowered(CLIENTS_MAX=10))
    strangers = [server.raw(tcp=True) for _ in range(30)]
    assert server.raw(tcp=True).call("AUTH", server.password) == b"OK"
    assert server.raw().call("PING") == b"PONG"
    assert_closed(strangers[0])


def test_sigterm_answers_every_write_that_it_keeps(server):
    raw = server.raw()
    raw.socket.sendall(b"INCR n\r\n" * 20_000)
    acknowledged = raw.read()
    server.process.terminate()
    with pytest.raises(EOFError):
        while True:
            acknowledged = raw.read()
    assert server.process.wait(60) == 0
    assert "stopped cleanly" in server.log
    assert not (server.folder / "atticd.sock").exists()
    assert server.start().raw().call("GET", "n") == b"%d" % acknowledged
