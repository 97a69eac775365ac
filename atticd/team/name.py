"""What a store's owner is called among teammates."""

import subprocess
from contextlib import suppress

from atticd.client import Memory
from atticd.engine.base.spaces import USER

_SETTING = "team-name"  # it outlasts leaving, and is in backups, so one's records stay one's own


def joined_name(memory: Memory) -> str | None:
    return memory.setting_get(USER, _SETTING)


def keep_name(memory: Memory, name: str) -> None:
    memory.setting_set(USER, _SETTING, name)


def git_email() -> str | None:
    """Git's global email. A repository's own would make the name depend on where one stands."""
    with suppress(OSError):
        command = ["git", "config", "--global", "--includes", "user.email"]
        found = subprocess.run(command, cwd="/", capture_output=True, text=True, errors="replace")
        return found.stdout.strip().lower() or None
    return None
