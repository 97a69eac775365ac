"""The chat-start block: `gather` picks candidates, `ranking` orders rules, `layout` fits, `quoting` words."""

TAG = "atticd-memory"
OPEN_WORK = ("task", "bug")
KNOWLEDGE = ("decision", "lesson")
NOT_OTHER_NOTES = ("turn", "summary", *OPEN_WORK, *KNOWLEDGE)
UNFILED = "unfiled"  # the space for the turns of chats outside any repository

# How a rule that came from a rules file is known: its `agent`, and these fields of its `meta`.
IMPORT = "import"
RULES_FILES = "rules_files"  # the files that hold its text
POSITION = "position"  # a number that orders the rules of one file
