"""A command typed as one line, with Redis's quoting rules."""

import re

_WORD = re.compile(
    rb"""([^\s"']*+)(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\'|\\)*+)')?(?:\s+|\Z)""",
    re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)", re.DOTALL)
_CONTROLS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"a": b"\a"}


class ProtocolError(Exception):
    """The bytes are not a request. Nothing after them can be trusted."""


def split_inline(line: bytes) -> list[bytes]:
    if b'"' not in line and b"'" not in line:
        return line.split()
    line = line.lstrip()
    words, position = [], 0
    while position < len(line):
        match = _WORD.match(line, position)
        if match is None:
            raise ProtocolError("unbalanced quotes in request")
        bare, double_quoted, single_quoted = match.groups(b"")
        words.append(bare + _ESCAPE.sub(_unescape, double_quoted) + single_quoted.replace(b"\\'", b"'"))
        position = match.end()
    return words


def _unescape(match: re.Match[bytes]) -> bytes:
    escape = match[1]
    return bytes([int(escape[1:], 16)]) if len(escape) == 3 else _CONTROLS.get(escape, escape)
