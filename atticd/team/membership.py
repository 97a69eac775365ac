"""The hub that a store has joined, and what it shares there.

It is a private file beside the store, not a record in it, so no export or backup holds the password.
"""

from pathlib import Path

from msgspec import DecodeError, Struct, json

from atticd import home
from atticd.engine.disk import Disk
from atticd.engine.errors import Refused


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
    disk = Disk(folder)
    disk.write_file(home.TEAM_HUB, json.format(json.encode(membership)))
    disk.sync_folder()


def remove(folder: Path) -> None:
    Disk(folder).remove_all([home.TEAM_HUB])
