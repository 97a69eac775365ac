import shutil
from itertools import count

import pytest

from atticd.agent.place import locate
from atticd.transfer.chats.consent import Consent
from atticd.transfer.chats.transcripts import ChatImporter
from atticd.transfer.job import Job, Source
from atticd.transfer.recognise import recognise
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


def test_a_chat_in_no_project_is_unfiled(filed, scratch_home):
    for folder in (
        "/",
        scratch_home,
        "/home/elsewhere",
        "C:\\Users\\me",
        "/tmp",
        "",
        "/a\0b",
        "/" + "x" * 5000,
    ):
        assert filed(folder) == ["unfiled"]


def test_a_chat_in_a_folder_with_no_git_is_filed_where_its_notes_are(filed, memory, tmp_path):
    (tmp_path / "thesis/chapters").mkdir(parents=True)
    assert filed(tmp_path / "thesis") == ["repo/thesis"]
    memory.note_add("repo/thesis", "this makes its subfolders part of it")
    assert filed(tmp_path / "thesis/chapters") == ["repo/thesis"]
    assert locate(memory, tmp_path / "thesis").space == "repo/thesis"
    shutil.rmtree(tmp_path / "thesis")
    assert filed(tmp_path / "thesis") == ["repo/thesis"]


def test_a_chat_in_a_copy_is_not_filed_under_the_original(filed, shop, tmp_path):
    assert filed(shop) == ["repo/shop"]
    assert filed(shutil.copytree(shop, tmp_path / "blog")) == ["repo/blog"]


def test_capture_that_is_off_outside_repositories_stays_off_in_a_folder_with_no_git(memory, shop, tmp_path):
    numbers = count()

    def captured(folder):
        name, job = str(next(numbers)), Job(memory)
        path = append(tmp_path / f"{name}.jsonl", claude_code(TALK, folder, name))
        chats = ChatImporter(job, running_in=str(folder))
        chats.read(Source(path, name), recognise(path)(path, name, str(folder)))
        chats.writer.settle()
        return not job.report.withheld

    thesis = tmp_path / "thesis"
    thesis.mkdir()
    assert captured(thesis)
    Consent(memory, "unfiled").turn(False)
    assert [captured(each) for each in (thesis, tmp_path / "gone", shop)] == [False, False, True]
    git(thesis, "init")
    assert not captured(thesis)
    Consent(memory, "repo/thesis").turn(True)
    assert Consent(memory, "repo/thesis").is_on and not Consent(memory, "unfiled").is_on
