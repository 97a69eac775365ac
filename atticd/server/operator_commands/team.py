"""Team sync."""

from atticd.protocol.values import OK, Encoded
from atticd.server.dispatch.session import Session
from atticd.server.dispatch.table import command


@command(
    "TEAM RELOAD",
    2,
    "admin no_multi",
    "",
    "Starts background sync afresh if the store has joined a hub, and else stops it.",
)
def team_reload(session: Session, args: list[bytes]) -> Encoded:
    session.server.team.reload()
    return OK
