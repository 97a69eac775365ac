"""What a chat's start needs: its repository's space, and the block."""

from collections.abc import Sequence

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory import checks, views
from atticd.server import repositories
from atticd.server.block.gather import Gatherer
from atticd.server.block.layout import render
from atticd.server.session import Session
from atticd.server.table import memory_command


@memory_command(
    "SPACE RESOLVE",
    "write",
    "folder [CHECKOUT binding] [ORIGIN binding]",
    "Gives the space of the repository with these bindings. A new one is named after its folder.",
)
def space_resolve(
    session: Session, folder: str, checkout: str | None = None, origin: str | None = None
) -> str:
    checks.check_name("the folder's name", folder)
    if "/" in folder:
        raise Refused("the folder's name holds a slash")
    if not checkout and not origin:
        raise Refused("give CHECKOUT, ORIGIN or both")
    return repositories.resolve(session.memory, folder, checkout, origin)


@memory_command(
    "CONTEXT",
    "readonly",
    "space [ABOUT text] [BYTES n] [BRANCH name] [SESSION id] [STACK text] [FLAG id warning]... [FULL]",
    "Gives the block that a chat starts with, or with FULL as JSON with its size and what it left out.",
)
def context(
    asker: Session,
    space: str,
    about: str | None = None,
    bytes: int = limits.BLOCK_BYTES_DEFAULT,
    branch: str | None = None,
    session: str | None = None,
    stack: str | None = None,
    flag: Sequence[tuple[str, str]] = (),
    full: bool = False,
) -> object:
    if bytes < limits.BLOCK_BYTES_MIN:
        raise Refused(f"BYTES must be at least {limits.BLOCK_BYTES_MIN}")
    budget = min(bytes, limits.BLOCK_BYTES_MAX)
    block = render(Gatherer(asker.memory, space, budget).contents(branch, session, dict(flag), stack), budget)
    return views.encode(block) if full else block["text"]
