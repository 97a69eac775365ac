"""Stores turns in batches, each one once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from atticd.client.records import NewNote
from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory.names import digest
from atticd.engine.memory.redact import redact
from atticd.transfer.job import Job, Source

Replies = list[str | Refused | None]


class Turn(NamedTuple):
    note: NewNote
    line: int


class TurnWriter:
    """One batch is with the server while the caller reads the next. The report is whole after `settle`."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._counted: set[int] = set()  # by a dry run, which the store cannot remember for it
        self._sender = ThreadPoolExecutor(1)
        self._due: list[Callable[[], None]] = []

    def store(self, source: Source, turns: Sequence[Turn], rewritable: bool = False) -> None:
        turns = [Turn(piece, line) for note, line in turns for piece in _pieces(note)]
        if not turns:
            return
        self.settle()
        send = self._rehearse if self._job.dry_run else self._job.memory.note_add_many
        replies = self._sender.submit(send, [turn.note for turn in turns])
        self.once_stored(lambda: self._tally(source, turns, replies.result(), rewritable))

    def once_stored(self, action: Callable[[], None]) -> None:
        self._due.append(action)

    def settle(self) -> None:
        due, self._due = self._due, []
        for action in due:
            action()

    def _tally(self, source: Source, turns: Sequence[Turn], replies: Replies, rewritable: bool) -> None:
        report, known = self._job.report, []
        for (note, line), reply in zip(turns, replies, strict=True):
            if reply is None:
                known.append(note)
            elif isinstance(reply, Refused):
                report.problem(source, line, reply)
            else:
                report.added[note["space"], "turn"] += 1
        updated = self._update(known) if rewritable and known else 0
        report.updated += updated
        report.known += len(known) - updated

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
    """A message too long for one note becomes several."""
    step = limits.TEXT_BYTES_MAX // 4  # characters that always fit
    if len(note["text"]) <= step or len(note["text"].encode()) <= limits.TEXT_BYTES_MAX:
        yield note
        return
    text = redact(note["text"])  # a cut could hide a secret from the server
    for number, start in enumerate(range(0, len(text), step)):
        yield {**note, "text": text[start : start + step], "source": f"{note['source']}/{number}"}
