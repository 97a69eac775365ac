"""Times as people and agents write and read them."""

import re
import time
from datetime import datetime, timedelta

from atticd.engine.errors import Refused

_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def parse_time(text: str | None, *, end_of_day: bool = False) -> int | None:
    """Unix milliseconds for an ISO date or time (local, unless it says otherwise) or an age such as `7d`."""
    if not text:
        return None
    text = text.strip()
    if age := re.fullmatch(r"(\d{1,6}) ?([mhdw])", text.lower()):
        return max(0, int((time.time() - int(age[1]) * _UNIT_SECONDS[age[2]]) * 1000))
    try:
        moment = datetime.fromisoformat(text.upper())
        if end_of_day and len(text) <= len("2026-01-31"):
            moment += timedelta(days=1, milliseconds=-1)
        return max(0, round(moment.timestamp() * 1000))
    except (ValueError, OverflowError):
        raise Refused(f"{text[:100]!r} is not a time such as 2026-01-31, 2026-01-31T14:00 or 7d") from None


def format_time(at_ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at_ms // 1000))
