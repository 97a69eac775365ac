"""The hub that a store has joined, and what it shares there.

It is a private file beside the store, not a record in it, so no export or backup holds the password.
"""

from pathlib import Path

from msgspec import DecodeError, Struct, json

from atticd.engine.base import home
from atticd.engine.base.errors import Refused
from atticd.engine.base.files import replace_file, sync_folder


class Share(Struct, frozen=True):
    hub_space: str  # what every machine calls it, whatever its local name
    turns: bool = False


class Membership(Struct):
    connection: dict[str, str]  # libpq's parameters
    name: str  # the person's, on all their machines
    shares: dict[str, Share] = {}  # by local space

    @property
    def hub(self) -> str:
        """Where the hub is, fit to show."""
        given = self.connection
        host = given.get("host") or given.get("hostaddr") or given.get("service") or "localhost"
        return f"{host}:{given.get('port', 5432)}/{given.get('dbname', '')}"

    def __repr__(self) -> str:
        return f"Membership({self.name} at {self.hub})"


def find(folder: Path) -> Membership | None:
    path = folder / home.TEAM_HUB
    try:
        return json.decode(path.read_text("utf-8-sig"), type=Membership)
    except FileNotFoundError:
        return None
    except (DecodeError, UnicodeDecodeError):
        raise Refused(f"{path} is damaged; run `atticd team leave`, then join and share again") from None


def load(folder: Path) -> Membership:
    if (membership := find(folder)) is None:
        raise Refused("this store has joined no hub; run `atticd team join URL`")
    return membership


def save(folder: Path, membership: Membership) -> None:
    replace_file(folder / home.TEAM_HUB, json.format(json.encode(membership)), durable=True)


def remove(folder: Path) -> None:
    (folder / home.TEAM_HUB).unlink(missing_ok=True)
    sync_folder(folder)
