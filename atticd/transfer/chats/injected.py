"""Takes out of a message what an app, a hook or atticd itself put in."""

import re

from atticd.engine.base.quoting import TAG

PROMPT_TAG = "atticd-chats"

_TAGS = (
    *(TAG, PROMPT_TAG, "hook_context", "session_context", "environment_context", "state_snapshot"),
    *("system-reminder", "system_reminder", "system_notification", "task-notification"),
    *("user-prompt-submit-hook", "session-start-hook", "ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("bash-stdout", "bash-stderr", "local-command-stdout", "local-command-stderr", "local-command-caveat"),
)
# In backticks a tag is being talked about. Gemini CLI escapes the angle brackets in a hook's text.
_OPENING = re.compile(rf"<(?<!`<)(?:{'|'.join(_TAGS)})>|&(?<!`&)lt;{TAG}&gt;")


def spoken(text: str) -> str:
    """What remains, in a form that can be stored."""
    kept, position = [], 0
    unclosed: set[str] = set()  # so that the end of the text is searched once for each tag
    while opening := _OPENING.search(text, position):
        closing = opening[0].replace("<", "</").replace("&lt;", "&lt;/")
        end = -1 if closing in unclosed else text.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
            kept.append(text[position : opening.end()])
            position = opening.end()
        else:
            kept.append(text[position : opening.start()])
            position = end + len(closing)
    # An app that cuts a text short can leave half of an emoji.
    return "".join((*kept, text[position:])).strip().encode(errors="replace").decode()
