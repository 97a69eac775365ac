"""The teammates whose rules need no review on this machine."""

from msgspec import json

from atticd.client import Memory
from atticd.engine.base.name_checks import check_author
from atticd.engine.base.spaces import TRUSTED, trusted_in


def trusted(memory: Memory) -> list[str]:
    return trusted_in(memory.setting_get(*TRUSTED))


def set_trust(memory: Memory, name: str, trust: bool) -> None:
    check_author(name)
    names = {*trusted(memory), name} if trust else {*trusted(memory)} - {name}
    memory.setting_set(*TRUSTED, json.encode(sorted(names)).decode())
