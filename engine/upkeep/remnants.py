"""Reads what a record that fails its checksum was about. That is evidence of a loss, and never stored."""

from collections.abc import Collection
from typing import Any, NamedTuple, get_args

from msgspec import DecodeError, Raw, msgpack, structs

from atticd.engine.base import names
from atticd.engine.memory.records import MemoryRecord

_KINDS = {kind.__struct_config__.tag: kind for kind in get_args(MemoryRecord)}


class Remnant(NamedTuple):
    kind: type
    fields: dict[str, Any]  # None for text that is no longer UTF-8


def of_memory(payload: bytes) -> Remnant | None:
    """None unless it has the whole shape of one kind of record, which damage does not turn into another's."""
    try:
        tag, *values = msgpack.decode(payload, type=list[Raw])
        kind = _KINDS[msgpack.decode(tag, type=int)]
        fields = structs.fields(kind)
        if not sum(field.required for field in fields) <= len(values) <= len(fields):
            return None
        found = {field.name: _value(raw, field.type) for field, raw in zip(fields, values, strict=False)}
    except (DecodeError, KeyError, ValueError, RecursionError):
        return None
    return Remnant(kind, found)


def of_effect(payload: bytes) -> list[Any] | None:
    try:
        effect = msgpack.decode(payload)
    except (DecodeError, ValueError, TypeError, RecursionError):
        return None
    is_effect = isinstance(effect, list) and len(effect) > 1 and type(effect[0]) is type(effect[1]) is int
    return effect if is_effect else None


def nearest(damaged: str | None, known: Collection[str]) -> str | None:
    """The id that a damaged one was. Two random ids almost never agree in two thirds of their digits."""
    if damaged is None or damaged in known:
        return damaged
    agreeing = names.ID_DIGITS * 2 // 3
    return next((one for one in known if sum(map(str.__eq__, one, damaged)) >= agreeing), None)


def _value(raw: Raw, shape: Any) -> Any:
    try:
        return msgpack.decode(raw, type=shape)
    except UnicodeDecodeError:
        return None
