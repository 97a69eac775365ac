"""Small files beside the index that may be lost without harm."""

from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import DecodeError, msgpack

from atticd.engine.base.errors import Refused
from atticd.engine.base.files import replace_file
from atticd.engine.log import envelope

USES = "uses"  # by id, how often and when last a record was asked for, or was among the best hits
BACKLOG = "progress"  # the indexer's last report

_MAGIC = b"ATTICHNT"

T = TypeVar("T")


class Use(NamedTuple):
    times: int
    last_at: int  # Unix milliseconds


def load(index_folder: Path, name: str, shape: type[T]) -> T | None:
    try:
        return msgpack.decode(envelope.unwrap(_MAGIC, (index_folder / name).read_bytes(), name), type=shape)
    except (OSError, Refused, DecodeError):
        return None


def load_uses(index_folder: Path) -> dict[str, Use]:
    return load(index_folder, USES, dict[str, Use]) or {}


def add_uses(index_folder: Path, added: Mapping[str, Use], forgotten: Container[str]) -> dict[str, Use]:
    """Saves and gives the sum, without the notes that are forgotten."""
    uses = load_uses(index_folder)
    for record_id, (times, last_at) in added.items():
        uses[record_id] = Use(times + (uses[record_id].times if record_id in uses else 0), last_at)
    for record_id in [each for each in uses if each in forgotten]:
        del uses[record_id]
    save(index_folder, USES, uses)
    return uses


def save(index_folder: Path, name: str, hint: object) -> None:
    with suppress(OSError):
        index_folder.mkdir(mode=0o700, exist_ok=True)
        replace_file(index_folder / name, envelope.wrap(_MAGIC, msgpack.encode(hint)))
