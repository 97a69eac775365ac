"""Joining a hub, looking at how sync stands, and leaving."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from atticd.client import Client
from atticd.client.records import RuleConflict
from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory import checks
from atticd.team import cursor, health, membership, sharing
from atticd.team.cursor import Basis, Rejection
from atticd.team.membership import Membership
from atticd.team.name import git_email, joined_name, keep_name

if TYPE_CHECKING:
    from atticd.team.hub import Joined


class SpaceStatus(Struct):
    space: str
    hub_space: str
    turns: bool
    to_send: int
    to_receive: int  # as of the last contact
    rejected: int
    rejections: list[Rejection]


class Status(Struct):
    joined: bool
    hub: str | None = None
    name: str | None = None
    synced_at: int | None = None
    failing: bool = False
    last_error: str | None = None
    last_error_at: int | None = None
    spaces: list[SpaceStatus] = []
    conflicts: list[RuleConflict] = []


def join(client: Client, connection: dict[str, str], name: str | None = None) -> "Joined":
    """Joining the same hub again, with a new password say, keeps what is shared."""
    from atticd.team.hub import Hub

    before = membership.find(client.folder)
    # Not the role first: teams often share one, and would then all be one person.
    name = name or (before.name if before else joined_name(client)) or git_email()
    if name is not None:
        checks.check_size("the name", name, limits.TEAM_NAME_BYTES_MAX)
        checks.check_author(name)
    if before and (before.hub, before.name) != (Membership(connection, "").hub, name):
        raise Refused(f"this store has joined {before.hub} as {before.name}; run `atticd team leave` first")
    with closing(Hub(connection)) as hub:
        joined = hub.join(name)
    checks.check_author(joined.name)
    keep_name(client, joined.name)
    membership.save(client.folder, Membership(connection, joined.name, before.shares if before else {}))
    return joined


def restart_sync(client: Client) -> None:
    """Has the server start or stop its background sync, as the store has joined or left, and end any back-off."""
    client.execute("TEAM", "RELOAD", resend=True)


def status(client: Client) -> Status:
    """From this machine alone, so it never waits for the hub."""
    joined = membership.find(client.folder)
    if joined is None:
        return Status(False, conflicts=client.conflicts())
    store_id, spaces = cursor.store_id(client), []
    for space, share in sorted(joined.shares.items()):
        at = cursor.load(client, space, Basis(store_id, joined.name, share))
        lag = sharing.due(client, space, share, joined.name, at.sent).changes, at.seen.seq - at.received
        spaces.append(SpaceStatus(space, share.hub_space, share.turns, *lag, at.rejected, at.rejections))
    last = health.read(client.folder)
    rounds = last.synced_at, last.failing, last.error, last.failed_at
    return Status(True, joined.hub, joined.name, *rounds, spaces, client.conflicts())


def leave(client: Client, space: str | None = None) -> list[SpaceStatus]:
    """Stops sharing one space, or leaves the hub. Gives how each space that it stopped then stood."""
    stopped: list[SpaceStatus] = []
    if space is None:
        with suppress(Refused):  # a damaged file can be left too
            stopped = status(client).spaces
        membership.remove(client.folder)
    else:
        joined = membership.load(client.folder)
        stopped = [each for each in status(client).spaces if each.space == space]
        if not joined.shares.pop(space, None):
            raise Refused(f"{space} is not shared")
        membership.save(client.folder, joined)
    restart_sync(client)
    for each in stopped:
        cursor.remove(client, each.space)
    if space is None:
        health.remove(client.folder)
    return stopped
