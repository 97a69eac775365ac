"""Whether a repository's chats are captured."""

from atticd.client import Memory
from atticd.engine import limits
from atticd.engine.memory.names import now_ms

NEVER = limits.AT_MS_MAX

_SETTING = "capture"
_OFF = "off"


def captured_since(memory: Memory, space: str) -> int:
    """The time from which turns are captured."""
    value = memory.setting_get(space, _SETTING) or "0"
    return int(value) if value.isdecimal() else NEVER


def turn_off(memory: Memory, space: str) -> None:
    memory.setting_set(space, _SETTING, _OFF)


def turn_on(memory: Memory, space: str) -> None:
    """What was said while it was off stays out, also in a chat that is still running."""
    if captured_since(memory, space) == NEVER:
        memory.setting_set(space, _SETTING, str(now_ms()))
