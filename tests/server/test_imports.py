"""The server's modules import in one direction, even for annotations."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import atticd.server


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_modules_of_the_server_import_each_other_in_a_circle():
    root = Path(atticd.server.__file__).parent
    imports = {
        ".".join(("atticd.server", *path.relative_to(root).with_suffix("").parts)): set(imported_by(path))
        for path in root.rglob("*.py")
    }
    assert "atticd.server.server" in imports["atticd.server.dispatch.session"]
    TopologicalSorter(imports).prepare()  # its error names the circle
