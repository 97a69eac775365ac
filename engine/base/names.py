"""How keys, ids and versions are formed."""

import os
import re
import time

from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from atticd.engine.base import limits

ID_DIGITS = 20
ID_FORM = re.compile(rf"[0-9a-f]{{{ID_DIGITS}}}")
_CLOCK_DIGITS = 15
VERSION_FORM = re.compile(rf"[0-9a-f]{{{_CLOCK_DIGITS}}}-[0-9a-f]{{8}}")


def split_key(key: str) -> tuple[str, str]:
    """A fact's space and its name there: "repo/shop/db/port" is "/db/port" in "repo/shop"."""
    cut = key.find("/", 5 if key.startswith("repo/") else 0)
    return (key, "") if cut < 0 else (key[:cut], key[cut:])


def digest(text: str) -> str:
    """Stands for a text without holding it: the id of an imported note, or an erased fact's name."""
    return xxh3_128_hexdigest(text.encode())[:ID_DIGITS]


def proposal_id(space_id: str, subject: str, mark: str) -> str:
    return digest(space_id + subject + mark)


def text_hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) >> 4  # 60 bits make a smaller Python int


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def clock_of(version: str) -> int:
    """Microseconds since 1970."""
    return int(version[:_CLOCK_DIGITS], 16)


def just_after(version: str) -> str:
    """A version that follows this one, and loses to any real later edit."""
    return f"{clock_of(version) + 1:015x}-{os.urandom(4).hex()}"


def seconds_ahead(version: str) -> int:
    return (clock_of(version) // 1000 - now_ms()) // 1000


class Versions:
    """Issues versions: a clock that never steps back, then this writer's origin.

    Each opening of a store is a new origin, so a copy restored from backup cannot repeat a version.
    """

    def __init__(self, highest: str) -> None:
        self._origin = os.urandom(4).hex()
        self._clock = 0
        if highest:
            self.observe(highest)

    def next(self, after: str = "") -> str:
        """`after` is the latest version of the same note or fact, which may be far ahead of the clock."""
        self._clock = max(time.time_ns() // 1000, self._clock + 1)
        version = f"{self._clock:015x}-{self._origin}"
        return version if version > after else f"{clock_of(after) + 1:015x}-{self._origin}"

    def observe(self, version: str) -> None:
        """A version from far ahead is not followed, or one wrong clock would become the whole team's."""
        if seconds_ahead(version) <= limits.VERSION_FOLLOWED_AHEAD_SECONDS_MAX:
            self._clock = max(self._clock, clock_of(version))
