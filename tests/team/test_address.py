import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from atticd.engine.base.errors import Refused
from atticd.team import HubError, address, member
from support.postgres import CERTIFIED_NAME, PASSWORD
from support.programs import program


def mode(url):
    return address.with_defaults(address.parse(url)).get("sslmode")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://db.example.com/m",
        "postgres://192.0.2.1/m",
        "postgresql://[2001:db8::1]/m",
        "postgresql://localhost.example.com/m",
        "postgresql://localhost,db.example.com/m",
        "postgresql://localhost/m?host=db.example.com",
        "postgresql://localhost/m?hostaddr=192.0.2.1",
        "host=db.example.com dbname=m",
        "service=hub",
    ],
)
def test_a_hub_on_another_machine_needs_verified_tls(url, monkeypatch):
    monkeypatch.setenv("PGSSLMODE", "disable")
    assert mode(url) == "verify-full"


@pytest.mark.parametrize(
    "host", ["", "localhost", "LOCALHOST:5433", "127.0.0.1", "[::1]", "%2Frun%2Fpostgresql"]
)
def test_a_hub_on_this_machine_does_not(host):
    assert mode(f"postgresql://{host}/m") is None


def test_only_the_url_can_ask_for_less():
    assert mode("postgresql://db.example.com/m?sslmode=require") == "require"
    assert address.is_unverified(address.parse("postgresql://db.example.com/m?sslmode=require"))
    assert not address.is_unverified(address.parse("postgresql://db.example.com/m"))


def test_the_environment_and_relative_paths_are_settled_at_the_join(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PGHOST", "db.example.com")
    monkeypatch.setenv("PGPASSWORD", "p")
    given = address.parse(" postgresql:///m?sslrootcert=ca.pem\r\n")
    assert given == {
        "host": "db.example.com",
        "dbname": "m",
        "password": "p",
        "sslrootcert": f"{tmp_path}/ca.pem",
    }
    assert mode("postgresql:///m") == "verify-full"


@pytest.mark.parametrize(
    "url",
    [
        "",
        "hush",
        "mysql://u:hush@localhost/m",
        "postgresql://u:pa@hush@localhost/m",
        "postgresql://u:pa/hush@localhost/m",
        "postgresql://u:hush/p?ss@localhost/m",
        "postgresql://u:hush%zz@localhost/m",
        "postgresql://u:hush%ff@localhost/m",
        "postgresql://u:hush@localhost/m?colour=red",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(Refused, match="not a PostgreSQL URL") as refusal:
        address.parse(url)
    assert "hush" not in str(refusal.value)


def test_the_default_checks_the_certificate_and_its_name(hub, blank, scratch_home):
    program("openssl")

    def join(name, roots=""):
        # The name makes it a hub elsewhere, and `hostaddr` keeps the connection to our own.
        url = hub.url("red").replace("127.0.0.1", name) + f"?hostaddr=127.0.0.1{roots}"
        return member.join(blank(), address.parse(url))

    with pytest.raises(HubError, match=r"certificate.*sslrootcert"):
        join(CERTIFIED_NAME)
    with pytest.raises(HubError, match="does not match host name"):
        join("other.test", f"&sslrootcert={hub.certificate}")
    assert join(CERTIFIED_NAME, f"&sslrootcert={hub.certificate}").name == "red"
    (scratch_home / ".postgresql").mkdir()
    (scratch_home / ".postgresql/root.crt").write_bytes(hub.certificate.read_bytes())
    assert join(CERTIFIED_NAME).name == "red"


def test_the_default_does_not_fall_back_to_plain_text(blank):
    def decline_tls(listener):
        with listener.accept()[0] as caller:
            caller.recv(8)
            caller.sendall(b"N")
            return caller.recv(100)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        heard = pool.submit(decline_tls, listener)
        url = f"postgresql://red@{CERTIFIED_NAME}:{listener.getsockname()[1]}/m?hostaddr=127.0.0.1"
        with pytest.raises(HubError, match="does not support SSL"):
            member.join(blank(), address.parse(url))
    assert b"red" not in heard.result()


def test_a_password_in_pgpass_is_used_and_not_copied(hub, blank, scratch_home):
    (scratch_home / ".pgpass").write_text(f"127.0.0.1:*:*:red:{PASSWORD}\n")
    (scratch_home / ".pgpass").chmod(0o600)
    red = blank()
    member.join(red, address.parse(hub.url("red").replace(f":{PASSWORD}", "")))
    assert not any(PASSWORD in path.read_text() for path in red.folder.iterdir())
