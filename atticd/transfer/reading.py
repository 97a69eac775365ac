"""Files to lines and text. A cause of failure is worded for the person who has to mend the file."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.transfer.job import BadLine

Json = dict[str, Any]

_NOT_UTF8 = "it is not UTF-8; save the file as UTF-8"
_decode = json.JSONDecoder().decode


class Position(NamedTuple):
    offset: int = 0
    lines: int = 0  # before it


class Line(NamedTuple):
    number: int
    start: int
    value: Json | str  # a text says why it cannot be read
    ended: bool  # without its line end it may still be growing


def json_lines(file: BinaryIO, start: Position) -> Iterator[Line]:
    """The lines that are not blank. It holds one at a time."""
    offset, number = start
    file.seek(offset)
    while line := file.readline(limits.IMPORT_LINE_BYTES_MAX + 1):
        number += 1
        size = len(line)
        value: Json | str | None = None
        if size > limits.IMPORT_LINE_BYTES_MAX:
            value = f"it is longer than {limits.IMPORT_LINE_BYTES_MAX // limits.MIB} MiB"
            while not line.endswith(b"\n") and (line := file.readline(limits.MIB)):
                size += len(line)
        elif content := line.removeprefix(codecs.BOM_UTF8).strip():
            value = _parsed(content)
        if value is not None:
            yield Line(number, offset, value, line.endswith(b"\n"))
        offset += size


def _parsed(line: bytes) -> Json | str:
    try:
        value = _decode(line.decode())
    except UnicodeDecodeError:
        return _NOT_UTF8
    except json.JSONDecodeError as error:
        return f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.pos + 1})"
    except (RecursionError, ValueError):
        return "it is nested too deeply, or holds a number that is too long"
    return value if isinstance(value, dict) else "it is not a JSON object"


def read_text(path: Path, bytes_max: int = limits.IMPORT_DOCUMENT_BYTES_MAX) -> str:
    """With no BOM, and `\\n` for each kind of line end."""
    if path.stat().st_size > bytes_max:
        raise Refused(f"it is larger than {bytes_max // limits.MIB} MiB")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadLine(error.object.count(b"\n", 0, error.start) + 1, _NOT_UTF8) from None
    if "\0" in text:
        raise BadLine(
            text.count("\n", 0, text.index("\0")) + 1, "it holds a zero byte; save the file as UTF-8 text"
        )
    return text
