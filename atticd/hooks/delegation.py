"""Subagents in Gemini CLI, which has no event for their start and does not name them in their events.

A hook may change the call that starts one, and the chat waits for that call, so the events meanwhile are its own.
"""

import os

from atticd.apps.dialects import AFTER_TOOL, BEFORE_TOOL, DELEGATES, PROMPT, Reply
from atticd.hooks.event import Event, first_text
from atticd.hooks.marks import Mark
from atticd.hooks.recall import Recall
from atticd.hooks.tools import ToolCall


def follow(moment: str, store: str, event: Event) -> None:
    """Gives the event its subagent, if one starts or is running."""
    if DELEGATES not in event.dialect.tools.values():
        return
    running, delegates = Mark(store, event.chat or "", "subagent"), ToolCall(event).work == DELEGATES
    if delegates and moment == BEFORE_TOOL:
        running.write(os.urandom(8).hex())
    elif moment == PROMPT or (delegates and moment == AFTER_TOOL):  # one that was cancelled has no end
        running.remove()
    event.subagent = running.read() or None


def with_rules_in_prompt(call: ToolCall, recall: Recall) -> Reply:
    task = first_text(call.arguments, "prompt")
    rules = task and recall.ask(call.folder, subagent=True).get("text")
    changed = {**call.arguments, "prompt": f"{rules}\n\n{task}"}
    return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": changed}} if rules else {}
