"""Each memory operation, written once, over any way of reaching a store."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

from atticd.client.records import (
    Block,
    ChatPage,
    Match,
    NewNote,
    NoteOptions,
    Record,
    RuleConflict,
    SpaceStats,
    TidyChange,
    TidyPlan,
)
from atticd.engine import limits
from atticd.engine.errors import Conflict, NotFound, Refused

Argument = str | bytes | int | float
Command = Sequence[Argument]

_PAGE = 1000
_KEYWORDS = {"tags": "TAG", "files": "FILE", "spaces": "IN", "if_rev": "IFREV"}


class Memory(ABC):
    """The typed API. A transport supplies `pipeline` and `close`."""

    @abstractmethod
    def pipeline(
        self, commands: Sequence[Command], *, resend: bool = False, patient: bool = False
    ) -> list[Any]:
        """Sends the commands together and returns their replies, with a `Refused` in place of each error.

        `resend` says that running them twice is harmless, so a lost connection may be retried.
        `patient` lifts the timeout, for long work.
        """

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def execute(self, *command: Argument, resend: bool = False, patient: bool = False) -> Any:
        """Runs any one command. Strings come back as bytes, and an error reply is raised."""
        return _checked(self.pipeline([command], resend=resend, patient=patient)[0])

    def _read(self, *command: Argument, **named: object) -> Any:
        return self.execute(*command, *options(**named), resend=True)

    # A transport that has the records at hand can override these two, and skip their JSON.

    def _read_record(self, *command: Argument, **named: object) -> Record | None:
        return _record(self._read(*command, **named))

    def _read_records(self, *command: Argument, **named: object) -> list[Record]:
        return _records(self._read(*command, **named))

    def _write(self, *command: Argument, **named: object) -> Any:
        return self.execute(*_once(*command, **named), resend=True)

    # Facts

    def fact_set(
        self,
        key: str,
        text: str,
        *,
        if_rev: int | None = None,
        agent: str | None = None,
        files: Sequence[str] = (),
        meta: Mapping[str, Any] | None = None,
    ) -> tuple[Record, Record | None]:
        """Returns the new record and the one it replaced. A wrong `if_rev` is a `Conflict`."""
        new, old = self._write(
            "FACT", "SET", key, text, if_rev=if_rev, agent=agent, files=files, meta=meta, full=True
        )
        return json.loads(new), _record(old)

    def fact_get(self, key: str) -> Record | None:
        return self._read_record("FACT", "GET", key, "FULL")

    def fact_delete(self, key: str, *, if_rev: int | None = None, agent: str | None = None) -> bool:
        return bool(self._write("FACT", "DEL", key, if_rev=if_rev, agent=agent))

    def fact_list(
        self, prefix: str = "", *, after: str | None = None, count: int | None = None
    ) -> list[Record]:
        """Facts under the prefix, in key order. Without `count`, all of them."""
        if count is not None:
            return _records(self._read("FACT", "LIST", prefix, after=after, count=count))
        facts: list[Record] = []
        while page := self.fact_list(prefix, after=after, count=_PAGE):
            facts += page
            after = page[-1]["key"]
        return facts

    def fact_history(self, key: str, *, count: int | None = None) -> list[Record]:
        return _records(self._read("FACT", "HISTORY", key, count=count))

    def conflicts(self, *, spaces: Sequence[str] = ()) -> list[RuleConflict]:
        """Rules that two stores changed unaware of each other. Setting or deleting one ends its conflict."""
        found = map(_records, self._read("FACT", "CONFLICTS", spaces=spaces))
        return [{"key": current["key"], "current": current, "lost": lost} for current, *lost in found]

    # Notes

    def note_add(self, space: str, text: str, **fields: Unpack[NoteOptions]) -> str:
        """Returns the note's id."""
        return _text(self._write("NOTE", "ADD", space, text, **fields))

    def note_add_many(self, notes: Iterable[NewNote]) -> list[str | Refused | None]:
        """Adds notes in one round trip. Gives each one's id, its refusal, or None for a known `source`."""
        replies = self.pipeline([_note_add(**note) for note in notes], resend=True)
        return [reply if reply is None or isinstance(reply, Refused) else _text(reply) for reply in replies]

    def sources_seen(self, sources: Iterable[str]) -> list[bool]:
        """For each source, whether its note is stored or was forgotten."""
        replies = self.pipeline([("NOTE", "SEEN", source) for source in sources], resend=True)
        return [bool(_checked(reply)) for reply in replies]

    def note_get_many(self, ids: Iterable[str]) -> list[Record | None]:
        replies = self.pipeline([("NOTE", "GET", id, "NOTOUCH") for id in ids], resend=True)
        return [_record(_checked(reply)) for reply in replies]

    def note_get(self, id: str, *, touch: bool = True) -> Record | None:
        """Without `touch`, reading the note does not count as a use, which would lift it in searches."""
        return self._read_record("NOTE", "GET", id, notouch=not touch)

    def note_history(self, id: str) -> list[Record]:
        return _records(self._read("NOTE", "HISTORY", id))

    def note_update(
        self,
        id: str,
        *,
        text: str | None = None,
        state: str | None = None,
        superseded_by: str | None = None,
        importance: int | None = None,
        tags: Sequence[str] = (),
        meta: Mapping[str, Any] | None = None,
        if_rev: int | None = None,
    ) -> int:
        """Returns the new revision."""
        changes = options(
            text=text, state=state, by=superseded_by, importance=importance, tags=tags, meta=meta
        )
        return int(self._write("NOTE", "UPDATE", id, *changes, if_rev=if_rev))

    def latest(
        self,
        space: str,
        *,
        count: int | None = None,
        session: str | None = None,
        kind: str | None = None,
        state: str | None = None,
        before: str | None = None,
    ) -> list[Record]:
        """Notes, newest first."""
        return self._read_records(
            "LATEST", space, count=count, session=session, kind=kind, state=state, before=before
        )

    def timeline(
        self,
        space: str,
        *,
        count: int | None = None,
        kinds: Sequence[str] = (),
        state: str | None = None,
        agent: str | None = None,
        before: str | None = None,
        fold: bool = False,
    ) -> list[Record]:
        """Notes, newest first. With `fold`, each chat is given once: as its last note, with `chat` added."""
        filters = options(kind=kinds, state=state, agent=agent, before=before)
        return _records(self._read("TIMELINE", space, *filters, count=count, fold=fold))

    def chat(
        self,
        space: str,
        session: str,
        *,
        count: int | None = None,
        offset: int = 0,
        around: str | None = None,
    ) -> ChatPage | None:
        """A page of a chat: that at `offset`, or that which holds the note `around`."""
        page = self._read("CHAT", space, session, count=count, offset=offset, around=around)
        return None if page is None else json.loads(page)

    # Finding

    def search(
        self,
        query: str,
        *,
        spaces: Sequence[str] = (),
        count: int | None = None,
        offset: int | None = None,
        mode: str | None = None,
        order: str | None = None,
        kind: str | None = None,
        state: str | None = None,
        tag: str | None = None,
        where: Mapping[str, str] | None = None,
        author: str | None = None,
        since: int | None = None,
        until: int | None = None,
        explain: bool = False,
        highlight: bool = False,
        touch: bool = True,
    ) -> list[Record]:
        """Facts and notes, best first. Without `spaces` it searches all of them."""
        ranking = options(
            count=count,
            offset=offset,
            mode=mode,
            order=order,
            explain=explain,
            highlight=highlight,
            notouch=not touch,
        )
        filters = options(
            spaces=spaces, kind=kind, state=state, tag=tag, author=author, since=since, until=until
        )
        return _records(
            self._read("SEARCH", query, *ranking, *filters, *_pairs("WHERE", (where or {}).items()))
        )

    def complete(self, start: str, *, spaces: Sequence[str] = ()) -> str | None:
        """The commonest word that begins so. None if there is none, or the start is a stored word itself."""
        word = self._read("COMPLETE", start, spaces=spaces)
        return None if word is None else _text(word)

    def note_related(self, id: str, *, count: int | None = None, close: bool = False) -> list[Record]:
        """Open notes of its space that are most like it. With `close`, only those that say nearly the same."""
        return _records(self._read("NOTE", "RELATED", id, count=count, close=close))

    def context(
        self,
        space: str,
        *,
        about: str | None = None,
        budget: int | None = None,
        branch: str | None = None,
        session: str | None = None,
        stack: str | None = None,
        flags: Iterable[tuple[str, str]] = (),
    ) -> Block:
        """The chat-start block. `flags` pairs an item's id with a warning to show beside it.

        `stack` stands in for the one that is stored.
        """
        chosen = options(about=about, bytes=budget, branch=branch, session=session, stack=stack)
        block: Block = json.loads(self._read("CONTEXT", space, *chosen, *_pairs("FLAG", flags), "FULL"))
        return block

    # Tidying

    def tidy_plan(self, space: str, *, days: int | None = None, importance: int | None = None) -> TidyPlan:
        """Changes nothing. Notes are to be archived if idle for `days`, and of at most that `importance`."""
        plan: TidyPlan = json.loads(self._read("TIDY", "PLAN", space, days=days, importance=importance))
        return plan

    def tidy_apply(self, plan: TidyPlan) -> TidyPlan:
        """Returns the plan as carried out. A note that has changed since it was made is left alone."""
        fold, archive = self._change_states(plan["fold"]), self._change_states(plan["archive"])
        skipped = len(plan["fold"]) + len(plan["archive"]) - len(fold) - len(archive)
        return {**plan, "fold": fold, "archive": archive, "left": plan["left"] + skipped}

    def tidy_undo(self, space: str) -> list[TidyChange]:
        """Reopens what the last run changed. Each further call goes one run further back."""
        return self._change_states(json.loads(self._read("TIDY", "LAST", space)))

    def _change_states(self, changes: Sequence[TidyChange]) -> list[TidyChange]:
        made: list[TidyChange] = []
        for start in range(0, len(changes), limits.TIDY_BATCH_NOTES):
            batch = changes[start : start + limits.TIDY_BATCH_NOTES]
            replies = self.pipeline([_change_state(change) for change in batch], resend=True)
            for change, reply in zip(batch, replies, strict=True):
                if not isinstance(reply, Conflict | NotFound):
                    note: Record = {**change["note"], "state": change["state"], "rev": _checked(reply)}
                    note.pop("superseded_by", None)
                    made.append({**change, "note": note})
        return made

    # Forgetting. Each returns how many records can no longer be read.
    # Teammates' records are erased only in this store, unless `everyone`.

    def forget_note(self, id: str, *, everyone: bool = False) -> int:
        return int(self._write("FORGET", "NOTE", id, everyone=everyone))

    def forget_fact(self, key: str, *, everyone: bool = False) -> int:
        return int(self._write("FORGET", "FACT", key, everyone=everyone))

    def forget_session(self, space: str, session: str, *, everyone: bool = False) -> int:
        return int(self._write("FORGET", "SESSION", space, session, everyone=everyone))

    def forget_space(self, space: str, *, everyone: bool = False) -> int:
        return int(self._write("FORGET", "SPACE", space, everyone=everyone))

    def matching(
        self, text: str, progress: Callable[[int, int], None] = lambda done, total: None
    ) -> list[Match]:
        """All that holds the text, in any letter case, revision or field. This reads the whole store."""
        found: dict[tuple[str, str | None, str], Match] = {}
        cursor, before = 0, -1
        while cursor != before:
            before, (cursor, last, page) = cursor, self._read("MATCHING", "RECORDS", cursor, text)
            for match in map(json.loads, page):
                found[match["type"], match["space"], match["name"]] = match
            progress(cursor, last)
        return [*found.values()]

    def matching_keys(self, text: str) -> list[Match]:
        """The Redis keys that hold the text, in their name or their value."""
        found: dict[tuple[int, bytes], Match] = {}
        cursor = 0
        while True:
            cursor, page = self._read("MATCHING", "KEYS", cursor, text)
            for database, key, field, excerpt in page:
                name = key.decode(errors="surrogateescape")
                found[database, key] = Match(
                    type="key", name=name, field=_text(field), excerpt=_text(excerpt), database=database
                )
            if not cursor:
                return [*found.values()]

    def forget_matches(self, matches: Sequence[Match], *, everyone: bool = False) -> int:
        """Forgets what `matching` and `matching_keys` found, all or none. A space's own name stays."""
        named = {f"{kind}s": [m["name"] for m in matches if m["type"] == kind] for kind in ("note", "fact")}
        commands = [_once("SPACE", "DEL", m["space"], m["name"]) for m in matches if m["type"] == "setting"]
        for key in (m for m in matches if m["type"] == "key"):
            commands += ("SELECT", key["database"]), ("DEL", key["name"].encode(errors="surrogateescape"))
        commands += ("SELECT", 0), _once("FORGET", "RECORDS", json.dumps(named), everyone=everyone)
        *_, replies = map(_checked, self.pipeline([("MULTI",), *commands, ("EXEC",)], resend=True))
        return sum(reply for reply in map(_checked, replies) if isinstance(reply, int))

    # Spaces

    def spaces(self) -> list[dict[str, Any]]:
        return [json.loads(space) for space in self._read("SPACE", "LIST")]

    def space_stats(self, space: str, *, since: Sequence[int] = ()) -> SpaceStats:
        stats: SpaceStats = json.loads(self._read("SPACE", "STATS", space, since=since))
        return stats

    def sessions(self, space: str, *, count: int | None = None) -> list[dict[str, Any]]:
        return [json.loads(session) for session in self._read("SESSIONS", space, count=count)]

    def space_resolve(
        self, name: str, *, checkout: str | None, origin: str | None, dry_run: bool = False
    ) -> str:
        """The space of the repository with these bindings, made under the name if there is none."""
        return _text(self._read("SPACE", "RESOLVE", name, checkout=checkout, origin=origin, dryrun=dry_run))

    def setting_get(self, space: str, name: str) -> str | None:
        value = self._read("SPACE", "GET", space, name)
        return None if value is None else _text(value)

    def setting_find(self, name: str) -> list[dict[str, Any]]:
        """The `name`, `bindings` and the setting's `value` of each space that has it."""
        return [json.loads(space) for space in self._read("SPACE", "FIND", name)]

    def setting_set(self, space: str, name: str, value: str) -> None:
        self._write("SPACE", "SET", space, name, value)

    def setting_delete(self, space: str, name: str) -> None:
        self._write("SPACE", "DEL", space, name)

    # The store

    def changes(
        self, cursor: int = 0, *, spaces: Sequence[str] = (), count: int | None = None
    ) -> tuple[int, list[dict[str, Any]]]:
        """The next cursor, and a page of revisions and tombstones. At the end the cursor stays the same."""
        cursor, page = self._read("CHANGES", cursor, spaces=spaces, count=count)
        return cursor, [json.loads(change) for change in page]

    def merge_many(
        self, changes: Iterable[Mapping[str, Any] | bytes], *, dry_run: bool = False
    ) -> list[int | Refused]:
        """Takes in what another store's `changes` gave. Gives 1 for each that was new, 0, or its refusal."""
        encoded = (change if isinstance(change, bytes) else json.dumps(change) for change in changes)
        return self.pipeline([("MERGE", each, *options(dryrun=dry_run)) for each in encoded], resend=True)

    def compact(self) -> None:
        """Compacts the store, and waits for that."""
        self.execute("COMPACT", resend=True, patient=True)

    def info(self, *sections: str) -> dict[str, str]:
        return parse_info(self._read("INFO", *sections))


