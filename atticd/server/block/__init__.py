"""The chat-start block: `gather` picks the candidates, `layout` fits them, and `quoting` words each one."""

TAG = "atticd-memory"
UNFILED = "unfiled"  # the space for the turns of chats outside any repository
