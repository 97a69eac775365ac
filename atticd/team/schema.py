"""The hub's tables, in SQL that both PostgreSQL and CockroachDB document."""

from typing import Any

from psycopg import Connection

from atticd.team import HubError

# A person's own space is there for their role alone. Policies use no subquery, for CockroachDB's sake.
_VISIBLE = "(space NOT LIKE 'user:%' OR login = current_user)"
_SENT_AS_ONESELF = "login = current_user AND (space NOT LIKE 'user:%' OR space = 'user:' || sender)"
_SENDER = """
    sender VARCHAR(255) NOT NULL,
    login VARCHAR(255) NOT NULL DEFAULT current_user,
    FOREIGN KEY (sender, login) REFERENCES atticd.members (name, login)"""


def _policy(table: str, name: str, rule: str) -> list[str]:
    return [
        f"DROP POLICY IF EXISTS {name} ON atticd.{table}",
        f"CREATE POLICY {name} ON atticd.{table} {rule}",
    ]


# Only append: a hub's version is the number of these that it has had.
# Each statement is safe to repeat, since CockroachDB commits them one by one.
MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE IF NOT EXISTS atticd.members (
            name VARCHAR(255) PRIMARY KEY,
            login VARCHAR(255) NOT NULL DEFAULT current_user,
            UNIQUE (name, login))""",
        f"CREATE TABLE IF NOT EXISTS atticd.spaces (space VARCHAR(1024) PRIMARY KEY, {_SENDER})",
        f"""CREATE TABLE IF NOT EXISTS atticd.changes (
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
        "CREATE INDEX IF NOT EXISTS changes_by_item ON atticd.changes (item, space, erases, version)",
        *(
            f"ALTER TABLE atticd.{table} ENABLE ROW LEVEL SECURITY"
            for table in ("members", "spaces", "changes")
        ),
        *_policy("members", "reading", "FOR SELECT USING (true)"),
        *_policy("members", "joining", "FOR INSERT WITH CHECK (login = current_user)"),
        *_policy("spaces", "sending", f"USING {_VISIBLE} WITH CHECK ({_SENT_AS_ONESELF})"),
        *_policy("changes", "reading", f"FOR SELECT USING {_VISIBLE}"),
        *_policy("changes", "sending", f"FOR INSERT WITH CHECK ({_SENT_AS_ONESELF})"),
        *_policy(
            "changes",
            "erasing",
            f"FOR UPDATE USING ({_VISIBLE} AND body IS NOT NULL) WITH CHECK (body IS NULL)",
        ),
    ],
]


def migrate(connection: Connection[Any]) -> bool:
    """Brings the tables up to date, inside a transaction.

    False if there was nothing to do, which needs no right to create.

    Of two that run at once, one meets a duplicate, and finds the work done when it is tried again.
    """

    def value(query: str) -> Any:
        return (connection.execute(query).fetchone() or [None])[0]

    if (encoding := value("SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
        raise HubError(f"the database's encoding is {encoding}, which cannot hold every text; use a UTF8 one")
    if not value("SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = 'atticd'"):
        connection.execute("CREATE SCHEMA atticd")
    if not value("SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = 'atticd' AND tablename = 'hub'"):
        connection.execute("CREATE TABLE atticd.hub (version INT8 PRIMARY KEY)")
    version = value("SELECT max(version) FROM atticd.hub") or 0
    if version >= len(MIGRATIONS):
        check_version(version)
        return False
    for migration in MIGRATIONS[version:]:
        for statement in migration:
            connection.execute(statement)
    connection.execute("INSERT INTO atticd.hub VALUES (%s)", [len(MIGRATIONS)])
    return True


def check_version(version: int) -> None:
    if version > len(MIGRATIONS):
        raise HubError("the hub was set up by a newer atticd; upgrade this one")
    if version < len(MIGRATIONS):
        raise HubError(
            "the hub's tables are from an older atticd; their owner must run `atticd team join` again"
        )
