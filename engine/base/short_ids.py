"""The first digits of an id, which stand for it wherever an id is taken."""

import re
from collections.abc import Callable, Iterable

from atticd.engine.base import limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.names import ID_DIGITS

DIGITS_MIN = 8
FORM = re.compile(rf"[0-9a-fA-F]{{{DIGITS_MIN},{ID_DIGITS}}}")


def whole_id(given: str, candidates: Callable[[str], Iterable[str]]) -> str:
    """The one id that starts so, or else `given` itself. `candidates` gives at least those with a start."""
    if not FORM.fullmatch(given):
        return given
    start = given.lower()
    found = sorted({each for each in candidates(start) if each.startswith(start)})
    if len(found) > 1:
        listed = ", ".join(found[: limits.LISTED_ITEMS_MAX])
        raise Refused(f"{len(found)} ids start with {given}, so give more of its digits: {listed}")
    return found[0] if found else given


def not_found_hint(given: str) -> str:
    """What to add to the error for an id that names nothing."""
    return f"; an id takes at least its first {DIGITS_MIN} digits" if len(given) < DIGITS_MIN else ""
