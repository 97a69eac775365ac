import json
import os

import pytest
import redis

from atticd import __version__
from support.server import atticd


def test_url_starts_a_server_that_status_describes_and_stop_ends(unserved):
    absent = atticd("status", "--dir", unserved, "--json")
    assert (absent.returncode, json.loads(absent.stdout)["running"]) == (3, False)
    assert not unserved.exists()

    with redis.from_url(atticd("--dir", unserved, "url").stdout.strip()) as client:
        assert client.execute_command("FACT", "SET", "user/a", "text") == 1
    status = json.loads(atticd("status", "--dir", unserved, "--json").stdout)
    assert (status["atticd_version"], status["facts"]) == (__version__, 1)
    described = atticd("status", "--dir", unserved).stdout
    assert f"127.0.0.1:{status['tcp_port']}" in described
    assert (unserved / "password").read_text().strip() not in described + str(status)

    assert "Stopped" in atticd("stop", "--dir", unserved).stdout
    assert "stopped cleanly" in (unserved / "server.log").read_text()
    assert atticd("stop", "--dir", unserved).returncode == 0


@pytest.mark.parametrize("options", [{}, {"tcp": True}])
def test_the_url_of_a_server_without_tcp_or_a_password_works_too(start_server, options):
    server = start_server("--no-auth", "--maxmemory", "1.5 GiB", **options)
    address = atticd("url", "--dir", server.folder).stdout.strip()
    assert "@" not in address
    with redis.from_url(address) as client:
        assert client.config_get("maxmemory") == {"maxmemory": str(3 << 29)}


def test_the_shell_can_complete_verbs():
    asked = {"_ATTICD_COMPLETE": "complete_bash", "COMP_WORDS": "atticd fact hi", "COMP_CWORD": "2"}
    assert atticd(env=os.environ | asked).stdout.split() == ["history"]


def test_a_size_means_what_it_does_in_redis_wherever_it_is_given(start_server):
    client = start_server("--maxmemory", "500m").redis()
    assert client.config_get("maxmemory") == {"maxmemory": "500000000"}
    for size, meant in {
        "500m": 500 * 10**6,
        "500MB": 500 << 20,
        "2k": 2000,
        "1.5GiB": 3 << 29,
        "7b": 7,
    }.items():
        client.config_set("maxmemory", size)
        assert client.config_get("maxmemory") == {"maxmemory": str(meant)}
