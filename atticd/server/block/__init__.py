"""The chat-start block: `gather` picks the candidates, `layout` fits them, and `quoting` words each one."""

TAG = "atticd-memory"
OPEN_WORK = ("task", "bug")
KNOWLEDGE = ("decision", "lesson")
NOT_OTHER_NOTES = ("turn", "summary", *OPEN_WORK, *KNOWLEDGE)
UNFILED = "unfiled"  # the space for the turns of chats outside any repository
