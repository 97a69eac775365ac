"""Recall@10 on a code-search set, made from the Python source on this machine.

A docstring's first sentence is the query, and its function, without the docstring, is the note that answers it.
"""

import ast
import random
import re
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

from bench import retrieval

NOTES = 2000
QUERIES = 600
_PER_FILE = 4
_SENTENCE_END = re.compile(r"(?<=[.?!])\s|\n\s*\n")


def pairs() -> list[tuple[str, str]]:
    """Query and function, in a seeded order. No two share either."""
    tops = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib"))
    files = sorted({path for top in tops for path in top.rglob("*.py") if "test" not in str(path)})
    chance = random.Random(1)
    chance.shuffle(files)
    found: dict[str, str] = {}
    for path in files:
        documented = list(_documented(path))
        for query, code in chance.sample(documented, min(len(documented), _PER_FILE)):
            found.setdefault(query, code)
        if len(found) >= NOTES:
            break
    distinct = [(query, code) for code, query in {code: query for query, code in found.items()}.items()]
    chance.shuffle(distinct)
    return distinct[:NOTES]


def _documented(path: Path) -> Iterator[tuple[str, str]]:
    try:
        source = path.read_text("utf-8")
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    lines = source.split("\n")
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and (docstring := ast.get_docstring(node)):
            query = " ".join(_SENTENCE_END.split(docstring)[0].split())
            head = lines[node.lineno - 1 : node.body[0].lineno - 1]
            body = lines[node.body[0].end_lineno : node.end_lineno]
            if head and 4 <= len(query.split()) <= 30 and 3 <= len(body) <= 40:
                yield query, "\n".join(line[node.col_offset :] for line in head + body)


def main() -> None:
    found = pairs()
    retrieval.measure(dict(found), [(query, [query]) for query, _ in found[:QUERIES]])


if __name__ == "__main__":
    main()
