"""Streams an app's transcript into the store."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC
from functools import cache, partial
from itertools import islice
from typing import BinaryIO

import xxhash

from atticd.agent.text_files import BadLine, read_text
from atticd.client.records import NewNote
from atticd.engine.base.errors import Refused
from atticd.engine.base.kinds import FIX
from atticd.engine.base.sizes import KIB
from atticd.engine.base.times import to_ms
from atticd.transfer import limits
from atticd.transfer.chats.activity import Activity
from atticd.transfer.chats.bookmarks import Bookmark
from atticd.transfer.chats.consent import Consent
from atticd.transfer.chats.filing import Filing
from atticd.transfer.chats.formats import ASSISTANT, BY_LINE, Said, Transcript
from atticd.transfer.chats.injected import spoken
from atticd.transfer.chats.turns import Turn, TurnWriter
from atticd.transfer.fixes import notes as fix_notes
from atticd.transfer.fixes.notes import FixNote
from atticd.transfer.job import Job, Source
from atticd.transfer.reading import Json, Line, Position, json_lines

_HELD_TURNS = 20  # from an app that rewrites messages, so that only the last wording is stored
_UUID_CHARACTERS_MIN = 32
_READ_BYTES = 256 * KIB


class ChatImporter:
    """Imports any number of transcripts. To capture a chat, give the folder that it is `running_in`."""

    def __init__(self, job: Job, running_in: str | None = None) -> None:
        self.job = job
        self.capturing = running_in is not None
        self.filing = Filing(job, running_in)
        self.writer = TurnWriter(job)
        self.consent = cache(
            lambda space: Consent(job.memory, space, outside_git=space in self.filing.outside_git)
        )

    def read(self, source: Source, transcript: Transcript) -> None:
        with source.path.open("rb", buffering=_READ_BYTES) as file:
            _Pass(self, source, transcript).read_lines(file)

    def read_document(self, source: Source, transcript: Transcript) -> None:
        """Reads one JSON object with its `messages`, as older releases of Gemini CLI write a chat."""
        try:
            document = json.loads(read_text(source.path))
            messages = [message for message in document["messages"] if isinstance(message, dict)]
        except json.JSONDecodeError as error:
            raise BadLine(error.lineno, f"it is not JSON ({error.msg})") from None
        except (LookupError, TypeError, ValueError, RecursionError):
            raise Refused("it is JSON, but holds no chat's messages") from None
        one_pass = _Pass(self, source, transcript)
        for value in (document, *messages):
            one_pass.take(Line(0, 0, value, True))
        one_pass.flush()


class _Pass:
    def __init__(self, importer: ChatImporter, source: Source, transcript: Transcript) -> None:
        self._importer = importer
        self._job = importer.job
        self._source = source
        self._transcript = transcript
        self._pending: dict[str, tuple[Turn, int]] = {}  # by source id, with the offset of its first line
        self._characters = 0
        self._turns = 0  # since the start of the file, without the pending
        self._space: str | None = None
        self._withheld = False
        self._unreadable_before = self._job.report.unreadable
        self._calls = transcript.calls()
        self._activity = Activity()
        self._last: NewNote | None = None  # the latest turn, unless that was withheld
        self._fixes: list[FixNote] = []

    def read_lines(self, file: BinaryIO) -> None:
        purpose = "captured" if self._importer.capturing else "imported"
        bookmark = Bookmark(self._job.memory, purpose, self._source.path, file)
        if self._importer.capturing or os.fstat(file.fileno()).st_size >= limits.IMPORT_BOOKMARK_BYTES_MIN:
            bookmark.load()
        if bookmark.position.offset:
            self._read_heading(json_lines(file, Position()))
            self._catch_up(bookmark.lines_before())
            self._transcript.move_to(bookmark.folder)
        self._turns = bookmark.turns
        self._job.report.known += bookmark.turns
        line = None
        for line in json_lines(file, bookmark.position):
            if (
                len(self._pending) >= limits.IMPORT_BATCH_RECORDS
                or self._characters > limits.IMPORT_BATCH_CHARACTERS
            ):
                self.flush(hold=_HELD_TURNS if self._transcript.rewrites else 0)
                turn, start = next(iter(self._pending.values()), (None, line.start))
                self._mark(bookmark, Position(start, (turn.line if turn else line.number) - 1))
            if not line.ended:
                break
            self.take(line)
        end = file.tell()
        self.flush()
        if line and line.ended:
            self._mark(bookmark, Position(end, line.number))
        elif line:
            self._mark(bookmark, Position(line.start, line.number - 1))
            self.take(line)
            self.flush()

    def take(self, line: Line) -> None:
        report = self._job.report
        if not line.number % limits.IMPORT_BATCH_RECORDS:
            self._job.read_up_to(line.start)
        if isinstance(line.value, str):
            if line.ended:
                report.problem(self._source, line.number, line.value)
            else:
                report.waiting += 1
            return
        try:
            note = self._turn(line.value, line.number)
        except Refused as cause:
            return report.problem(self._source, line.number, cause)
        self._fixes += self._fixes_in(line.value, line.number)
        if note:
            earlier = self._pending.get(note["source"])
            first, start = (earlier[0].line, earlier[1]) if earlier else (line.number, line.start)
            self._pending[note["source"]] = Turn(note, first), start
            self._characters += len(note["text"])

    def flush(self, hold: int = 0) -> None:
        count = len(self._pending) - min(hold, len(self._pending) // 2)
        turns = [self._pending.pop(name)[0] for name in list(self._pending)[:count]]
        self._importer.writer.store(self._source, turns, self._transcript.rewrites)
        if fixes := self._fixes:
            self._fixes = []
            self._importer.writer.once_stored(partial(fix_notes.store, self._job, self._source, fixes))
        self._turns += count
        self._characters = 0

    def _read_heading(self, lines: Iterator[Line]) -> None:
        """Reads as far as the first message, to learn the chat's id and folder."""
        for line in islice(lines, limits.IMPORT_RECOGNISE_LINES_MAX):
            try:
                if isinstance(line.value, dict) and self._transcript.read(line.value):
                    return
            except Refused:
                continue

    def _catch_up(self, lines: Iterator[Line]) -> None:
        """Reads lines that are stored already, for the edits and failures that they leave open."""
        withheld = self._job.report.withheld
        for line in lines:
            if isinstance(line.value, dict):
                with suppress(Refused):
                    self._turn(line.value, line.number)
                    self._fixes_in(line.value, line.number)
        self._job.report.withheld, self._withheld = withheld, False

    def _turn(self, value: Json, line: int) -> NewNote | None:
        """An assistant's turn gets the files that were edited since its last one."""
        said = self._transcript.read(value)
        if not (said and (note := self._note(said, line))):
            return None
        if self._last and self._last["space"] != note["space"]:
            self._activity = Activity()
        if self._last and self._last["source"] == note["source"]:  # the app wrote it again
            note["files"] = self._last.get("files", ())
        elif said.role == ASSISTANT:
            note["files"] = self._activity.take_edited()
        self._last = note
        return note

    def _fixes_in(self, value: Json, line: int) -> list[FixNote]:
        found = []
        for action in self._calls.read(value):
            if (last := self._last) is None:
                continue
            at = last["at"] or 0
            with suppress(Refused):
                at = to_ms(action.time, UTC)
            if self._allowed_space(at) != last["space"]:
                self._activity = Activity()
                continue
            where = self._transcript.where
            for fix in self._activity.take(
                action, where.folder, self._importer.filing.top(where), last["source"]
            ):
                note: NewNote = {
                    "space": last["space"],
                    "text": fix_notes.text_of(fix),
                    "kind": FIX,
                    "session": last["session"],
                    "agent": last["agent"],
                    "at": at,
                    "meta": fix_notes.meta_of(fix),
                    "source": self._source_of(action.id, str(at), fix.error.signature),
                }
                found.append(FixNote(note, fix.failed.turn, line))
        return found

    def _allowed_space(self, at: int) -> str | None:
        """The space that the chat is in, or None if what happened at that time must not be stored."""
        importer, where = self._importer, self._transcript.where
        first, space = (self._job.space,) * 2 if self._job.space else importer.filing.spaces(where)
        self._space = first
        if importer.capturing or not self._source.named:
            spaces = {first, space, importer.filing.running or space}
            if not all(importer.consent(each).allows(at, importer.capturing) for each in spaces):
                return None
        return space

    def _note(self, said: Said, line: int) -> NewNote | None:
        if not (text := spoken(said.text)):
            return None
        transcript, at = self._transcript, to_ms(said.time, UTC)
        if (space := self._allowed_space(at)) is None:
            self._job.report.withheld += 1
            self._withheld = True
            self._last, self._activity = None, Activity()
            return None
        branch = transcript.where.branch
        return {
            "space": space,
            "text": text,
            "kind": "turn",
            "session": transcript.session,
            "agent": transcript.app,
            "role": said.role,
            "at": at,
            "meta": {"branch": branch} if branch else None,
            "source": self._source_id(said, at, line),
        }

    def _source_id(self, said: Said, at: int, line: int) -> str:
        """The turn's id. It is the same wherever the file is, and in a fork, which copies its messages' ids."""
        transcript = self._transcript
        name = line if said.id is BY_LINE else said.id or f"{said.role}@{at}"
        is_universal = isinstance(said.id, str) and len(said.id) >= _UUID_CHARACTERS_MIN
        return self._source_of(
            "" if is_universal else transcript.session, str(name), "" if transcript.rewrites else said.text
        )

    def _source_of(self, *parts: str) -> str:
        digest = xxhash.xxh3_128_hexdigest(chr(0).join(parts).encode(errors="replace"))
        return f"{self._transcript.app}:{digest}"

    def _mark(self, bookmark: Bookmark, position: Position) -> None:
        """Moves the bookmark. An import leaves it before what was skipped, so the next one tries that again."""
        if self._job.dry_run or not (space := self._space):
            return
        start, folder, *_ = self._transcript.where
        value = bookmark.at(position, self._turns, None if folder == start else folder)

        def save() -> None:
            skipped = self._withheld or self._job.report.unreadable > self._unreadable_before
            if self._importer.capturing if skipped else position.offset >= limits.IMPORT_BOOKMARK_BYTES_MIN:
                bookmark.save(value, space)

        self._importer.writer.once_stored(save)
