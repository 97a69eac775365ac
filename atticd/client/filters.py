"""The filters that `search` and `latest` both take."""

from collections.abc import Sequence
from typing import TypedDict

from atticd.client.commands import Argument, options
from atticd.engine.base.times import Time, parse_time


class Filters(TypedDict, total=False):
    tag: str | Sequence[str] | None  # all of them
    file: str | None  # or a folder
    branch: str | None
    since: Time | None
    until: Time | None


def filter_options(filters: Filters) -> list[Argument]:
    """Times are read here, so that they are in the caller's time zone and not the server's."""
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    since, until = parse_time(filters.get("since")), parse_time(filters.get("until"), end_of_day=True)
    return options(**{**filters, "since": since, "until": until})
