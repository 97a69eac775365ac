from pathlib import Path

from support import reference


def test_the_commands_page_is_what_make_docs_writes():
    assert (Path(__file__).parents[2] / "docs" / "commands.md").read_text() == reference.page()
