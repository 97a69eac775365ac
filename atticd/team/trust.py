"""The teammates whose rules need no review on this machine."""

from msgspec import json

from atticd.client import Memory
from atticd.engine.memory import checks
from atticd.engine.memory.review import TRUSTED, trusted_in


def trusted(memory: Memory) -> list[str]:
    return trusted_in(memory.setting_get(*TRUSTED))


def set_trust(memory: Memory, name: str, trust: bool) -> None:
    checks.check_author(name)
    names = {*trusted(memory), name} if trust else {*trusted(memory)} - {name}
    memory.setting_set(*TRUSTED, json.encode(sorted(names)).decode())


def trust_nobody(memory: Memory) -> None:
    """On another hub the same name can be someone else's."""
    memory.setting_delete(*TRUSTED)
