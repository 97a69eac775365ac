"""The kinds and states of notes. Any other word is a kind too."""

OPEN_WORK = ("task", "bug")
KNOWLEDGE = ("decision", "lesson")
NOT_OTHER_NOTES = ("turn", "summary", *OPEN_WORK, *KNOWLEDGE)
FIX = "error-fix"  # learnt from a chat. People's own notes may have the kind `fix`, so it is not that
CAPTURED = ("turn", FIX)  # nobody chose to save these
KINDS = ("note", *NOT_OTHER_NOTES)
STATES = ("open", "done", "superseded", "archived")
RETIRED = ("superseded", "archived")
IMPORTANCE_DEFAULT = 3


def usual_kind(word: str | None) -> str | None:
    """`Decision` is `decision`, which the chat-start block looks for. A kind of one's own keeps its case."""
    word = (word or "").strip()
    return word.lower() if word.lower() in (*KINDS, "fact") else word or None
