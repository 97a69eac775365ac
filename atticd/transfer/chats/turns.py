"""Stores turns in batches, each one once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from atticd.client.records import NewNote
from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.names import digest
from atticd.engine.base.redact import redact
from atticd.transfer import limits
from atticd.transfer.job import Job, Source

Replies = list[str | Refused | None]


class Turn(NamedTuple):
    note: NewNote
    line: int


@dataclass
class _Batch:
    notes: list[NewNote] = field(default_factory=list)
    origins: list[tuple[Source, int, bool]] = field(default_factory=list)  # with the line, and if rewritable
    characters: int = 0
    afterwards: list[Callable[[], None]] = field(default_factory=list)


class TurnWriter:
    """Sends one batch of turns while the caller reads the next. The report is whole after `settle`."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._counted: set[int] = set()  # by a dry run, which the store cannot remember for it
        self._sender = ThreadPoolExecutor(1)
        self._next, self._sent = _Batch(), _Batch()
        self._replies: Future[Replies] | None = None

    def store(self, source: Source, turns: Sequence[Turn], rewritable: bool = False) -> None:
        """Adds the turns to the next batch. Small files share one, and so a sync."""
        batch = self._next
        for note, line in turns:
            for piece in _pieces(note):
                batch.notes.append(piece)
                batch.origins.append((source, line, rewritable))
                batch.characters += len(piece["text"])
        if (
            len(batch.notes) >= limits.IMPORT_BATCH_RECORDS
            or batch.characters > limits.IMPORT_BATCH_CHARACTERS
        ):
            self._send()

    def once_stored(self, action: Callable[[], None]) -> None:
        (self._next if self._next.notes else self._sent).afterwards.append(action)

    def settle(self) -> None:
        self._send()
        self._finish()

    def _send(self) -> None:
        self._finish()
        self._sent, self._next = self._next, _Batch()
        if self._sent.notes:
            send = self._rehearse if self._job.dry_run else self._job.memory.note_add_many
            self._replies = self._sender.submit(send, self._sent.notes)

    def _finish(self) -> None:
        batch, replies, self._sent, self._replies = self._sent, self._replies, _Batch(), None
        if replies:
            self._tally(batch, replies.result())
        for action in batch.afterwards:
            action()

    def _tally(self, batch: _Batch, replies: Replies) -> None:
        report, reworded = self._job.report, []
        for note, (source, line, rewritable), reply in zip(batch.notes, batch.origins, replies, strict=True):
            if reply is None:
                report.known += 1
                reworded += [note] * rewritable
            elif isinstance(reply, Refused):
                report.problem(source, line, reply)
            else:
                report.added[note["space"], "turn"] += 1
                self._job.stated.notice(note, reply)
        updated = self._update(reworded) if reworded else 0
        report.updated += updated
        report.known -= updated

    def _rehearse(self, notes: list[NewNote]) -> Replies:
        if len(self._counted) > limits.DRY_RUN_TURNS_REMEMBERED_MAX:
            self._counted.clear()
        sources = [note["source"] for note in notes]
        replies: Replies = []
        for source, seen in zip(sources, self._job.memory.sources_seen(sources), strict=True):
            replies.append(None if seen or hash(source) in self._counted else source)
            self._counted.add(hash(source))
        return replies

    def _update(self, notes: list[NewNote]) -> int:
        """Takes the app's new wording. A text that the note once had is no news, so a person's edit stays."""
        memory, updated = self._job.memory, 0
        for note, stored in zip(
            notes, memory.note_get_many(digest(note["source"]) for note in notes), strict=True
        ):
            if stored is None or stored["text"] == note["text"]:
                continue
            if redact(note["text"]) not in (old["text"] for old in memory.note_history(stored["id"])):
                updated += 1
                if not self._job.dry_run:
                    memory.note_update(stored["id"], text=note["text"])
        return updated


def _pieces(note: NewNote) -> Iterator[NewNote]:
    """Splits a message that is too long for one note."""
    step = base_limits.TEXT_BYTES_MAX // 4  # characters that always fit
    if len(note["text"]) <= step or len(note["text"].encode()) <= base_limits.TEXT_BYTES_MAX:
        yield note
        return
    text = redact(note["text"])  # a cut could hide a secret from the server
    for number, start in enumerate(range(0, len(text), step)):
        yield {**note, "text": text[start : start + step], "source": f"{note['source']}/{number}"}
