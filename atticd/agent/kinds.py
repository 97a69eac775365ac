"""The kinds of note that agents use. Any other word is a kind too."""

_USUAL = ("note", "turn", "decision", "task", "bug", "lesson", "summary", "fact")


def usual_kind(word: str | None) -> str | None:
    """`Decision` is `decision`, which the chat-start block looks for. A kind of one's own keeps its case."""
    word = (word or "").strip()
    return word.lower() if word.lower() in _USUAL else word or None
