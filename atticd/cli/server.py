"""The verbs that run and inspect the server."""

import re
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from atticd import home
from atticd.cli.options import Dir, examples, family
from atticd.engine import limits

app = family("Server")

_UNITS = {"": 1, "k": limits.KIB, "m": limits.MIB, "g": 1024 * limits.MIB}


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmg])i?)?b?", str(text).strip().lower())
    if not found:
        raise typer.BadParameter(f"{text!r} is not a size such as 500mb or 2gb")
    return int(float(found[1]) * _UNITS[found[2] or ""])


@app.command(epilog=examples("atticd serve", "atticd serve --dir /srv/memory --port 6380"))
def serve(
    folder: Dir = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help=f"TCP port; 0 for none. Default: {home.DEFAULT_PORT}, or a free one."
        ),
    ] = None,
    bind: Annotated[
        str, typer.Option(help="Address to listen on. Any but loopback needs TLS.")
    ] = "127.0.0.1",
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Ask for no password. Loopback only.")] = False,
    tls_cert: Annotated[Path | None, typer.Option(help="Certificate chain, in PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key, in PEM.")] = None,
    maxmemory: Annotated[
        int,
        typer.Option(
            parser=_size,
            metavar="SIZE",
            help="Memory for Redis keys, such as 500mb. Past it, writes are refused.",
        ),
    ] = limits.MAXMEMORY_BYTES_DEFAULT,
    report_to: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the server in the foreground. Other verbs start one by themselves."""
    from atticd.client.launch import in_background

    folder = home.store_folder(folder)
    with nullcontext() if report_to is None else in_background(folder, report_to):
        from atticd.server.run import serve
        from atticd.server.settings import Settings

        serve(
            Settings(
                folder,
                port=port,
                bind=bind,
                no_auth=no_auth,
                tls_cert=tls_cert,
                tls_key=tls_key,
                maxmemory=maxmemory,
            )
        )
