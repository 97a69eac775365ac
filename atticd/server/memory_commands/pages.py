"""The records of one reply, which are read in turns if they are many or large."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import TypeVar

from atticd.engine import limits, steps
from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Refused
from atticd.engine.memory.reader import MemoryReader

T = TypeVar("T")


def checked_count(count: int) -> int:
    if count > base_limits.RECORDS_PER_REPLY_MAX:
        raise Refused(f"COUNT is at most {base_limits.RECORDS_PER_REPLY_MAX}")
    return count


def page(items: Iterable[T], count: int | None, remedy: str) -> list[T]:
    """Takes COUNT items. Without COUNT it is all of them or an error, never a silent part."""
    most = base_limits.RECORDS_PER_REPLY_MAX
    taken = list(islice(items, most + 1 if count is None else checked_count(count)))
    if len(taken) > most:
        raise Refused(f"there are more than {most} records; use {remedy}")
    return taken


def records(memory: MemoryReader, lsns: Sequence[int]) -> list[bytes]:
    found = memory.json_start(lsns) if len(lsns) <= limits.STEP_RECORDS else []
    if len(found) == len(lsns):
        return found
    return steps.result("records", gathered(map(memory.json, lsns[len(found) :]), found))


def gathered(encoded: Iterable[bytes], first: Iterable[bytes] = ()) -> steps.Steps[list[bytes]]:
    """Takes each in a step of its own."""
    found, size = [], 0
    for one in chain(first, encoded):
        if (size := size + len(one)) > limits.CLIENT_BUFFER_BYTES_MAX:
            raise Refused(f"the reply would be over {limits.CLIENT_BUFFER_BYTES_MAX} bytes; lower COUNT")
        found.append(one)
        yield (
            steps.LATER if size > limits.STEP_READ_BYTES >= size - len(one) else None
        )  # it is to be sent in turns
    return found
