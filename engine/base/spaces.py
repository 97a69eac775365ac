"""The names of the spaces, settings and authors that several packages know."""

import json
from contextlib import suppress

USER = "user"
UNFILED = "unfiled"  # the space for the turns of chats outside any repository
ME = "me"  # the store's owner, where None would mean something else
EXPORT_SETTING = "markdown:"  # starts the name of each setting that has an export refreshed
RECORDS_LOST = ("user", "records-lost")  # the setting with when a start last found acknowledged records gone

# How a rule that came from a rules file is known: its `agent`, and these fields of its `meta`.
IMPORT = "import"
RULES_FILES = "rules_files"  # the files that hold its text
POSITION = "position"  # a number that orders the rules of one file

TRUSTED = (USER, "team-trusted")  # the setting with a JSON list of the teammates whose rules need no review


def trusted_in(setting: str | None) -> list[str]:
    with suppress(ValueError):
        if isinstance(names := json.loads(setting or "[]"), list):
            return names
    return []
