import json
import os
import shutil
import subprocess
import time

import pytest

from atticd.agent import chat, files, limits, renames, saving
from atticd.agent.place import locate
from atticd.engine.base.spaces import RENAMED_FILES
from support.projects import git


def content(name):
    return "".join(f"{name} has line {number}\n" for number in range(20))


class Project:
    def __init__(self, memory, root):
        self.memory, self.root = memory, root

    def write(self, *names):
        for name in names:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(content(name))

    def edit(self, name):
        with (self.root / name).open("a") as file:
            file.write("more\n")

    def commit(self):
        git(self.root, "add", "--all")
        git(self.root, "commit", "-m", "Change")

    def move(self, old, new, how="commit"):
        os.renames(self.root / old, self.root / new)
        if how == "commit":
            self.commit()
        elif how == "stage":
            git(self.root, "add", "--all")

    @property
    def place(self):
        return locate(self.memory, self.root)

    def note(self, name):
        text = f"A lesson about {name}."
        return saving.save_note(self.memory, self.place, text, kind="lesson", files=[name]).note["id"]

    def flag(self, id):
        record = self.memory.note_get(id)
        files.flag(self.memory, self.place, [record])
        return files.warning(record)

    def start(self):
        """The renames that a chat's start leaves for recall."""
        chat.start_block(self.memory, self.root)
        return json.loads(self.memory.setting_get(self.place.space, RENAMED_FILES) or "{}")

    def recalled(self, name):
        where = ("SPACE", self.place.space, "ROOT", str(self.root))
        reply = self.memory.execute(
            "RECALL", "MOMENT", name, str(self.root), *where, "READ", str(self.root / name)
        )
        return json.loads(reply).get("text", "")


@pytest.fixture
def project(memory, shop, monkeypatch):
    for limit in ("RENAMES_GIT_SECONDS_MAX", "RENAMES_COMPARING_SECONDS_MAX"):
        monkeypatch.setattr(limits, limit, 60)  # for a busy machine
    project = Project(memory, shop.resolve())
    project.write("src/a.py", "src/b.py", "other.py")
    project.commit()
    return project


@pytest.fixture
def git_runs(monkeypatch):
    runs, run = [], subprocess.run

    def counting(command, **options):
        runs.extend([command] * ("--literal-pathspecs" in command))
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", counting)
    return runs


@pytest.mark.parametrize("how", ["commit", "stage", "mv"])
def test_a_flag_gives_the_new_name_and_says_changed_only_if_it_did(project, how):
    id, new = project.note("src/a.py"), "lib/né *w.py"
    project.move("src/a.py", new, how)
    renamed = f"renamed since saved: src/a.py to {new}"
    assert project.flag(id) == renamed
    assert renamed in chat.preview(project.memory, project.place)["text"]
    assert project.memory.setting_get("repo/shop", RENAMED_FILES) is None
    assert project.start() == {"src/a.py": new}
    assert "A lesson about src/a.py." in project.recalled(new)
    project.edit(new)
    assert project.flag(id) == f"{renamed}; changed since saved: {new}"


@pytest.mark.parametrize("chats_between", [False, True])
def test_a_chain_is_followed_to_its_end_and_back(project, chats_between):
    id = project.note("src/a.py")
    for old, new, how in (
        ("src/a.py", "b", "commit"),
        ("b", "c", "commit"),
        ("c", "d", "stage"),
        ("d", "e", "mv"),
    ):
        if how != "mv":
            project.edit(old)
        project.move(old, new, how)
        if chats_between:
            assert project.start() == {"src/a.py": new}
    assert project.start() == {"src/a.py": "e"}
    project.move("e", "src/a.py")
    assert project.flag(id) == "changed since saved: src/a.py"


@pytest.mark.parametrize("how", ["commit", "stage", "mv"])
def test_a_folder_is_followed_and_so_is_a_rules_glob(project, how):
    id = project.note("src")
    project.memory.fact_set("repo/shop/style", "Use tabs.", paths=["src/**/*.py"])
    project.move("src", "app/core", how)
    assert project.flag(id) == "renamed since saved: src to app/core"
    assert project.start() == {"src": "app/core"}
    told = project.recalled("app/core/b.py")
    assert "A lesson about src." in told and "Use tabs." in told
    assert not project.recalled("app/core2/b.py")


def test_a_file_that_leaves_a_folder_leaves_its_rule(project):
    project.note("src/a.py")
    project.memory.fact_set("repo/shop/style", "Use tabs.", paths=["src/**"])
    project.move("src/a.py", "a.py")
    project.start()
    told = project.recalled("a.py")
    assert "A lesson" in told and "Use tabs." not in told


def test_a_file_that_git_never_had_under_its_old_name_is_known_by_its_content(project, tmp_path):
    plain = Project(project.memory, tmp_path.resolve() / "plain")
    for each, how in ((project, "commit"), (plain, "mv")):
        each.write("password.txt", "README.md")
        each.note("password.txt")
        each.move("password.txt", "docs/Pa55word-Xy7q.txt", how)
        assert each.start() == {"password.txt": "docs/Pa55word-Xy7q.txt"}


