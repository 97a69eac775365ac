"""Tells what a file of JSON is from its first lines."""

from itertools import islice
from pathlib import Path
from typing import Literal

from atticd.agent.text_files import BadLine
from atticd.engine.base.sizes import KIB, MIB
from atticd.transfer import limits
from atticd.transfer.chats.formats import FORMATS, Transcript
from atticd.transfer.reading import Position, json_lines
from atticd.transfer.revisions import is_record

Kind = type[Transcript] | Literal["export", "document", "empty", "unfinished"]


def recognise(path: Path) -> Kind:
    """Tells which kind of file it is, or raises `BadLine`."""
    first = None
    with path.open("rb") as file:
        for line in islice(json_lines(file, Position()), limits.IMPORT_RECOGNISE_LINES_MAX):
            if isinstance(line.value, dict):
                if is_record(line.value):
                    return "export"
                for kind in FORMATS:
                    if kind.recognises(line.value):
                        return "document" if "messages" in line.value else kind
            first = first or line
        if first is None:
            return "empty"
        file.seek(first.start)
        opening = file.readline(MIB).decode("utf-8-sig", "replace").strip()
        if opening == "{" and b'"projectHash"' in file.read(KIB):
            return "document"
    if isinstance(first.value, str):
        if opening in ("[", "{") or opening.startswith("[{"):
            raise BadLine(
                first.number, "it needs one JSON object on each line, and not an array or indented JSON"
            )
        if "}\r" in opening:
            raise BadLine(first.number, "its lines end in CR alone; save it with LF or CRLF")
        if not first.ended and opening.startswith("{"):
            return "unfinished"
        raise BadLine(first.number, first.value)
    raise BadLine(
        first.number, "it is not from an export, or a chat in Claude Code, Codex, Gemini CLI or Copilot"
    )
