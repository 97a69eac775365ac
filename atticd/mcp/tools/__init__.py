"""The tools. Their docstrings and fields are what an agent reads, and every chat pays for each byte."""

from atticd.mcp.tools.chats import ChatTools
from atticd.mcp.tools.notes import NoteTools
from atticd.mcp.tools.rules import RuleTools


class Tools(ChatTools, NoteTools, RuleTools):
    """All of them, for one app."""
