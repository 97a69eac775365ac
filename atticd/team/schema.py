"""The hub's tables, in SQL that both PostgreSQL and CockroachDB document."""

from typing import Any

from psycopg import Connection

from atticd.team import HubError

# A person's own space is there for their role alone. CockroachDB allows no subquery in a policy.
_VISIBLE = "(space NOT LIKE 'user:%' OR login = current_user)"
_SENT_AS_ONESELF = "login = current_user AND (space NOT LIKE 'user:%' OR space = 'user:' || sender)"
_SENDER = """
    sender VARCHAR(255) NOT NULL,
    login VARCHAR(255) NOT NULL DEFAULT current_user,
    FOREIGN KEY (sender, login) REFERENCES atticd.members (name, login)"""

# Only append: a hub's version is the number of these that it has had.
MIGRATIONS: list[list[str]] = [
    [
        "CREATE TABLE atticd.hub (version INT8 PRIMARY KEY)",
        "INSERT INTO atticd.hub VALUES (0)",
        """CREATE TABLE atticd.members (
            name VARCHAR(255) PRIMARY KEY,
            login VARCHAR(255) NOT NULL DEFAULT current_user,
            UNIQUE (name, login))""",
        f"CREATE TABLE atticd.spaces (space VARCHAR(1024) PRIMARY KEY, {_SENDER})",
        f"""CREATE TABLE atticd.changes (
            space VARCHAR(1024) NOT NULL,
            seq INT8 NOT NULL CHECK (seq > 0),
            mark VARCHAR(16) NOT NULL,
            item VARCHAR(25) NOT NULL,
            version VARCHAR(24) NOT NULL,
            author VARCHAR(255) NOT NULL,
            erases BOOL NOT NULL,
            body TEXT,
            {_SENDER},
            PRIMARY KEY (space, seq))""",
        "CREATE INDEX changes_by_item ON atticd.changes (item, space, erases, version)",
        "ALTER TABLE atticd.members ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY reading ON atticd.members FOR SELECT USING (true)",
        "CREATE POLICY joining ON atticd.members FOR INSERT WITH CHECK (login = current_user)",
        "ALTER TABLE atticd.spaces ENABLE ROW LEVEL SECURITY",
        f"CREATE POLICY locking ON atticd.spaces USING {_VISIBLE} WITH CHECK ({_SENT_AS_ONESELF})",
        "ALTER TABLE atticd.changes ENABLE ROW LEVEL SECURITY",
        f"CREATE POLICY reading ON atticd.changes FOR SELECT USING {_VISIBLE}",
        f"CREATE POLICY sending ON atticd.changes FOR INSERT WITH CHECK ({_SENT_AS_ONESELF})",
        f"""CREATE POLICY erasing ON atticd.changes FOR UPDATE
            USING ({_VISIBLE} AND body IS NOT NULL) WITH CHECK (body IS NULL)""",
    ],
]


def migrate(connection: Connection[Any]) -> bool:
    """Inside a transaction. False if there was nothing to do, which needs no right to create."""

    def value(query: str) -> Any:
        return (connection.execute(query).fetchone() or [None])[0]

    if (encoding := value("SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise HubError(f"the database's encoding is {encoding}, which cannot hold every text; use a UTF8 one")
    exists = value("SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = 'atticd' AND tablename = 'hub'")
    version = value("SELECT version FROM atticd.hub") if exists else 0
    if version >= len(MIGRATIONS):
        check_version(version)
        return False
    if exists:  # whoever migrates second waits here, and then finds the work done
        version = value("SELECT version FROM atticd.hub FOR UPDATE")
    elif not value("SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = 'atticd'"):
        connection.execute("CREATE SCHEMA atticd")
    for migration in MIGRATIONS[version:]:
        for statement in migration:
            connection.execute(statement)
    connection.execute("UPDATE atticd.hub SET version = %s", [len(MIGRATIONS)])
    return True


def check_version(version: int) -> None:
    if version > len(MIGRATIONS):
        raise HubError("the hub was set up by a newer atticd; upgrade this one")
    if version < len(MIGRATIONS):
        raise HubError(
            "the hub's tables are from an older atticd; their owner must run `atticd team join` again"
        )
