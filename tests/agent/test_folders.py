"""Projects that have no git."""

import shutil

import pytest

from atticd.agent.place import assign, locate
from support.projects import git, make_repository


@pytest.fixture
def space(memory, scratch_home):
    """The space of a folder in the home folder, which is made if need be."""

    def space(path):
        (scratch_home / path).mkdir(parents=True, exist_ok=True)
        return locate(memory, scratch_home / path).space

    return space


@pytest.fixture
def thesis(scratch_home, memory):
    (folder := scratch_home / "code/thesis").mkdir(parents=True)
    (folder / "main.tex").write_text("words")
    memory.note_add(locate(memory, folder).space, "worth keeping")
    return folder


@pytest.mark.parametrize("remote", [None, "https://example.com/me/thesis"])
def test_a_folder_and_its_subfolders_have_a_space_that_git_init_keeps(thesis, space, remote):
    assert space("code/thesis/chapters/one") == "repo/thesis"
    assert sorted(each.name for each in thesis.iterdir()) == ["chapters", "main.tex"]
    git(thesis, "init")
    if remote:
        git(thesis, "remote", "add", "origin", remote)
    assert space("code/thesis") == "repo/thesis"
    assert space("old/thesis") == "repo/thesis-2"


def test_a_clone_that_takes_a_folders_place_starts_afresh(thesis, space):
    shutil.rmtree(thesis)
    make_repository(thesis, "https://example.com/other/thesis")
    assert space("code/thesis") == "repo/thesis-2"


def test_a_move_keeps_the_space_and_a_copy_does_not(thesis, space, scratch_home):
    shutil.copytree(thesis, scratch_home / "copy/thesis")
    assert space("copy/thesis") == "repo/thesis-2"
    paper = thesis.rename(scratch_home / "paper")
    assert space("paper/figures") == "repo/thesis"
    shutil.copytree(paper, scratch_home / "disk/paper")  # as mv does it between file systems
    shutil.rmtree(paper)
    assert (space("disk/paper"), space("code/thesis")) == ("repo/thesis", "repo/thesis-3")


def test_a_new_folder_does_not_inherit_from_a_deleted_one(thesis, space):
    shutil.rmtree(thesis)
    assert space("code/other") == "repo/other"


def test_a_folder_of_projects_does_not_join_them(space, scratch_home):
    assert [space(each) for each in ("", "code", "Downloads", ".cursor")] == ["user"] * 4
    make_repository(scratch_home / "clients/shop")
    space("uni/first")
    for holder in ("old/projects", "clients", "uni"):
        assert len({space(holder), space(f"{holder}/a"), space(f"{holder}/b")}) == 3


def test_a_manifest_marks_a_projects_top(space, scratch_home):
    space("stuff")
    (scratch_home / "stuff/site").mkdir()
    (scratch_home / "stuff/site/package.json").write_text("{}")
    assert space("stuff/site/src/pages") == space("stuff/site") == "repo/site"


def test_the_person_can_part_a_subfolder(thesis, space, memory):
    space("code/thesis/talk")
    assert assign(memory, thesis / "talk", None) == space("code/thesis/talk") == "repo/talk"
    assert space("code/thesis") == "repo/thesis"


def test_a_known_folder_is_found_without_a_write(thesis, space, memory):
    before = memory.info()["durable_lsn"]
    assert (space("code/thesis"), memory.info()["durable_lsn"]) == ("repo/thesis", before)


def test_a_chat_in_a_folder_does_not_claim_its_subfolders(space, memory, scratch_home):
    memory.note_add(space("clients"), "we talked", kind="summary")
    assert (space("clients/acme"), space("clients/globex")) == ("repo/acme", "repo/globex")
    assert "--use repo/clients" in locate(memory, scratch_home / "clients/acme").notice


def test_a_subfolder_that_is_joined_in_doubt_is_told_until_that_is_settled(space, memory, scratch_home):
    memory.fact_set(f"{space('book')}/style", "short")
    assert space("book/one") == "repo/book"
    one = scratch_home / "book/one"
    assert "spaces --new" in locate(memory, one).notice
    assign(memory, one, "repo/book")
    assert (locate(memory, one).notice, space("book/two")) == ("", "repo/book")


def test_a_repository_that_is_added_to_a_project_splits_nothing_off(thesis, space):
    make_repository(thesis / "lib")
    assert space("code/thesis") == space("code/thesis/figures") == "repo/thesis"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("target", "file"), [("code/thesis-old", "main.tex"), ("thesis-old", "other")])
def test_a_new_folder_at_a_moved_ones_path_starts_afresh(
    thesis, space, memory, scratch_home, order, target, file
):
    thesis.rename(scratch_home / target)
    thesis.mkdir()
    (thesis / file).write_text("new")
    assert locate(memory, thesis, dry_run=True).space == "repo/thesis-2"
    expected = [("code/thesis", "repo/thesis-2"), (target, "repo/thesis")][::order] * 2
    assert [(path, space(path)) for path, _ in expected] == expected


def test_a_folder_that_is_restored_in_place_keeps_its_space(thesis, space, scratch_home):
    backup = shutil.copytree(thesis, scratch_home / "backup")
    shutil.rmtree(thesis)
    backup.rename(thesis)
    assert space("code/thesis") == "repo/thesis"
