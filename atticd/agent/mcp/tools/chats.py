"""The tools that begin and end a chat."""

import os
from typing import Annotated

from mcp.types import CallToolResult, TextContent
from pydantic import Field

from atticd.agent import chat, saving, scan
from atticd.agent.mcp.results import Scanned, Started, Stored
from atticd.agent.mcp.tools.caller import APP_CHAT, Caller, new_session
from atticd.agent.mcp.tools.declaring import Agent, Session, tool
from atticd.engine.errors import Refused


class ChatTools(Caller):
    @tool("reads")
    def session_start(
        self,
        cwd: Annotated[str, Field(description="The project's folder, as an absolute path")] = "",
        about: Annotated[str, Field(description="The task at hand, to pick the notes that bear on it")] = "",
        session: Session = "",
    ) -> Annotated[CallToolResult, Started]:
        """Load this project's rules, open tasks, decisions and where the last chat stopped. Call it first,
        unless an <atticd-memory> block is already in the chat."""
        if cwd:
            folder = self.folder / os.path.expanduser(cwd)
            if not os.path.isdir(folder):
                raise Refused(
                    f"{cwd[:200]} is not a folder. Pass the project's absolute path, or leave cwd out"
                )
            self.folder = folder
        if session:
            self._joined[APP_CHAT.get()] = session
        elif not about:  # some apps keep one adapter for all their chats; with `about`, one is only recalling
            self._joined.pop(APP_CHAT.get(), None)
            self._own_session = new_session()
        place = self._place()
        block = chat.start(self.memory, place, self._session, about=about or None)
        self._rules.saw(block["shown"])
        return CallToolResult(
            content=[TextContent(type="text", text=block["text"])],
            structured_content=Started(space=place.space, session=self._session, context=block["text"]),
        )

    @tool("adds")
    def session_end(self, summary: str, session: Session = "", agent: Agent = "") -> Stored:
        """Record where this chat stopped, for the next one: what was done, what is left and the next step.
        Call it when a piece of work is finished or paused."""
        place = self._place()
        saved = saving.save_note(
            self.memory,
            place,
            summary,
            kind="summary",
            session=session or self._session,
            agent=self._who(agent),
        )
        return self._stored(place, saved.note)

    @tool("reads")  # it renews only what was detected from the manifests
    def repo_scan(self) -> Scanned:
        """Detect this repository's languages, frameworks, and build and test commands from its manifests.
        Rules override what it finds."""
        place = self._place()
        if not place.root:
            raise Refused(f"{self.folder} is in no git repository. Call session_start with the project's cwd")
        return Scanned(
            space=place.space, stack=scan.refresh(self.memory, place.space, place.root, force=True)
        )
