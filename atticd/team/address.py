"""From the URL that a person gives to libpq's parameters."""

import os
import ssl
from collections.abc import Mapping
from ipaddress import ip_address
from pathlib import Path

from psycopg import Error
from psycopg.conninfo import conninfo_to_dict

from atticd.engine.base.errors import Refused
from atticd.team import limits

# Not PGSSLMODE: it is often set for a project's own database, and must not weaken the way to the hub.
_FROM_ENVIRONMENT = {
    "host": "PGHOST",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "user": "PGUSER",
    "password": "PGPASSWORD",
    "passfile": "PGPASSFILE",
    "sslrootcert": "PGSSLROOTCERT",
    "sslcert": "PGSSLCERT",
    "sslkey": "PGSSLKEY",
}
_FILES = ("passfile", "sslrootcert", "sslcert", "sslkey", "sslcrl")
_SYSTEM_ROOTS = "system"

# It quotes nothing, since any part of a URL that is misread may be the password.
_MALFORMED = (
    "that is not a PostgreSQL URL like postgresql://ROLE@HOST:5432/DATABASE, or it has an option that libpq "
    "does not know; in a password, write @ as %40, / as %2F and % as %25, or leave it out to be asked for it"
)


def parse(url: str) -> dict[str, str]:
    """Gives a URL's connection parameters, with what the environment adds, since the server has another."""
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url.strip()).items()}
    except (Error, UnicodeError):
        raise Refused(_MALFORMED) from None
    if not given or any("@" in given.get(name, "") for name in ("host", "port", "dbname")):
        raise Refused(_MALFORMED)
    for name, variable in _FROM_ENVIRONMENT.items():
        if os.environ.get(variable) and "service" not in given:
            given.setdefault(name, os.environ[variable])
    for name in _FILES:
        if given.get(name, _SYSTEM_ROOTS) != _SYSTEM_ROOTS:
            given[name] = str(Path(given[name]).expanduser().absolute())
    return given


def ignore_environment() -> None:
    """Drops the PG* variables, from which libpq could take another server or password at any time."""
    for variable in [name for name in os.environ if name.startswith("PG") and name != "PGSERVICEFILE"]:
        del os.environ[variable]


def with_defaults(given: Mapping[str, str]) -> dict[str, str]:
    chosen = {"connect_timeout": str(limits.TEAM_CONNECT_SECONDS_MAX), "application_name": "atticd", **given}
    if not _is_on_this_machine(given):
        chosen.setdefault("sslmode", "verify-full")
        chosen.setdefault("gssencmode", "disable")  # libpq would prefer it to TLS, whatever sslmode says
    if chosen.get("sslmode") == "verify-full" and not (Path.home() / ".postgresql/root.crt").exists():
        # The OpenSSL inside psycopg's wheel may look for the system's roots in the wrong place.
        chosen.setdefault("sslrootcert", ssl.get_default_verify_paths().cafile or _SYSTEM_ROOTS)
    return chosen | {"client_encoding": "UTF8"}


def is_unverified(given: Mapping[str, str]) -> bool:
    return not _is_on_this_machine(given) and with_defaults(given)["sslmode"] != "verify-full"


def _is_on_this_machine(given: Mapping[str, str]) -> bool:
    hosts = f"{given.get('host', '')},{given.get('hostaddr', '')}".split(",")
    return "service" not in given and all(map(_is_local, hosts))  # a service file can name any host


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("", "localhost") or host.startswith("/")
