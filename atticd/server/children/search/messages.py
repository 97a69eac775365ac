"""What the server asks of its search processes."""

from typing import Generic, TypeVar

from msgspec import Struct

from atticd.engine.search.indexing.hints import Use
from atticd.engine.search.query import Query

T = TypeVar("T")


class Find(Struct, tag=True):
    query: Query
    deadline: float  # by `time.monotonic`, which all processes share


class Relate(Struct, tag=True):
    note_id: str
    count: int
    close: bool
    deadline: float


class Complete(Struct, tag=True):
    start: str
    spaces: tuple[str, ...]


class PlanTidying(Struct, tag=True):
    space: str
    days: int
    importance: int


class PlanUndoing(Struct, tag=True):
    space: str


class AddUses(Struct, tag=True):
    added: dict[str, Use]


class Found(Struct):
    records: list[bytes]  # as JSON
    ids: list[str]
    behind: bool  # the indexer has work to do


class Refresh(Struct, tag=True):
    """Let go of files that were replaced. With `rest`, of the model too."""

    rest: bool = False


class WarmUp(Struct, tag=True):
    pass


class Step(Struct, tag=True):
    embed: bool = True


class Erase(Struct, tag=True):
    pass


Request = Find | Relate | Complete | PlanTidying | PlanUndoing | AddUses | Refresh | WarmUp | Step | Erase


class Reply(Struct, Generic[T]):
    value: T | None = None
    refusal: tuple[str, str] | None = None  # its code and message
    fault: str | None = None  # for the log
