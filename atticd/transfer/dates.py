"""Times as files spell them. One that could mean two moments is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from atticd.engine import limits
from atticd.engine.errors import Refused

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNIX_TIME = re.compile(r"(?:(\d{10})|\d{13})(?:\.\d+)?")  # seconds or milliseconds, from 2001 on
_SPELLING_CHARACTERS_MAX = 100
_ADVICE = "write it as 2026-01-31T14:00:00Z"


def to_ms(written: object, zone: tzinfo | None) -> int:
    """Unix milliseconds. `zone` is for a time that names none, and None is the local one."""
    if written is None:
        raise Refused("it has no time")
    text = str(written).strip()[:_SPELLING_CHARACTERS_MAX]
    if number := _UNIX_TIME.fullmatch(text):
        return round(float(text) * (1000 if number[1] else 1))
    with suppress(ValueError, OverflowError):
        moment = _parse(text)
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone) if zone else moment.astimezone()
        if 0 <= (at := (moment - _EPOCH) // _MILLISECOND) <= limits.AT_MS_MAX:
            return at
    raise Refused(f"{text!r} is not a date and time; {_ADVICE}")


def iso(at_ms: int) -> str:
    return (_EPOCH + at_ms * _MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _parse(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil.parser import parse

    def offset(name: str | None, seconds: int | None) -> int | None:
        if name and seconds is None:
            raise Refused(f"the time zone of {text!r} has several meanings; {_ADVICE}")
        return seconds

    def read(year: int, month: int, day: int, day_first: bool) -> datetime:
        moment: datetime = parse(
            spelled, default=datetime(year, month, day), dayfirst=day_first, tzinfos=offset
        )
        return moment

    spelled = re.sub(r"(?:GMT|UTC)(?=[+-])| \(.*\)$", "", text)  # dateutil takes GMT+1 the POSIX way round
    month_first = read(2000, 1, 1, False)
    if month_first != read(2004, 3, 2, False):
        raise ValueError("part of the date is missing")
    if not text[:4].isdigit() and month_first != read(2000, 1, 1, True):
        raise Refused(f"{text!r} could have its day or its month first; {_ADVICE}")
    return month_first
