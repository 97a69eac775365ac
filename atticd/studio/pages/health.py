"""The store's size, the search backlog, the model and the connected apps."""

import shutil
from contextlib import suppress

from starlette.responses import Response

from atticd.engine.base.errors import Refused
from atticd.setup.connect import app_setups
from atticd.setup.health import problems
from atticd.studio.visit import Visit
from atticd.team import health as rounds
from atticd.team import membership


def health(visit: Visit) -> Response:
    info, folder = visit.client.info(), visit.client.folder
    apps = []
    for app_setup in app_setups(folder):
        connected = app_setup.is_connected()
        state = "connected" if connected else "installed" if app_setup.is_installed() else "absent"
        features = [name for name in ("start", "capture") if connected and app_setup.has(name)]
        apps.append((app_setup.app, state, features))
    team = None
    with suppress(Refused):  # the report says that its file is damaged
        team = membership.find(folder)
    return visit.page(
        "health",
        info=info,
        problems=problems(folder, info),
        team=team and {"hub": team.hub, "name": team.name, "spaces": sorted(team.shares)},  # not its password
        synced_at=rounds.read(folder).synced_at,
        apps=sorted(apps, key=lambda row: ("connected", "installed", "absent").index(row[1])),
        folder=folder,
        free_bytes=shutil.disk_usage(folder).free,
    )
