"""Replaces the secrets in a text, before it reaches the log. `docs/secrets.md` says what counts as one."""

from atticd.engine.base import limits
from atticd.engine.base.redact.scan import secrets
from atticd.engine.base.redact.values import MARK as MARK

_PASSES_MAX = 8


def redact(text: str, bytes_max: int = limits.TEXT_BYTES_MAX) -> str:
    """`text` with each secret replaced by `MARK`. With no secret in it, the very same object.

    If the marks would take it past `bytes_max`, a secret that is shorter than the mark becomes asterisks.
    """
    spans = secrets(text)
    if not spans:
        return text
    cleaned = _replace_all(text, spans, may_grow=True)
    if len(cleaned) * 4 > bytes_max and len(cleaned.encode(errors="replace")) > bytes_max:
        cleaned = _replace_all(text, spans, may_grow=False)
    return text if cleaned == text else cleaned


def mark_for(secret: str, may_grow: bool) -> str:
    return MARK if may_grow or len(secret) >= len(MARK) else "*" * len(secret)


def _replace_all(text: str, spans: list[tuple[int, int]], may_grow: bool) -> str:
    """Removing one secret can bring another next to its name, so this goes on until none is found."""
    for _ in range(_PASSES_MAX):
        kept: list[str] = []
        position = 0
        for start, end in sorted(spans):
            if start >= position:
                kept += text[position:start], mark_for(text[start:end], may_grow)
            position = max(position, end)
        before, text = text, "".join([*kept, text[position:]])
        if text == before or not (spans := secrets(text)):
            break
    return text
