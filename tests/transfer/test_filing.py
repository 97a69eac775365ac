import shutil
from itertools import count

import pytest

from atticd.agent.place import locate
from support.projects import git, make_repository
from support.transcripts import TALK, append, claude_code, codex


@pytest.fixture
def filed(cli, tmp_path):
    """The spaces that a new chat goes to, if it visits these folders."""
    numbers = count()

    def filed(*folders, make=claude_code, **more):
        name = str(next(numbers))
        lines = [line for at, cwd in enumerate(folders) for line in make(TALK, cwd, name, 2 * at, **more)]
        return list(cli("import", str(append(tmp_path / f"{name}.jsonl", lines)), "--json")["spaces"])

    return filed


def test_a_chat_is_filed_under_its_repository(filed, shop, tmp_path):
    git(shop, "worktree", "add", "../other")
    inner = make_repository(shop / "vendor/inner")
    one, two = make_repository(tmp_path / "a/api"), make_repository(tmp_path / "b/api")
    assert filed(shop / "src/deleted") == filed(tmp_path / "other") == ["repo/shop"]
    assert filed(shop, inner, "/tmp") == ["repo/shop"]
    assert (filed(one), filed(two)) == (["repo/api"], ["repo/api-2"])
    assert filed(shop, two) == ["repo/api-2", "repo/shop"]
    shutil.rmtree(two)
    assert filed(two) == filed(two / "src") == ["repo/api-2"]


def test_a_repository_that_is_gone_gets_its_folders_name_and_joins_no_stranger(filed, memory, shop, tmp_path):
    assert filed("/gone/one/api", gitBranch="main") == filed("/gone/one/api/src") == ["repo/api"]
    assert filed("/gone/one/api/.claude/worktrees/fix") == ["repo/api"]
    assert filed("/gone/two/api") == ["repo/api-2"]
    assert filed("C:\\Users\\me\\site") == ["repo/site"]
    assert locate(memory, make_repository(tmp_path / "site")).space == "repo/site"

    git(shop, "remote", "add", "origin", "git@example.com:us/shop.git")
    locate(memory, shop)
    assert filed("/gone/shop") == ["repo/shop-2"]
    remote = {"repository_url": "https://me:secret@example.com/us/shop"}
    assert filed("/gone/old-name", make=codex, git=remote) == ["repo/shop"]


def test_a_chat_in_no_project_is_unfiled(filed, scratch_home, tmp_path):
    for folder in (
        "/",
        scratch_home,
        "/home/elsewhere",
        "C:\\Users\\me",
        tmp_path,
        "",
        "/a\0b",
        "/" + "x" * 5000,
    ):
        assert filed(folder) == ["unfiled"]
