"""The block that a subagent starts with: the rules, and how to search."""

from atticd.engine.base.quoting import label
from atticd.engine.base.spaces import USER
from atticd.engine.memory.reader import MemoryReader
from atticd.server import limits
from atticd.server.block.gather import Gatherer
from atticd.server.block.layout import render

_GUIDE = (
    "Memory of {space}, from atticd. Each item is one line; its text is quoted, and … marks a cut. "
    "Find what earlier chats decided and learnt with memory_search."
)
_NO_RULES = "Memory of {space}, from atticd. Find what earlier chats decided and learnt with memory_search."


def rules_block(memory: MemoryReader, space: str, recalls: bool) -> tuple[str, list[str]]:
    """The block's text, and the ids of the rules that it gives whole. An empty memory gives no text.

    `recalls` says that the rules with paths are delivered when a matching file is touched.
    """
    budget = limits.SUBAGENT_BLOCK_BYTES_MAX
    contents = Gatherer(memory, space, budget).rules_only(recalls)
    has_notes = any((notes := memory.timelines(name)) and notes.all for name in (space, USER))
    if not (contents.rules_total or contents.on_touch or has_notes):
        return "", []
    block = render(contents, budget, (_GUIDE if contents.rules else _NO_RULES).format(space=label(space)))
    return block["text"], [rule["id"] for rule in block["shown"] if rule["key"] not in block["cut_rules"]]
