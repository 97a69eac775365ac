"""Which chats a block tells of, and under what headings."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

from atticd.engine.base.kinds import FIX, RETIRED
from atticd.engine.base.names import now_ms
from atticd.engine.base.quoting import label
from atticd.engine.base.spaces import UNFILED, USER
from atticd.engine.memory.entries import NoteEntry, Timelines, place
from atticd.engine.memory.reader import MemoryReader
from atticd.server import limits
from atticd.server.block.exchanges import TurnReader
from atticd.server.block.handoff import Chat

_MINUTE_MS = 60 * 1000
_DAY_MS = 24 * 60 * _MINUTE_MS
_RUNNING_MS = 10 * _MINUTE_MS  # a chat that spoke this lately may be open in another window
_SIDE_BY_SIDE_MS = 120 * _MINUTE_MS
_STALE_MS = 30 * _DAY_MS  # behind the latest chat, after which another is no longer work in hand
_CHATS_OF_WORK_MAX = 2


class Told(NamedTuple):
    chat: Chat
    heading: str
    share: float


class Chats:
    def __init__(self, memory: MemoryReader, space: str, branch: str | None, session: str | None) -> None:
        self._memory = memory
        self._reader = TurnReader(memory)
        self._branch = branch
        notes = memory.timelines(space) or Timelines()
        own = notes.by_session.get(session or "", [])
        if space == USER and (unfiled := memory.timelines(UNFILED)):  # where such a chat's turns are kept
            turns = unfiled.by_session.get(session or "", [])
            own = sorted((*own, *turns), key=place) if own and turns else own or turns
        self._this = Chat(memory, self._reader, own, limits.HANDOFF_OWN_READ_CHARACTERS_MAX) if own else None
        self._others = [chat for chat in self._recent(notes) if not session or chat.last.session != session]

    def this_chat(self) -> list[Told]:
        """What a compaction has dropped."""
        chat = self._this
        return [Told(chat, "This chat so far", 0.6)] if chat and (chat.saved or chat.exchanges) else []

    def earlier_chats(self) -> Iterator[Told]:
        """A chat that has work of its own hears of one other, briefly."""
        is_busy = bool(self._this and self._this.is_work)
        chosen: list[Chat] = []
        for chat in self._work():
            if chat not in chosen:
                chosen.append(chat)
                leads = len(chosen) == 1 and not is_busy
                share = 0.45 if leads and now_ms() - chat.worked_at < _STALE_MS else 0.12
                yield Told(chat, _heading("the last chat" if leads else "another chat", chat), share)
            if len(chosen) + is_busy == _CHATS_OF_WORK_MAX:
                break
        if not is_busy and (asked := self._question(chosen)):
            yield Told(asked, _heading("a later, short chat" if chosen else "the last chat", asked), 0.08)

    def _work(self) -> Iterator[Chat]:
        """This branch's last chat, the last of all, one that ran beside it, a teammate's, and the last summary."""
        own = [chat for chat in self._others if not chat.last.theirs]
        latest = self._latest(own)
        stale_at = latest.worked_at - _STALE_MS if latest else 0
        if latest:
            if self._branch and latest.branch != self._branch:
                yield from self._first(own, stale_at, lambda chat: chat.branch == self._branch)
            yield latest
            since = max(latest.began_at, latest.worked_at - _SIDE_BY_SIDE_MS)
            yield from self._first(own, since, lambda chat: chat is not latest)
        yield from self._first(self._others, 0, lambda chat: chat.last.theirs)
        if latest and not latest.summary:
            yield from self._first(own, stale_at, lambda chat: chat.summary is not None)

    def _latest(self, chats: Sequence[Chat]) -> Chat | None:
        """An old chat that was opened again for a mere "thanks" is as old as its work."""
        latest = None
        for chat in self._readable(chats):
            if latest and not latest.worked_at < chat.last.at <= latest.last.at:
                break
            if chat.is_work and not (latest and chat.worked_at < latest.worked_at):
                latest = chat
        return latest

    def _question(self, chosen: Sequence[Chat]) -> Chat | None:
        """The latest chat that asked something, if no work has followed it."""
        for chat in self._readable(self._others):
            if not chat.last.theirs and (chat in chosen or chat.exchanges or chat.saved):
                return None if chat.is_work else chat
        return None

    def _first(self, chats: Sequence[Chat], since: int, wanted: Callable[[Chat], bool]) -> Iterator[Chat]:
        """The latest that is wanted and has worked since then, if there is one."""
        recent = self._readable(chat for chat in chats if chat.last.at > since)
        return islice(
            (chat for chat in recent if wanted(chat) and chat.is_work and chat.worked_at > since), 1
        )

    def _readable(self, chats: Iterable[Chat]) -> Iterator[Chat]:
        return takewhile(lambda _: not self._reader.is_spent, chats)

    def _recent(self, notes: Timelines) -> list[Chat]:
        """The latest to speak comes first. Those begun last are looked at too, so a long chat hides none."""
        summaries = islice(reversed(notes.by_kind.get("summary", [])), limits.BLOCK_CHATS_MAX)
        timelines: dict[str, Sequence[NoteEntry]] = {}
        for note in chain(islice(reversed(notes.all), limits.BLOCK_CHAT_NOTES_MAX), summaries):
            if note.session is not None:
                timelines[note.session] = notes.by_session[note.session]
            elif note.kind == "summary":
                timelines[note.id] = [note]
        timelines.update(islice(reversed(notes.by_session.items()), limits.BLOCK_CHATS_MAX))
        latest = heapq.nlargest(limits.BLOCK_CHATS_MAX, timelines.values(), key=lambda each: place(each[-1]))
        chats = (
            Chat(self._memory, self._reader, each, limits.HANDOFF_READ_CHARACTERS_MAX) for each in latest
        )
        current = [chat for chat in chats if chat.last.state not in RETIRED and chat.last.kind != FIX]
        if any(chat.last.at > now_ms() + _MINUTE_MS and not chat.last.theirs for chat in current):
            # A clock was wrong, so only the order of arrival tells.
            return sorted(current, key=lambda chat: place(chat.last)[1], reverse=True)
        return sorted(current, key=lambda chat: place(chat.last), reverse=True)


def _heading(which: str, chat: Chat) -> str:
    details = ["Where a teammate's last chat stopped" if chat.last.theirs else f"Where {which} stopped"]
    if chat.branch:
        details.append(f"on branch {label(chat.branch)}")
    age_ms = now_ms() - chat.worked_at
    if age_ms >= 2 * _DAY_MS:
        details.append(f"{age_ms // _DAY_MS} days ago")
    elif age_ms < _RUNNING_MS and chat.exchanges and (chat.went_on or not chat.summary):
        details.append("minutes ago; it may still be running")
    return ", ".join(details)
