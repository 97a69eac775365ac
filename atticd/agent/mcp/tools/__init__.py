"""The tools. Their docstrings and fields are what an agent reads, and every chat pays for each byte."""

from atticd.agent.mcp.tools.caller import APP_CHAT, CALL, Call
from atticd.agent.mcp.tools.chats import ChatTools
from atticd.agent.mcp.tools.declaring import TOOLS
from atticd.agent.mcp.tools.notes import NoteTools
from atticd.agent.mcp.tools.rules import RuleTools

__all__ = ["APP_CHAT", "CALL", "TOOLS", "Call", "Tools"]


class Tools(ChatTools, NoteTools, RuleTools):
    """All of them, for one app."""
