"""The chat-start block: `gather` picks the candidates, `layout` fits them, and `quoting` words each one."""

TAG = "atticd-memory"