def options(**named: object) -> list[Argument]:
    """A command's options. None and False are left out, and a list repeats its keyword."""
    words: list[Argument] = []
    for name, value in named.items():
        keyword = _KEYWORDS.get(name) or name.upper()
        if value is None or value is False:
            continue
        if value is True:
            words.append(keyword)
        elif isinstance(value, Argument):
            words += keyword, value
        elif isinstance(value, Mapping):
            words += keyword, json.dumps(dict(value), ensure_ascii=False)
        elif isinstance(value, Iterable):
            words += (word for item in value for word in (keyword, item))
        else:
            raise TypeError(f"{name} cannot be a {type(value).__name__}")
    return words


def parse_info(reply: bytes | str) -> dict[str, str]:
    return dict(line.split(":", 1) for line in _text(reply).splitlines() if ":" in line)


def _once(*command: Argument, **named: object) -> Command:
    """A write that can be sent again, since the server answers a known token with its first reply."""
    return (*command, *options(**named), "ONCE", os.urandom(16).hex())


def _note_add(space: str, text: str, **fields: Any) -> Command:
    if "source" in fields:  # which makes it as safe to send again as a token does
        return ("NOTE", "ADD", space, text, *options(**fields))
    return _once("NOTE", "ADD", space, text, **fields)


def _change_state(change: TidyChange) -> Command:
    note, fields = change["note"], options(state=change["state"], by=change.get("by"), meta=change["meta"])
    return _once("NOTE", "UPDATE", note["id"], *fields, if_rev=note["rev"])


def _pairs(keyword: str, pairs: Iterable[tuple[str, str]]) -> list[str]:
    return [word for pair in pairs for word in (keyword, *pair)]


def _checked(reply: Any) -> Any:
    if isinstance(reply, Refused):
        raise reply
    return reply


def _text(reply: bytes | str) -> str:
    return reply if isinstance(reply, str) else reply.decode()


def _record(reply: bytes | None) -> Record | None:
    return None if reply is None else json.loads(reply)


def _records(replies: list[bytes]) -> list[Record]:
    return [json.loads(reply) for reply in replies]
