"""The chat-start block: `gather` picks candidates, `ranking` orders rules, `layout` fits, `lines` words."""
