"""What a chat's start needs: its repository's space, and the block."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory import checks, views
from atticd.engine.search.query import Query
from atticd.server import repositories
from atticd.server.block.gather import Gatherer
from atticd.server.block.layout import render
from atticd.server.search.queries import Queries
from atticd.server.session import Session
from atticd.server.table import memory_command


@memory_command(
    "SPACE RESOLVE",
    "write",
    "folder [CHECKOUT binding] [ORIGIN binding] [DRYRUN]",
    "Gives the space of the repository with these bindings. A new one is named after its folder. "
    "DRYRUN stores nothing.",
)
def space_resolve(
    session: Session,
    folder: str,
    checkout: str | None = None,
    origin: str | None = None,
    dryrun: bool = False,
) -> str:
    checks.check_name("the folder's name", folder)
    if "/" in folder:
        raise Refused("the folder's name holds a slash")
    if not checkout and not origin:
        raise Refused("give CHECKOUT, ORIGIN or both")
    return repositories.resolve(session.memory, folder, checkout, origin, dryrun)


@memory_command(
    "CONTEXT",
    "readonly",
    "space [ABOUT text] [BYTES n] [BRANCH name] [SESSION id] [STACK text] [FLAG id warning]... "
    "[LOADED id]... [FULL]",
    "Gives the block that a chat starts with, or with FULL as JSON with its size and what it left out. "
    "ABOUT puts first what bears on that text. LOADED omits a rule that the app has already.",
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
    loaded: Sequence[str] = (),
    full: bool = False,
) -> object:
    if bytes < limits.BLOCK_BYTES_MIN:
        raise Refused(f"BYTES must be at least {limits.BLOCK_BYTES_MIN}")
    budget = min(bytes, limits.BLOCK_BYTES_MAX)

    def reply(relevant: Sequence[str]) -> object:
        gatherer = Gatherer(asker.memory, space, budget)
        block = render(gatherer.contents(branch, session, dict(flag), stack, relevant, set(loaded)), budget)
        return views.encode(block) if full else block["text"]

    return _reply_about(asker, space, about, reply) if about else reply(())


async def _reply_about(
    asker: Session, space: str, about: str, reply: Callable[[Sequence[str]], object]
) -> object:
    query = Query(
        about[: limits.QUERY_CHARACTERS_MAX],
        (space, "user"),
        limits.BLOCK_ABOUT_HITS_MAX,
        states=("open", "done"),
        turns=False,
        patient=False,
    )
    relevant: Sequence[str] = ()
    with suppress(Refused):  # a chat gets its rules, whatever state search is in
        relevant = (await asker.server.service(Queries).find(query)).ids
    return reply(relevant)
