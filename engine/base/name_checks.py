"""Checks of the names, ids, times and versions that records are found by."""

import re
from collections.abc import Iterable

from atticd.engine.base import limits, names
from atticd.engine.base.errors import Refused
from atticd.engine.base.redact import redact
from atticd.engine.base.redact.scan import has_unmistakable_secret
from atticd.engine.base.spaces import ME

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# As milliseconds these are the first months of 1970, and as seconds the years from 1973 to 2286.
_SECONDS = range(10**8, 10**10)
# As milliseconds these end in 1973. They take in minutes since 1970, and dates such as 20260131.
_TOO_EARLY = range(10**6, 10**11)
_YEAR_SECONDS = 365 * 24 * 3600


def check_size(what: str, text: str, bytes_max: int) -> None:
    if not text:
        raise Refused(f"{what} is empty")
    if len(text) * 4 > bytes_max and len(text.encode()) > bytes_max:
        raise Refused(f"{what} is longer than {bytes_max} bytes")


def check_name(what: str, name: str, bytes_max: int = limits.NAME_BYTES_MAX) -> None:
    """For what records are found by. Replacing part of it would lose them, so a secret is refused.

    The name may be in use already, here or in another store, so only an unmistakable secret counts.
    """
    check_size(what, name, bytes_max)
    if not name.isprintable() and _CONTROL.search(name):
        raise Refused(f"{what} holds a control character")
    if has_unmistakable_secret(name):
        raise Refused(f"{what} looks like it holds a secret")


def check_new_name(what: str, name: str, bytes_max: int = limits.NAME_BYTES_MAX) -> None:
    """For a name that no record has yet, in which a secret that is known by its context counts too."""
    check_name(what, name, bytes_max)
    if redact(name) is not name:
        raise Refused(f"{what} looks like it holds a secret")


def check_new_time(at: int) -> None:
    """For a new note's AT. A stored record keeps its time, however unlikely."""
    if at in _TOO_EARLY:
        cause = "looks like seconds; multiply it by 1000" if at in _SECONDS else "would be before 1974"
        raise Refused(f"AT must be milliseconds since 1970, and {at} {cause}")
    if at > limits.AT_MS_MAX:
        raise Refused(f"AT must be milliseconds since 1970, up to the year 9999; is {at} in microseconds?")


def check_time_filter(what: str, at: int) -> None:
    """For SINCE and UNTIL, where the earliest and the latest times mean no bound."""
    if at in _SECONDS:
        raise Refused(
            f"{what} must be milliseconds since 1970, and {at} looks like seconds; multiply it by 1000"
        )


def check_author(author: str) -> None:
    check_name("the author", author)
    if author == ME:
        raise Refused(f"no teammate can be called {ME!r}, which stands for a store's owner")


def check_ids(ids: Iterable[str]) -> None:
    for text in ids:
        if not names.ID_FORM.fullmatch(text):
            raise Refused(f"{text[:64]!r} is not an id, which is {names.ID_DIGITS} hexadecimal digits")


def check_versions(versions: Iterable[str]) -> None:
    for text in versions:
        if not names.VERSION_FORM.fullmatch(text):
            raise Refused(f"{text[:64]!r} is not a version")
        if names.seconds_ahead(text) > limits.VERSION_AHEAD_YEARS_MAX * _YEAR_SECONDS:
            raise Refused(f"the version {text} is dated over {limits.VERSION_AHEAD_YEARS_MAX} years from now")
