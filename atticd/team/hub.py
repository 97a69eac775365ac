"""What is asked of the hub. Each space there is a numbered list of rows that only grows.

A sender numbers its rows while it holds the space's lock, so rows commit in the order of their numbers and
a cursor skips none. Rows carry a random mark, by which a machine knows a hub that has gone back in time.
"""

import secrets
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from psycopg import Connection

from atticd.team import HubError, limits, schema
from atticd.team.admission import admit
from atticd.team.link import HubLink, NotText
from atticd.team.position import HubPoint
from atticd.team.rows import Received, Row

_ENROL = "INSERT INTO atticd.members (name) VALUES (%s) ON CONFLICT (name) DO NOTHING"
_MEMBERS = "SELECT name FROM atticd.members ORDER BY name"
_LOCK = """
    INSERT INTO atticd.spaces (space, sender) VALUES (%s, %s)
    ON CONFLICT (space) DO UPDATE SET sender = excluded.sender, login = excluded.login"""
_HEADS = """
    SELECT hub.version, wanted.space, head.seq, head.mark
    FROM (SELECT max(version) AS version FROM atticd.hub) AS hub
    CROSS JOIN unnest(%s::TEXT[]) AS wanted (space)
    LEFT JOIN LATERAL (
        SELECT seq, mark FROM atticd.changes WHERE space = wanted.space ORDER BY seq DESC LIMIT 1
    ) AS head ON true"""
_LAST_UP_TO = "SELECT seq, mark FROM atticd.changes WHERE space = %s AND seq <= %s ORDER BY seq DESC LIMIT 1"
_FOLLOWING = "SELECT seq, sender FROM atticd.changes WHERE space = %s AND seq > %s ORDER BY seq LIMIT %s"
_HOLDS = "SELECT 1 FROM atticd.changes WHERE space = %s AND seq = %s AND mark = %s"
_PAGE = """
    SELECT seq, sender, size, item, version, author, erases, CASE WHEN size <= %s THEN body END
    FROM (
        SELECT *, sum(size) OVER (ORDER BY seq) AS total
        FROM (
            SELECT seq, sender, item, version, author, erases, body, coalesce(octet_length(body), 0) AS size
            FROM atticd.changes WHERE space = %s AND seq > %s AND seq <= %s ORDER BY seq LIMIT %s
        ) AS page
    ) AS sized
    WHERE total - size < %s ORDER BY seq"""
_APPEND = """
    INSERT INTO atticd.changes (space, mark, sender, seq, item, version, author, erases, body)
    SELECT %s::TEXT, %s::TEXT, %s::TEXT, added.*
    FROM unnest(%b::INT8[], %b::TEXT[], %b::TEXT[], %b::TEXT[], %b::BOOL[], %b::TEXT[])
        AS added (seq, item, version, author, erases, body)"""


class Rewound(Exception):
    """The hub no longer has a row that this machine saw there."""


class Joined(NamedTuple):
    name: str
    created: bool  # or migrated
    namesakes: list[str]  # other people's names under the same role


