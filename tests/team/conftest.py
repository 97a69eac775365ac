import os
from contextlib import ExitStack, closing
from itertools import count

import pytest

from atticd.team import address, member
from atticd.team.hub import Hub
from support.machines import Machine
from support.postgres import PASSWORD, Relay, documented_grants, programs_folder, running_cluster


@pytest.fixture(autouse=True)
def no_libpq_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def cluster():
    """`keeper` may create tables, `red`, `blue` and `green` are members, and `stranger` can only log in."""
    if programs_folder() is None:
        pytest.skip("PostgreSQL is not installed: initdb is neither on PATH nor in /usr/lib/postgresql")
    with running_cluster(fsync="off", shared_buffers="16MB", autovacuum="off", jit="off") as started:
        started.sql("CREATE ROLE atticd_member")
        for role in ("keeper", "stranger", "red", "blue", "green"):
            started.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
        started.sql("GRANT CREATE ON DATABASE postgres TO keeper; GRANT atticd_member TO red, blue, green")
        yield started


@pytest.fixture
def database(cluster):
    """Nobody has joined it yet."""
    cluster.sql("DROP SCHEMA IF EXISTS atticd CASCADE; ALTER DATABASE postgres RESET ALL")
    return cluster


@pytest.fixture
def hub(database):
    with closing(Hub(address.parse(database.url("keeper")))) as first:
        first.join(None)
    database.sql(documented_grants())
    return database


@pytest.fixture
def relay(cluster):
    with closing(Relay(cluster.port)) as started:
        yield started


@pytest.fixture
def blank(tmp_path):
    numbers = count()
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Machine(tmp_path / f"machine-{(seed := next(numbers))}", seed))


@pytest.fixture
def machine(hub, blank):
    """Makes a machine that has joined with a role, and shares the space `s`. It trusts the other members."""

    def joined(role, name=None, space="s", port=None, trusting=True):
        new = blank()
        if trusting:
            new.trust("red", "blue", "green")
        member.join(new, address.parse(hub.url(role, port) + "?sslmode=disable"), name)
        if space:
            new.share(space)
        return new

    return joined


@pytest.fixture
def red(machine):
    return machine("red")


@pytest.fixture
def blue(machine):
    return machine("blue")
