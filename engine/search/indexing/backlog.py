"""What an indexer says after each batch."""

from msgspec import Struct


class Backlog(Struct, frozen=True):
    lsn: int  # the counts are of records up to here
    index_pending: int
    embed_pending: int
    model: str  # off, waiting (for a first record), downloading, ready, or "unavailable: " and the reason
    problem: str = ""  # why it cannot go on
    erased_lsn: int = 0  # no cache holds anything that was forgotten up to here
    busy: bool = False  # another step would do more
