"""One item as one line. Whatever was stored stays inside its quotes."""

import time
from collections.abc import Mapping
from typing import Any

from atticd.engine.base.kinds import IMPORTANCE_DEFAULT
from atticd.engine.base.quoting import LABEL_BYTES_MAX, escaped, label, quote
from atticd.engine.base.spaces import ME

Item = Mapping[str, Any]  # a record, as commands return it

_WARNING_BYTES_MAX = 200


def line(item: Item, text_bytes_max: int, warning: str | None) -> str:
    date = time.strftime("%Y-%m-%d", time.localtime(item["at"] // 1000))
    who = label(item["agent"]) if "agent" in item else None
    if "author" in item:
        who = f"teammate {label(item['author'])}" + (f" with {who}" if who else "")
    if item["type"] == "fact":
        name, details = label(item["key"], 3 * LABEL_BYTES_MAX), [date, f"set by {who or 'a Redis client'}"]
        if paths := item.get("paths"):  # never cut, since a rule without its limit would be another rule
            details.append(f"only for paths {' '.join(map(escaped, paths))}")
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
