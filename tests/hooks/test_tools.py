"""Finding the command and the files in each app's tool calls."""

import pytest

from atticd.hooks.event import Event
from atticd.hooks.tools import ToolCall

PATCH = """\
*** Begin Patch
*** Add File: a b.py
+*** Add File: quoted.py
*** Update File: /else/old.py
*** Move to: new.py
@@
-x
*** Delete File: gone.py\r
*** End Patch"""
PATCHED = ["a b.py", "/else/old.py", "new.py", "gone.py"]


def call(tool, arguments):
    return ToolCall(Event("codex", {"cwd": "/shop", "tool_name": tool, "tool_input": arguments}))


def short(paths):
    return [path.removeprefix("/shop/") for path in paths]


@pytest.mark.parametrize(
    ("tool", "arguments", "edits"),
    [
        ("MultiEdit", {"file_path": "/shop/a.py", "edits": [{"old_string": "x"}]}, ["a.py"]),
        ("NotebookEdit", {"notebook_path": "src/../a.ipynb"}, ["a.ipynb"]),
        (
            "multi_replace_string_in_file",
            {"replacements": [{"filePath": "a"}, {"filePath": "b"}]},
            ["a", "b"],
        ),
        ("str_replace_editor", {"command": "create", "path": "a"}, ["a"]),
        ("apply_patch", {"command": PATCH}, PATCHED),
        ("apply_patch", {"input": PATCH}, PATCHED),
        ("apply_patch", PATCH, PATCHED),
        ("Bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}, PATCHED),
        ("Bash", {"command": f"mkdir -p x\napply_patch '{PATCH}'"}, PATCHED),
        ("Bash", {"command": f"bash -lc 'apply_patch <<EOF\n{PATCH}\nEOF'"}, PATCHED),
        (
            "Bash",
            {"command": f"cd 'my web' && apply_patch <<'EOF'\n{PATCH}\nEOF"},
            ["my web/a b.py", "/else/old.py", "my web/new.py", "my web/gone.py"],
        ),
        ("Bash", {"command": f"cat > notes.md <<'EOF'\napply_patch takes:\n{PATCH}\nEOF"}, []),
        ("mcp__files__Write", {"file_path": "a"}, []),
    ],
)
def test_the_edited_files(tool, arguments, edits):
    assert (short(call(tool, arguments).edits()), call(tool, arguments).reads()) == (edits, [])


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("str_replace_editor", {"command": "view", "path": "a"}),
        ("read_many_files", {"include": ["a"], "exclude": ["b"]}),
        ("read_files", {"files": [{"path": "/shop/a", "start_line": 1}]}),
    ],
)
def test_the_files_read(tool, arguments):
    assert (short(call(tool, arguments).reads()), call(tool, arguments).edits()) == (["a"], [])


def test_a_command_runs_in_the_folder_that_its_call_names():
    assert call("run_shell_command", {"command": "ls", "dir_path": "web"}).folder == "/shop/web"
