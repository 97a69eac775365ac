"""One item as one line. Whatever was stored stays inside its quotes."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from atticd.engine.memory.records import IMPORTANCE_DEFAULT, ME

Item = Mapping[str, Any]  # a record, as commands return it

_PLAIN = re.compile(r"[\w./:@+-]+")
# What could close this block or an app's wrapper around it, or pass for a model's control token.
_TAG_START = re.compile(r"<(?=\s*(?:/|\||atticd|system))", re.IGNORECASE)
_LABEL_BYTES_MAX = 120
_WARNING_BYTES_MAX = 200


def size(text: str) -> int:
    return len(text.encode())


def quote(text: str, bytes_max: int) -> str:
    """The text as a JSON string on one line, followed by `…` if it had to be cut."""
    kept = text[:bytes_max]
    while size(quoted := _escaped(kept)) > bytes_max and kept:
        kept = kept[: len(kept) * bytes_max // size(quoted)]
    return quoted if len(kept) == len(text) else f"{quoted}…"


def is_cut(text: str, bytes_max: int) -> bool:
    return quote(text, bytes_max).endswith("…")


def label(name: str, bytes_max: int = _LABEL_BYTES_MAX) -> str:
    return name if _PLAIN.fullmatch(name) and size(name) <= bytes_max else quote(name, bytes_max)


def line(item: Item, text_bytes_max: int, warning: str | None) -> str:
    date = time.strftime("%Y-%m-%d", time.localtime(item["at"] // 1000))
    who = label(item["agent"]) if "agent" in item else None
    if "author" in item:
        who = f"teammate {label(item['author'])}" + (f" with {who}" if who else "")
    if item["type"] == "fact":
        name, details = label(item["key"], 3 * _LABEL_BYTES_MAX), [date, f"set by {who or 'a Redis client'}"]
        if paths := item.get("paths"):  # never cut, since a rule without its limit would be another rule
            details.append(f"only for paths {' '.join(map(_escaped, paths))}")
    else:
        name, details = label(item.get("role", item["kind"])), [date, *([f"by {who}"] if who else [])]
        if item.get("editor", ME) != ME:
            details.append(f"edited by teammate {label(item['editor'])}")
        if item["state"] != "open":
            details.append(item["state"])
        if item["importance"] > IMPORTANCE_DEFAULT:
            details.append(f"importance {item['importance']}")
    flag = f" [check: {quote(warning, _WARNING_BYTES_MAX)}]" if warning else ""
    details.append(f"id {label(item['id'])}")
    return f"- {name} ({', '.join(details)}): {quote(item['text'], text_bytes_max)}{flag}"


def _escaped(text: str) -> str:
    quoted = _TAG_START.sub(r"\\u003c", json.dumps(text, ensure_ascii=False))
    if quoted.isprintable():
        return quoted
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in quoted)
