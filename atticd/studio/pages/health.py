"""The store's size, the search backlog, the model and the connected apps."""

import shutil
from collections.abc import Iterator

from starlette.responses import Response

from atticd.apps.catalog import APPS
from atticd.engine.base.errors import Refused
from atticd.setup import doctor
from atticd.setup.connect import Connection
from atticd.setup.launcher import find_launcher
from atticd.studio.visit import Visit
from atticd.team import health as rounds
from atticd.team import membership

# The fields of INFO that mean trouble when they are set, with what to say and what to do.
_TROUBLES = {
    "read_only": ("The store is read-only: {}", "Deal with that cause, then run `atticd stop`."),
    "disk_full": (
        "The disk is full, so nothing new is saved",
        "Free some space. The server recovers by itself.",
    ),
    "compaction_error": ("Compaction failed: {}", "Run `atticd verify`."),
    "index_error": ("Indexing has stopped: {}", "Search still works, more slowly."),
    "model_error": ("Search finds by words only: {}", "Run `atticd doctor`."),
}


def health(visit: Visit) -> Response:
    info, folder = visit.client.info(), visit.client.folder
    launcher = find_launcher(folder)
    apps = []
    for app in APPS.values():
        connection = Connection(app, launcher)
        connected = connection.is_connected()
        state = "connected" if connected else "installed" if connection.is_installed() else "absent"
        features = [name for name in ("start", "capture") if connected and connection.has(name)]
        apps.append((app, state, features))
    troubles, team, last_round = list(_troubles(visit, info)), None, rounds.read(folder)
    try:
        team = membership.find(folder)
    except Refused as error:
        troubles.append((str(error), None))
    if team and last_round.failing:
        troubles.append((f"Team sync fails: {last_round.error}", "Run `atticd team status`."))
    return visit.page(
        "health",
        info=info,
        troubles=troubles,
        team=team and {"hub": team.hub, "name": team.name, "spaces": sorted(team.shares)},  # not its password
        synced_at=last_round.synced_at,
        apps=sorted(apps, key=lambda row: ("connected", "installed", "absent").index(row[1])),
        folder=folder,
        free_bytes=shutil.disk_usage(folder).free,
    )


def _troubles(visit: Visit, info: dict[str, str]) -> Iterator[tuple[str, str | None]]:
    for field, (what, remedy) in _TROUBLES.items():
        if info.get(field, "") not in ("", "0"):
            yield what.format(info[field]), remedy
    for check in (doctor.check_store, doctor.check_hook_log):
        for result in check(visit.client.folder):
            if result.status != "ok":
                yield f"{result.subject.capitalize()}: {result.message}", result.fix
