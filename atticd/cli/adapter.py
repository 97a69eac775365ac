"""`atticd mcp`."""

from typing import Annotated

import typer

from atticd.cli.common.options import Dir, examples, family

app = family("Coding apps")


@app.command(epilog=examples("atticd mcp --app codex"))
def mcp(
    app: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who its records are by. Default: the name the app gives."),
    ] = None,
    folder: Dir = None,
) -> None:
    """Serve the memory tools over MCP on stdin and stdout. Coding apps run this."""
    from atticd.mcp.server import serve

    serve(folder, app)
