"""Times as people, agents and files write them. One that could mean two moments is refused."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo

from atticd.engine.base import limits
from atticd.engine.base.errors import Refused

Time = int | str | date  # Unix milliseconds, what `parse_time` reads, or a date or datetime

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNIX_TIME = re.compile(r"(?:(\d{10})|\d{13})(?:\.\d+)?")  # seconds or milliseconds, from 2001 on
_SPELLING_CHARACTERS_MAX = 100
_AGE = re.compile(r"(\d{1,6}) ?([mhdw])", re.IGNORECASE)
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_ADVICE = "write it as 2026-01-31T14:00:00Z"


def to_ms(written: object, zone: tzinfo | None) -> int:
    """Unix milliseconds. `zone` is for a time that names none, and None is the local one."""
    if written is None:
        raise Refused("it has no time")
    text = str(written).strip()[:_SPELLING_CHARACTERS_MAX]
    if number := _UNIX_TIME.fullmatch(text):
        return round(float(text) * (1000 if number[1] else 1))
    with suppress(ValueError, OverflowError):
        if 0 <= (at := since_1970(_parse(text), zone)) <= limits.AT_MS_MAX:
            return at
    raise Refused(f"{text!r} is not a date and time; {_ADVICE}")


def parse_time(given: Time | None, *, end_of_day: bool = False, zone: tzinfo | None = None) -> int | None:
    """Unix milliseconds for a bound of a search: a date or time, an age such as `7d`, or words such as `last week`.

    A day or longer gives its start, or with `end_of_day` its end. `zone` is the local one by default.
    """
    if given is None or isinstance(given, int):
        return given
    if not (text := str(given).strip()[:_SPELLING_CHARACTERS_MAX]):
        return None
    if age := _AGE.fullmatch(text):
        return max(0, int((time.time() - int(age[1]) * _UNIT_SECONDS[age[2].lower()]) * 1000))
    if _UNIX_TIME.fullmatch(text):
        return to_ms(text, zone)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper())
        if end_of_day and len(text) <= len("2026-01-31"):
            moment += timedelta(days=1, milliseconds=-1)
        return max(0, since_1970(moment, zone))
    now = now_in(zone)
    if text.lower() == "now":
        return since_1970(now, zone)
    from atticd.engine.base.periods import mentions  # slow to load

    text = " ".join(text.split())
    for mention in mentions(text, now):
        if mention.span == (0, len(text)) and mention.lead in ("", "in", "on"):
            start, end, point = mention.period
            return max(0, since_1970(point or (end - _MILLISECOND if end_of_day else start), zone))
    raise Refused(f"{text!r} is not a time such as 2026-01-31, 2026-01-31T14:00, 7d, yesterday or last week")


def local_offset() -> str:
    """Such as `+0100`, which tells a server what "yesterday" means here."""
    return time.strftime("%z")


def parse_zone(name: str | None) -> tzinfo | None:
    """None is the local zone. Its own offset names it too, since it knows when the clocks changed."""
    if name is None or name == local_offset():
        return None
    from zoneinfo import ZoneInfo

    with suppress(ValueError, KeyError, OSError):
        return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
    raise Refused(f"{name[:_SPELLING_CHARACTERS_MAX]!r} is not a time zone such as Europe/Paris or +01:00")


def now_in(zone: tzinfo | None) -> datetime:
    """What the zone's clocks show."""
    return datetime.fromtimestamp(time.time(), zone).replace(tzinfo=None)


def format_time(at_ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at_ms // 1000))


def iso(at_ms: int) -> str:
    return (_EPOCH + at_ms * _MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def since_1970(moment: datetime, zone: tzinfo | None) -> int:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone) if zone else moment.astimezone()
    return (moment - _EPOCH) // _MILLISECOND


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
