"""The remote and the branch are what git and ssh would say. No host is contacted."""

import shutil
import subprocess

import pytest

from atticd.agent.place import locate
from atticd.agent.projects import repository
from support.projects import git, make_repository

URL, ORIGIN = "https://example.com/acme/shop.git", "remote:example.com/acme/shop"
needs_ssh = pytest.mark.skipif(not shutil.which("ssh"), reason="ssh is not installed")


@pytest.fixture
def ssh_config(scratch_home):
    (scratch_home / ".ssh").mkdir()
    return scratch_home / ".ssh/config"


def test_a_reftable_repository_has_its_branch_and_remote(tmp_path):
    try:
        git(tmp_path, "init", "--ref-format=reftable", "-b", "trunk", "shop")
    except subprocess.CalledProcessError:
        pytest.skip("reftable needs git 2.45")
    shop = tmp_path / "shop"
    git(shop, "commit", "--allow-empty", "-m", "Start")
    git(shop, "remote", "add", "origin", URL)
    git(shop, "worktree", "add", "../feature")
    found = [repository.find(each) for each in (shop, tmp_path / "feature")]
    assert [(each.branch, each.origin) for each in found] == [("trunk", ORIGIN), ("feature", ORIGIN)]
    git(shop, "checkout", "--detach")
    assert repository.find(shop).branch is None


@pytest.mark.parametrize("section", ["include", "includeIf.gitdir:shop/", "includeIf.onbranch:main"])
def test_a_remote_in_an_included_file_counts(shop, tmp_path, section):
    (tmp_path / "more").write_text(f'[remote "origin"]\nurl = {URL}\n')
    git(shop, "config", f"{section}.path", tmp_path / "more")
    assert repository.find(shop).origin == ORIGIN


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_instead_of_is_applied(tmp_path, scope):
    shop = make_repository(tmp_path / "shop", "acme:shop")
    git(shop, "config", scope, "url.https://example.com/acme/.insteadOf", "acme:")
    assert repository.find(shop).origin == ORIGIN


@needs_ssh
@pytest.mark.parametrize(
    "url", ["work:acme/shop", "ssh://git@example.com-work/acme/shop", "example.com:acme/shop"]
)
def test_an_ssh_alias_is_its_host(tmp_path, ssh_config, url):
    ssh_config.write_text("Host work *-work\n HostName example.com\nHost example.com\n HostName 192.0.2.1\n")
    assert repository.find(make_repository(tmp_path / "shop", url)).origin == ORIGIN


@needs_ssh
def test_a_space_that_knows_an_alias_as_written_is_kept_and_gains_no_remote(tmp_path, memory, ssh_config):
    ssh_config.write_text("Host work\n HostName example.com\n")
    clones = [make_repository(tmp_path / name, "work:acme/shop") for name in ("shop", "second")]
    for clone in clones:
        memory.space_resolve("shop", checkout=repository.find(clone).checkout, origin="remote:work/acme/shop")
    memory.note_add("repo/shop", "from before")
    places = [locate(memory, each) for each in (*clones, make_repository(tmp_path / "https", URL), *clones)]
    assert {(place.space, place.notice) for place in places} == {("repo/shop", "")}
    (space,) = memory.spaces()
    assert [each for each in space["bindings"] if each.startswith("remote:")] == ["remote:work/acme/shop"]


def test_a_repositorys_config_runs_no_program(shop, tmp_path, memory, ssh_config):
    ran = tmp_path / "ran"
    git(shop, "remote", "add", "origin", "work:acme/shop")
    git(shop, "config", "include.path", "absent")  # so that git is asked
    for name in ("core.fsmonitor", "core.pager", "pager.remote", "core.sshCommand", "alias.remote"):
        git(shop, "config", name, f"{'!' * name.startswith('alias')}touch {ran}")
    assert locate(memory, shop).space == "repo/shop"
    assert not ran.exists()


def test_the_memory_stays_when_git_cannot_be_asked(tmp_path, memory, monkeypatch):
    clones = [make_repository(tmp_path / name, "acme:shop") for name in ("shop", "second")]
    git(tmp_path, "config", "--global", "url.https://example.com/acme/.insteadOf", "acme:")
    assert {locate(memory, each).space for each in clones} == {"repo/shop"}
    monkeypatch.setenv("PATH", str(tmp_path))
    assert {locate(memory, each).space for each in clones} == {"repo/shop"}


def test_a_git_hooks_variables_do_not_lead_to_another_repository(tmp_path, shop, monkeypatch):
    other = make_repository(tmp_path / "other", URL)
    git(shop, "config", "include.path", "absent")  # so that git is asked
    for name in ("GIT_DIR", "GIT_COMMON_DIR"):
        monkeypatch.setenv(name, str(other / ".git"))
    assert repository.find(shop).origin is None
