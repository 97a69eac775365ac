"""Real text for benchmarks: source and docs that are already on this machine, cut into pieces.

`ATTICD_CORPUS` names other folders to read, separated like PATH. The order is the same on every run.
"""

import itertools
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import xxhash

PIECES = 200_000
TOTAL_BYTES = 512 * 1024 * 1024
PIECE_BYTES = TOTAL_BYTES // PIECES

_SUFFIXES = (".py", ".pyi", ".c", ".h", ".hpp", ".js", ".ts", ".go", ".pm", ".pod", ".md", ".rst", ".txt")
_SENTENCE = re.compile(r"\b[A-Z][a-z]+(?: [\w'(),/-]+){4,24}[.?](?= |$)")
_COMMENT_MARK = re.compile(r"\s*\n[\s#*/]*")


def outside_data(name: str) -> Path:
    path = Path(os.environ.get("ATTICD_DATA") or Path(__file__).parents[2] / "shared" / "data", name)
    if not path.exists():
        raise SystemExit(f"{name} is not in the folder that ATTICD_DATA names")
    return path


def folders() -> list[str]:
    if named := os.environ.get("ATTICD_CORPUS"):
        return named.split(os.pathsep)
    installed = [sysconfig.get_path("stdlib"), *(p for p in sys.path if p.endswith("site-packages"))]
    return [*installed, "/usr/include", "/usr/share", "/usr/lib", "/usr/local"]


def texts() -> Iterator[str]:
    """Each distinct text file, whole. Minified and generated one-liners are left out."""
    seen = set()
    for top in folders():
        for folder, inner, names in os.walk(top):
            inner.sort()
            for name in sorted(name for name in names if name.endswith(_SUFFIXES)):
                try:
                    text = Path(folder, name).read_text("utf-8")
                except (OSError, UnicodeDecodeError):
                    continue
                digest = xxhash.xxh3_64_intdigest(text.encode())
                if digest not in seen and "\0" not in text and len(text) < 200 * text.count("\n"):
                    seen.add(digest)
                    yield text


def pieces(count: int = PIECES, size: int = PIECE_BYTES) -> Iterator[str]:
    """Up to `count` pieces of about `size` bytes, cut at line ends. Fewer if the machine runs out."""
    return itertools.islice(_cut(size), count)


def sentences(count: int) -> Iterator[str]:
    """Up to `count` distinct English sentences from comments and docs, for queries and short notes."""
    seen: set[str] = set()
    for text in texts():
        for sentence in _SENTENCE.findall(_COMMENT_MARK.sub(" ", text)):
            if len(seen) == count:
                return
            if sentence not in seen:
                seen.add(sentence)
                yield sentence


def _cut(size: int) -> Iterator[str]:
    rest = ""
    for text in texts():
        rest += text
        start = 0
        while (end := rest.find("\n", start + size - 20) + 1) > 0:
            if not rest[start:end].isspace():
                yield rest[start:end]
            start = end
        rest = rest[start:]
