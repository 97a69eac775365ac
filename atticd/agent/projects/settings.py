"""The settings of a project's space that several modules read."""

from atticd.client import Memory

CAPTURE = "capture"  # the times at which capture was turned off and on, in turn
FOLDERS = "folders"  # its folders that have no git; it stays set after a `git init`
LAST_FOLDER = "folder"  # where its last chat started


def keep_capture_off(memory: Memory, before: str, space: str) -> None:
    """A project that changes its space must not start being captured by that."""
    switches = memory.setting_get(before, CAPTURE)
    if switches and len((memory.setting_get(space, CAPTURE) or "").split()) % 2 == 0:
        if len(switches.split()) % 2:
            memory.setting_set(space, CAPTURE, switches)
    elif memory.setting_get(before, FOLDERS) and not memory.setting_get(space, FOLDERS):
        memory.setting_set(space, FOLDERS, "[]")  # so it still follows the choice for chats outside git
