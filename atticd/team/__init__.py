"""Memory across machines and teammates, through a PostgreSQL hub. `address`, `schema` and `hub` need psycopg."""

from atticd.engine.base.errors import Refused


class HubError(Refused):
    """The hub could not be reached or used. The message holds no password and no stored text."""


def require_driver() -> None:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise Refused(
            "team sync needs the `team` extra; install it the way you installed atticd, "
            "as in `pip install 'atticd[team]'`"
        ) from None
