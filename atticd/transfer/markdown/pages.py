"""One record as one Markdown file: its fields as front matter, then its text.

The last field is a checksum of the rest, which tells a file as atticd wrote it from one that a person edited.
It holds in any clone, whatever git or an editor does to line ends.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import xxhash
import yaml

from atticd.agent.text_files import BadLine, read_text
from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.safe_text import UNSAFE
from atticd.engine.base.times import iso, to_ms
from atticd.transfer import limits
from atticd.transfer.reading import Json

_FIRST = (
    "key",
    "kind",
    "state",
    "importance",
    "date",
    "agent",
    "author",
    "tags",
    "files",
    "paths",
    "deny",
    "deny_edit",
)
_LOCAL = ("type", "text", "at", "rev")  # implied, written otherwise, or different in each store
_PAGE = re.compile(r"---[ \t]*\n(.*?\n)??---[ \t]*(?:\n(.*))?", re.DOTALL)
_CHECKSUM_LINE = re.compile(r"^atticd: *['\"]?(sum-\w+)['\"]? *\n", re.MULTILINE)


class Page(NamedTuple):
    header: str  # without the checksum
    body: str
    edited: bool

    def record(self) -> Json:
        fields = _fields(self.header)
        exact = fields.pop("exact_text", None)
        fields["text"] = exact if isinstance(exact, str) and _body(exact) == self.body else self.body
        fields["type"] = "fact" if "key" in fields else "note"
        try:
            fields["at"] = to_ms(fields.pop("date", None), None)
        except Refused as cause:
            raise BadLine(self.header.partition("\ndate:")[0].count("\n") + 3, str(cause)) from None
        if isinstance(fields.get("state"), str):
            fields["state"] = fields["state"].lower()
        return fields


def render(record: Mapping[str, Any]) -> str:
    fields = {**record, "date": iso(record["at"])}
    body = _body(record["text"])
    if body != record["text"]:
        fields["exact_text"] = record["text"]
    order = [name for name in dict.fromkeys((*_FIRST, *fields)) if name in fields and name not in _LOCAL]
    return sealed({name: fields[name] for name in order}, body)


def sealed(fields: Json, body: str) -> str:
    body = _body(body)
    header: str = yaml.dump(fields, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=2**30)
    return f"---\n{header}atticd: {_checksum(header, body)}\n---\n\n{body}\n"


def read(path: Path) -> Page | None:
    """Reads a page, or gives None if atticd did not write the file."""
    parts = _PAGE.fullmatch(read_text(path).strip())
    checksum = _CHECKSUM_LINE.search(parts[1] or "") if parts else None
    if not (parts and checksum):
        return None
    header, body = _CHECKSUM_LINE.sub("", parts[1]), _body(parts[2] or "")
    return Page(header, body, edited=checksum[1] != _checksum(header, body))


def _body(text: str) -> str:
    return UNSAFE.sub("\ufffd", text.replace("\r\n", "\n")).strip("\n").rstrip()


def _checksum(header: str, body: str) -> str:
    return f"sum-{xxhash.xxh3_64_hexdigest((header + body).encode())}"


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    """Leaves dates as they were typed, and has no aliases, with which a small file can fill all memory."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="an alias is not allowed", problem_mark=self.get_mark())
        return super().compose_node(parent, index)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
for _tag in ("binary", "set"):  # JSON has neither
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_undefined)


def _fields(header: str) -> Json:
    if len(header) > limits.IMPORT_HEADER_CHARACTERS_MAX + base_limits.TEXT_BYTES_MAX * (
        "\nexact_text:" in header
    ):
        raise Refused("its front matter is too long")
    try:
        fields = yaml.load(header, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or error
        raise BadLine(mark.line + 2 if mark else 2, f"the front matter is not YAML ({problem})") from None
    if not isinstance(fields, dict):
        raise BadLine(2, "the front matter is not a list of fields")
    return {str(name).lower(): value for name, value in fields.items()}
