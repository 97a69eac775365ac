"""A chat whose shell or edits are outside the folder where it began."""

import pytest

from atticd.agent.chat import start_block
from atticd.apps.dialects import BEFORE_TOOL, PROMPT
from atticd.hooks import event, limits, moments
from support.projects import git, make_repository

TESTS, GENERATED, BLOGS = "Run tests with make test.", "Run make gen.", "The blog has no Makefile."
LESSON = "Old keys must stay in the list, or every user is logged out."


@pytest.fixture
def ask(memory, shop, monkeypatch):
    """Runs a hook of a chat that began in `shop`, and gives its reply as text."""
    memory.fact_set("repo/shop/tests", TESTS, deny=["npm test"])
    memory.fact_set("repo/shop/generated", GENERATED, deny_edit=["src/gen/**"])
    start_block(memory, shop, "chat", recalls=True)
    memory.note_add("repo/shop", LESSON, kind="lesson", files=["src/sessions.py"])
    monkeypatch.setattr(limits, "MOMENT_SECONDS_MAX", 600)

    def ask(folder, tool=None, prompt=None, **arguments):
        fields = {"session_id": "chat", "cwd": str(folder), "prompt": prompt}
        fields |= {"tool_name": tool, "tool_input": {name: str(each) for name, each in arguments.items()}}
        monkeypatch.setattr(event, "read", lambda app: event.Event(app, fields))
        return str(moments.answer(BEFORE_TOOL if tool else PROMPT, "claude-code", str(memory.folder)) or "")

    return ask


@pytest.fixture
def blog(memory, tmp_path):
    start_block(memory, folder := make_repository(tmp_path / "blog"))
    memory.fact_set("repo/blog/tests", BLOGS, deny=["make test"])
    return folder


@pytest.mark.parametrize("where", ["/", "a plain folder", "shop/vendor/lib"])
def test_a_folder_with_no_memory_of_its_own_leaves_the_chat_in_its_project(ask, memory, server, shop, where):
    folder = shop.parent / where
    make_repository(folder) if "vendor" in where else folder.mkdir(exist_ok=True)
    assert TESTS in ask(folder, "Bash", command="npm test")
    assert TESTS in ask(shop, "Bash", command="npm test", workdir=folder)
    assert LESSON in ask(folder, prompt="tidy up src/sessions.py")
    server.restart()
    assert GENERATED in ask(folder, "Edit", file_path=shop / "src/gen/api.py")
    assert TESTS in start_block(memory, folder, "chat", anew=True)


def test_a_command_in_another_project_is_not_subject_to_this_ones_rules(ask, memory, shop, blog):
    memory.fact_set("user/force", "Never force.", deny=["git push --force"])
    assert ask(shop, "Bash", command="cd ../blog && npm test") == ask(blog, "Bash", command="npm test") == ""
    assert "Never force." in ask(shop, "Bash", command="git -C ../blog push --force")
    assert BLOGS in ask(blog, "Bash", command="make test")


def test_from_another_project_the_chats_own_files_keep_their_rules_and_notes(ask, shop, blog):
    assert TESTS in ask(blog, "Bash", command="cd ../shop && npm test")
    assert GENERATED in ask(blog, "Edit", file_path=shop / "src/gen/api.py")
    assert ask(blog, "Read", file_path="src/sessions.py") == ""
    assert LESSON in ask(blog, "Read", file_path=shop / "src/sessions.py")


@pytest.mark.parametrize("where", ["../shop-feature", ".claude/worktrees/feature"])
def test_another_worktree_is_the_same_project(ask, shop, where):
    git(shop, "worktree", "add", where)
    assert TESTS in ask(shop, "Bash", command=f"cd {where} && npm test")
    assert GENERATED in ask(shop, "Edit", file_path=f"{where}/src/gen/api.py")
    assert GENERATED in ask(shop / where, "Edit", file_path=shop / "src/gen/api.py")
    assert LESSON in ask(shop, "Read", file_path=f"{where}/src/sessions.py")
    assert ask(shop, "Bash", command=f"rm -rf {where}") == ""