class Hub:
    def __init__(self, given: Mapping[str, str]) -> None:
        self.link = HubLink(given)

    def close(self) -> None:
        self.link.close()

    def join(self, wanted_name: str | None) -> Joined:
        """Creates or migrates the tables, and claims the name for this role. Without one it is the role's."""

        def work(connection: Connection[Any]) -> Joined:
            created = schema.migrate(connection)
            ((role,),) = connection.execute("SELECT current_user")
            name = wanted_name or role
            connection.execute(_ENROL, [name])
            roles = dict(connection.execute("SELECT name, login FROM atticd.members").fetchall())
            if roles[name] != role:
                raise HubError(f"on this hub {name} is the name of the role {roles[name]}; pass --name")
            connection.execute(_HEADS, [[""]])  # so that a missing grant shows now
            return Joined(
                name, created, sorted(each for each in roles if roles[each] == role and each != name)
            )

        return self.link.transact(work)

    def heads(self, spaces: Sequence[str]) -> dict[str, HubPoint]:
        """Each space's last row. It is all that an idle round asks."""
        return _heads(self.link.query(limits.TEAM_POLL_SECONDS_MAX, _HEADS, list(spaces)))

    def in_sequence(self, space: str, last: HubPoint) -> HubPoint:
        """The space's head, given its last row, which may be a stray."""
        return _in_sequence(partial(self.link.query, limits.TEAM_POLL_SECONDS_MAX), space, last)

    def strays(self, space: str, head: HubPoint) -> list[tuple[int, str]]:
        """The numbers and senders of the first few rows that are far beyond the head."""
        values = space, head.seq + limits.TEAM_GAP_ROWS_MAX, limits.TEAM_REJECTIONS_KEPT
        return self.link.query(limits.TEAM_POLL_SECONDS_MAX, _FOLLOWING, *values)

    def members(self) -> list[str]:
        return [name for (name,) in self.link.query(limits.TEAM_POLL_SECONDS_MAX, _MEMBERS)]

    def holds(self, space: str, point: HubPoint) -> bool:
        return not point.seq or bool(self.link.query(limits.TEAM_POLL_SECONDS_MAX, _HOLDS, space, *point))

    def page(self, space: str, after: int, up_to: int, count: int = 0) -> list[Received]:
        count = count or limits.TEAM_PAGE_ROWS
        values = limits.TEAM_ROW_BYTES_MAX, space, after, up_to, count, limits.TEAM_PAGE_BYTES
        try:
            found = self.link.query(limits.TEAM_EXCHANGE_SECONDS_MAX, _PAGE, *values)
        except NotText:  # one such row spoils its page, so the page shrinks until it is alone
            if count > 1:
                return self.page(space, after, up_to, count // 2)
            ((seq, sender),) = self.link.query(limits.TEAM_POLL_SECONDS_MAX, _FOLLOWING, space, after, 1)
            return [Received(seq, sender, 0, Row("", "", "", False, None), unreadable=True)]
        return [Received(seq, sender, size, Row(*row)) for seq, sender, size, *row in found]

    def send(
        self, space: str, sender: str, seen: HubPoint, rows: Sequence[Row], rejected: Collection[str] = ()
    ) -> tuple[HubPoint, int]:
        """Adds the rows that are new, so it is safe to repeat. Gives the new head, and how many they were.

        `rejected` has the versions of the erasures that the sender has rejected.
        """

        def work(connection: Connection[Any]) -> tuple[HubPoint, int]:
            connection.execute(_ENROL, [sender])  # a restored hub may be from before this person joined
            connection.execute(_LOCK, [space, sender])
            last = _heads(connection.execute(_HEADS, [[space]]).fetchall())[space]
            head = _in_sequence(lambda sql, *values: connection.execute(sql, values).fetchall(), space, last)
            if seen.seq and head != seen and not connection.execute(_HOLDS, [space, *seen]).fetchone():
                raise Rewound
            new = admit(connection, space, sender, rows, rejected)
            if not new:
                return head, 0
            last = HubPoint(head.seq + len(new), secrets.token_hex(8))
            columns = [list(range(head.seq + 1, last.seq + 1)), *map(list, zip(*new, strict=True))]
            connection.execute(_APPEND, [space, last.mark, sender, *columns])
            return last, len(new)

        return self.link.transact(work)


def _heads(found: list[Any]) -> dict[str, HubPoint]:
    schema.check_version(found[0][0] or 0)
    return {space: HubPoint(seq or 0, mark or "") for _, space, seq, mark in found}


def _in_sequence(query: Callable[..., list[Any]], space: str, last: HubPoint) -> HubPoint:
    """The last row that no huge gap parts from the first. Numbering on from a stray could overflow."""
    head = HubPoint()
    for _ in range(limits.TEAM_GAPS_MAX):
        reach = head.seq + limits.TEAM_GAP_ROWS_MAX
        if last.seq <= reach:
            return last
        found = query(_LAST_UP_TO, space, reach)
        if not found or found[0][0] == head.seq:
            return head
        head = HubPoint(*found[0])
    raise HubError(
        f"many rows past number {head.seq} are far out of sequence; the hub's owner must delete them"
    )
