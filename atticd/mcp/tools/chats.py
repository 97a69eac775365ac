"""The tools that begin and end a chat."""

import os
from pathlib import Path
from typing import Annotated

from mcp.types import CallToolResult, TextContent
from pydantic import Field

from atticd.agent import chat, saving, scan
from atticd.agent.place import Place, locate
from atticd.agent.rules_files import Asker
from atticd.apps.catalog import APPS
from atticd.client.records import Addition, Block
from atticd.engine.base.errors import Refused
from atticd.mcp.results import Scanned, Started, Stored
from atticd.mcp.tools.caller import APP_CHAT, CALL, NAME_PROJECT, Caller, new_session
from atticd.mcp.tools.declaring import Agent, Session, tool


class ChatTools(Caller):
    @tool("reads")
    def session_start(
        self,
        cwd: Annotated[str, Field(description="The project's folder, as an absolute path")] = "",
        about: Annotated[str, Field(description="The task at hand, to pick the notes that bear on it")] = "",
        session: Session = "",
    ) -> Annotated[CallToolResult, Started]:
        """Load this project's rules, open tasks, decisions and where the last chat stopped. Call it first,
        unless an atticd-memory block is already in the chat."""
        if not (cwd or about or session or CALL.get().elsewhere or APP_CHAT.get() or self.tells_chats_apart):
            self.projects.drift(None)
        place, folder = self._opened(cwd, session)
        if CALL.get().elsewhere and (self.projects.of_app or not folder or about):
            return self._gave(place, self._block(place, about))  # a look at another project, from this chat
        if session:
            self._joined[APP_CHAT.get()] = session
        elif not about:  # some apps keep one adapter for all their chats; with `about`, one is only recalling
            self._joined.pop(APP_CHAT.get(), None)
            self._own_session = new_session()
        if folder and place.root:
            self.projects.name(APP_CHAT.get(), folder, self._session)
        # A new chat may come through the same adapter, and must not go without the rules.
        goes_on = APP_CHAT.get() or session == self._own_session or not (cwd or session or self.app in APPS)
        chat_id = APP_CHAT.get() or self._session
        if about and goes_on and (added := chat.what_is_new(self.memory, chat_id, place, about, self.app)):
            return self._gave(place, added)
        block = self._block(place, about)
        chat.record_block(self.memory, chat_id, place, block, app=self.app, anew=True)
        return self._gave(place, block)

    def _opened(self, cwd: str, session: str) -> tuple[Place, Path | None]:
        """The place that session_start is about, and the folder that is the chat's from now on."""
        known, app_chat = self.projects.folder(APP_CHAT.get(), session), APP_CHAT.get()
        current, known = known, known or self.projects.last_named(app_chat)
        if CALL.get().elsewhere:
            place = self._place()
            if place.root and known and not self.projects.of_app:
                if app_chat:  # this chat has its project, so a subagent is asking
                    return place, None
                if locate(self.memory, known).space != place.space:
                    self.projects.contest(app_chat)
            return place, self.folder() if place.root else None
        if not cwd:
            return self._place(session=session), current
        folder = (known or self.projects.started_in) / os.path.expanduser(cwd)
        if not os.path.isdir(folder):
            raise Refused(f"{cwd[:200]} is not a folder. Pass the project's absolute path, or leave cwd out")
        if not known:
            return self._located(folder), folder
        own, asked = locate(self.memory, known), locate(self.memory, folder, dry_run=True)
        if asked.space == own.space:
            return self._located(folder), known
        if asked.is_nowhere and not current:
            return asked, None
        if asked.is_nowhere:
            CALL.get().warnings.append(f"{cwd[:200]} is no project's folder, so this is {own.space}.")
            return self._located(known), known
        if self.app in APPS and not self.tells_chats_apart:
            self.projects.contest(app_chat)  # it may be a new chat, whose saves must not land in the old one
        raise Refused(
            f"this chat's project is {own.space}, and {cwd[:200]} is another. To work there, call "
            "other_project with that folder as project, which the person approves. "
            "Nothing else saves there"
        )

    def _block(self, place: Place, about: str) -> Block:
        asker = Asker(self.app, self.projects.of_app) if self.app and self.projects.of_app else None
        return chat.start(self.memory, place, self._session, about=about or None, asker=asker)

    def _gave(self, place: Place, block: Block | Addition) -> CallToolResult:
        self._rules.saw(block["shown"])
        if place.is_nowhere:
            CALL.get().warnings.append(f"No project is known, so only `user` is loaded. {NAME_PROJECT}.")
        return CallToolResult(
            content=[TextContent(type="text", text=block["text"])],
            structured_content=Started(space=place.space, session=self._session, context=block["text"]),
        )

    @tool("adds")
    def session_end(self, summary: str, session: Session = "", agent: Agent = "") -> Stored:
        """Record where this chat stopped, for the next one: what was done, what is left and the next step.
        Call it when a piece of work is finished or paused."""
        place = self._place_to_save(session=session)
        saved = saving.save_note(
            self.memory,
            place,
            summary,
            kind="summary",
            session=session or self._session,
            agent=self._who(agent),
            unique=False,
        )
        return self._stored(place, saved.note)

    @tool("reads")  # it renews only what was detected from the manifests
    def repo_scan(self) -> Scanned:
        """Detect this project's languages, frameworks, and build and test commands from its manifests.
        Rules override what it finds."""
        place = self._place()
        if not place.root:
            raise Refused(f"no project's folder is known. {NAME_PROJECT}")
        return Scanned(
            space=place.space, stack=scan.refresh(self.memory, place.space, place.root, force=True)
        )
