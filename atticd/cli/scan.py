"""The `scan` verb."""

from pathlib import Path
from typing import Annotated

import typer

from atticd.cli.common.options import Dir, Json, examples, family
from atticd.cli.common.output import say, say_json
from atticd.client import Client
from atticd.engine.base.errors import Refused

app = family("Memory")


@app.command(epilog=examples("atticd scan", "atticd scan ~/code/shop --json"))
def scan(
    path: Annotated[
        Path, typer.Argument(metavar="[PATH]", exists=True, file_okay=False, help="A folder of the project.")
    ] = Path(),
    folder: Dir = None,
    json: Json = False,
) -> None:
    """Learn a repository's languages, commands and layout from its manifests. Chats do this by themselves."""
    from atticd.agent.place import locate
    from atticd.agent.scan import refresh

    with Client(folder) as client:
        place = locate(client, path)
        if not place.root:
            raise Refused(f"{path.absolute()} is in no project's folder, so there is nothing to scan")
        stack = refresh(client, place.space, place.root, force=True)
    if json:
        say_json({"space": place.space, "root": str(place.root), "stack": stack})
    else:
        say(f"Detected in {place.space}; a rule overrides any of it.", dim=True)
        say(stack or "No manifests or source files were found.")
