import shutil

import pytest

from atticd.agent.place import locate
from atticd.agent.projects import remotes, repository
from support.projects import git, make_repository

REMOTE = "https://example.com/acme/shop.git"


@pytest.fixture
def space(memory):
    return lambda folder: locate(memory, folder).space


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/acme/shop",
        "https://Example.com/Acme/Shop.git/",
        "git@example.com:acme/shop.git",
        "example.com:/acme/shop",
        "ssh://git@example.com:2222/acme/shop.git",
        "git://example.com/acme/shop.git",
        "https://hunter2@example.com/acme/shop",
        "https://me:hunter2@example.com:443/acme/shop.git",
        "https://me:hun/ter#2@x@example.com/acme/shop.git",
        "me:hunter2@example.com:acme/shop.git",
        "https://example.com/acme/shop.git?token=hunter2",
        "gcrypt::https://me:hunter2@example.com/acme/shop",
    ],
)
def test_every_spelling_of_a_remote_is_one_and_holds_no_credentials(url):
    assert remotes.normalise(url) == "example.com/acme/shop"


def test_hosts_with_their_own_forms_of_url_are_understood():
    azure = ("git@ssh.dev.azure.com:v3/acme/web/shop", "https://acme@dev.azure.com/acme/web/_git/shop")
    assert set(map(remotes.normalise, azure)) == {"dev.azure.com/acme/web/shop"}
    assert remotes.normalise("https://example.com/@acme/shop") == "example.com/@acme/shop"


@pytest.mark.parametrize("remote", [None, REMOTE])
def test_a_subfolder_a_worktree_a_clone_and_a_move_share_one_memory(tmp_path, space, remote):
    shop = make_repository(tmp_path / "shop", remote)
    (shop / "src").mkdir()
    git(shop, "worktree", "add", "../feature")
    git(tmp_path, "clone", "shop", "copy")
    assert [space(tmp_path / name) for name in ("feature", "shop/src", "copy", "shop")] == ["repo/shop"] * 4
    assert repository.find(tmp_path / "feature").branch == "feature"
    assert space(shop.rename(tmp_path / "renamed")) == "repo/shop"


def test_clones_of_one_remote_share_one_memory_and_its_password_is_not_stored(tmp_path, memory, space):
    first = make_repository(tmp_path / "shop", "https://me:hunter2@example.com/acme/shop")
    second = make_repository(tmp_path / "other-name", "git@example.com:acme/shop.git")
    assert space(first) == space(second) == "repo/shop"
    assert "hunter2" not in str(memory.spaces())


def test_clones_of_a_bare_folder_share_one_memory(tmp_path, space):
    git(tmp_path, "clone", "--bare", make_repository(tmp_path / "seed"), "hub.git")
    git(tmp_path, "clone", "hub.git", "one")
    git(tmp_path, "clone", (tmp_path / "hub.git").as_uri(), "two")
    assert space(tmp_path / "one") == space(tmp_path / "two") == "repo/one"


@pytest.mark.parametrize("remotes", [(None, None), ("git@example.com:a/api", "git@example.com:b/api")])
def test_unrelated_repositories_of_one_name_stay_apart(tmp_path, memory, remotes):
    first = locate(memory, make_repository(tmp_path / "a/api", remotes[0]))
    second = locate(memory, make_repository(tmp_path / "b/api", remotes[1]))
    assert (first.space, second.space) == ("repo/api", "repo/api-2")
    assert (
        second.key("repo/api/tests")
        == second.key("tests")
        == second.key("repo/api-2/tests")
        == "repo/api-2/tests"
    )
    assert second.key("db/port") == "repo/api-2/db/port"
    assert [second.key(key) for key in ("user/style", "repo/shop/tests")] == ["user/style", "repo/shop/tests"]


def test_a_new_repository_where_an_old_one_was_starts_afresh(tmp_path, space):
    assert space(make_repository(tmp_path / "try")) == "repo/try"
    shutil.rmtree(tmp_path / "try")
    assert space(make_repository(tmp_path / "try")) == "repo/try-2"


def test_adding_changing_or_removing_the_remote_keeps_the_memory(tmp_path, space):
    shop = make_repository(tmp_path / "shop")
    assert space(shop) == "repo/shop"
    for change in (
        ("add", "origin", REMOTE),
        ("remove", "origin"),
        ("add", "origin", REMOTE),
        ("set-url", "origin", "git@example.com:new/shop"),
    ):
        git(shop, "remote", *change)
        assert space(shop) == "repo/shop"
    assert space(make_repository(tmp_path / "clone", "https://example.com/new/shop")) == "repo/shop"
    assert space(make_repository(tmp_path / "from-template", REMOTE)) == "repo/from-template"


def test_getting_a_known_remote_joins_its_memory_only_if_nothing_would_be_lost(tmp_path, memory, space):
    space(make_repository(tmp_path / "shop", REMOTE))
    empty, used = make_repository(tmp_path / "empty"), make_repository(tmp_path / "used")
    space(empty)
    memory.note_add(space(used), "worth keeping")
    for folder in (empty, used):
        git(folder, "remote", "add", "origin", REMOTE)
    assert (space(empty), space(used)) == ("repo/shop", "repo/used")


def test_a_repository_adopts_the_rules_set_under_its_name(tmp_path, memory):
    memory.fact_set("repo/shop/tests", "make test")
    place = locate(memory, make_repository(tmp_path / "shop"))
    assert memory.fact_get(place.key("tests"))["text"] == "make test"


def test_a_submodule_has_its_own_memory(tmp_path, space):
    shop = make_repository(tmp_path / "shop")
    git(shop, "submodule", "add", make_repository(tmp_path / "lib", REMOTE), "vendor/lib")
    assert (space(shop), space(shop / "vendor/lib")) == ("repo/shop", "repo/lib")


def test_home_and_root_are_no_repository_even_when_home_is_kept_in_git(scratch_home, memory, space):
    git(scratch_home, "init")
    (scratch_home / "Downloads").mkdir()
    assert [space(folder) for folder in (scratch_home, scratch_home / "Downloads", "/", "/gone")] == [
        "user"
    ] * 4
    assert memory.spaces() == []


def test_a_known_repository_is_found_without_a_write_however_many_clones_it_has_had(tmp_path, memory, space):
    shop = make_repository(tmp_path / "shop", REMOTE)
    origin = repository.find(shop).origin
    memory.pipeline(
        [("SPACE", "RESOLVE", "shop", "CHECKOUT", f"checkout:{n}", "ORIGIN", origin) for n in range(300)]
    )
    assert space(shop) == "repo/shop"
    before = memory.info()["durable_lsn"]
    assert (space(shop), memory.info()["durable_lsn"]) == ("repo/shop", before)


def test_a_config_edited_by_hand_gives_the_same_remote(tmp_path):
    shop = make_repository(tmp_path / "shop")
    (shop / ".git/config").write_text(
        '\ufeff# mine\r\n[core]\r\n  bare\r\n[remote "upstream"]\r\nurl=git@example.com:up/shop\r\n'
        f'[alias]\r\n\tx = "!echo 100% \\\r\n\t\tmore"\r\n[Remote "origin"] ; main\r\n\tURL = "{REMOTE}" # here\r\n'
        "\turl = git@example.com:mirror/shop\r\n"
    )
    assert repository.find(shop).origin == "remote:example.com/acme/shop"
