"""The filters that `search` and `latest` both take."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from atticd.client.commands import Argument, options

if TYPE_CHECKING:
    from atticd.engine.base.times import Time


class Filters(TypedDict, total=False):
    tag: str | Sequence[str] | None  # all of them
    file: str | os.PathLike[str] | None  # or a folder
    branch: str | None
    since: "Time | None"
    until: "Time | None"


def filter_options(filters: Filters) -> list[Argument]:
    """Times are read here, so that they are in the caller's time zone and not the server's."""
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if isinstance(file := filters.get("file"), os.PathLike):
        filters = {**filters, "file": os.fspath(file)}
    if filters.get("since") is None and filters.get("until") is None:
        return options(**filters)
    from atticd.engine.base.times import parse_time  # the start hook has no need of `datetime`

    since, until = parse_time(filters.get("since")), parse_time(filters.get("until"), end_of_day=True)
    return options(**{**filters, "since": since, "until": until})