def test_what_was_deleted_or_cannot_be_told_apart_is_gone(project):
    (project.root / "empty").touch()
    ids = {name: project.note(name) for name in ("src/a.py", "src/b.py", "empty")}
    project.move("src/a.py", "short-lived.py")
    (project.root / "short-lived.py").unlink()
    project.commit()
    shutil.copy(project.root / "src/b.py", project.root / "copy.py")
    project.move("src/b.py", "second-copy.py", "mv")
    project.move("empty", "unrelated", "mv")
    assert project.start() == {}
    assert all(project.flag(id) == f"gone since saved: {name}" for name, id in ids.items())


def test_a_twin_that_was_there_all_along_is_not_the_deleted_file(project):
    shutil.copy(project.root / "src/a.py", project.root / "a.py")
    time.sleep(0.05)
    id = project.note("src/a.py")
    (project.root / "src/a.py").unlink()
    assert project.flag(id) == "gone since saved: src/a.py"


def test_an_earlier_file_of_the_same_name_misleads_nobody(project):
    project.move("src/a.py", "old.py")
    (project.root / "src/a.py").write_text("another file\n")
    project.commit()
    id = project.note("src/a.py")
    (project.root / "src/a.py").unlink()
    assert project.flag(id) == "gone since saved: src/a.py"


def test_git_is_asked_only_when_something_may_have_changed(project, git_runs):
    project.note("src/a.py")
    assert not project.start() and not git_runs
    project.edit("src/a.py")
    project.move("src/a.py", "new.py", "mv")
    assert not project.start() and git_runs
    git_runs.clear()
    assert not project.start() and not git_runs
    project.commit()
    assert project.start() == {"src/a.py": "new.py"}
    assert any(str(word).startswith("^") for run in git_runs for word in run)
    git_runs.clear()
    project.move("other.py", "another.py")
    assert project.start() and not git_runs


def test_a_search_that_ran_out_of_time_is_tried_again_the_next_day(project, monkeypatch):
    project.note("src/a.py")
    project.move("src/a.py", "new.py")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "RENAMES_GIT_SECONDS_MAX", 0)
        assert not project.start()
    assert not project.start()
    monkeypatch.setattr(renames, "_today", lambda: "tomorrow")
    assert project.start() == {"src/a.py": "new.py"}


def test_every_note_and_rule_is_covered_as_far_as_there_is_room(project, monkeypatch, git_runs):
    names = [f"src/{number:03}.py" for number in range(300)]
    project.write(*names)
    project.commit()
    project.memory.note_add_many(
        [{"space": "repo/shop", "text": name * 40, "files": [name]} for name in names]
    )
    project.memory.fact_set(
        "repo/shop/x", "A rule.", files=["src/a.py", "../outside", "/etc/none", ":(top)x"]
    )
    project.move("src", "lib")
    assert project.start() == {name: name.replace("src", "lib") for name in ("src/a.py", *names)}
    monkeypatch.setattr(limits, "RENAMES_BYTES_MAX", 85)
    assert [*project.start()] == ["src/a.py", names[-1], names[-2]]
    git_runs.clear()
    project.start()
    assert not git_runs


def test_a_worktree_without_the_rename_neither_flags_nor_undoes_it(project, tmp_path):
    id = project.note("src/a.py")
    git(project.root, "worktree", "add", tmp_path / "old")
    project.move("src/a.py", "new.py")
    before = Project(project.memory, tmp_path / "old")
    assert project.start() == before.start() == {"src/a.py": "new.py"}
    assert before.flag(id) == ""


def test_forgetting_takes_the_names(project):
    id = project.note("src/a.py")
    project.note("src/b.py")
    project.move("src", "lib")
    project.start()
    project.memory.forget_note(id)
    assert project.start() == {"src/b.py": "lib/b.py"}
    project.memory.forget_space("repo/shop")
    assert project.memory.setting_get("repo/shop", RENAMED_FILES) is None


def test_no_program_of_the_repositorys_config_runs_and_git_may_be_missing(project, tmp_path, monkeypatch):
    id = project.note("src/a.py")
    project.move("src/a.py", "b.py")
    project.move("b.py", "c.py", "mv")
    (project.root / ".gitattributes").write_text("* diff=x filter=x\n")
    for setting in ("core.fsmonitor", "diff.external", "diff.x.textconv", "filter.x.clean", "core.pager"):
        git(project.root, "config", setting, f"touch {tmp_path}/ran; true")
    assert project.flag(id) == "renamed since saved: src/a.py to c.py"
    assert not (tmp_path / "ran").exists()
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    assert project.flag(id) == "gone since saved: src/a.py"


@pytest.mark.parametrize("junk", ["[", '{"src/a.py": 1, "missing": 2, "commit": []}'])
def test_settings_that_were_overwritten_are_made_anew(project, junk):
    project.note("src/a.py")
    project.move("src/a.py", "new.py")
    for name in (RENAMED_FILES, "renames-seen"):
        project.memory.setting_set("repo/shop", name, junk)
    assert project.start() == {"src/a.py": "new.py"}


def test_the_command_line_shows_it(project, cli):
    id = project.note("src/a.py")
    project.move("src/a.py", "new.py")
    assert "! renamed since saved: src/a.py to new.py" in cli("latest").out
    assert cli("note", "get", id, "--json")["renamed_files"] == {"src/a.py": "new.py"}
