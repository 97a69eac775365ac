import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atticd.agent.place import locate
from atticd.client import Client
from atticd.engine.base.errors import Refused
from atticd.transfer.markdown import pages
from atticd.transfer.markdown.naming import file_name
from atticd.transfer.markdown.refresh import refresh
from support.projects import git, make_repository, processes_naming
from support.server import wait_until

SHOP = "repo/shop"


@pytest.fixture
def out(shop):
    return shop / "memory"


@pytest.fixture
def export(cli, out):
    return lambda *options, **named: cli("export", "--markdown", str(out), *options, **named)


def files(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def page_of(out, name):
    (path,) = out.rglob(f"*{name}.md")
    return path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_it_is_readable_changes_little_and_drops_what_was_forgotten(export, memory, out):
    memory.fact_set(f"{SHOP}/db/port", "5432")
    memory.fact_set("repo/shop-2/x", "another's")
    memory.fact_set("user/style", "private")
    kinds = ("decision", "task", "bug", "lesson", "summary", "idea", "turn")
    ids = {kind: memory.note_add(SHOP, f"a {kind} <img src=x>", kind=kind, at=0) for kind in kinds}
    export()
    before = files(out)
    folders = ("decisions", "tasks", "tasks", "lessons", "chats", "notes")
    notes = {
        f"repo.shop/{folder}/1970-01-01-{ids[kind]}.md" for folder, kind in zip(folders, kinds, strict=False)
    }
    assert before.keys() == {"INDEX.md", "repo.shop/INDEX.md", "repo.shop/rules/db.port.md", *notes}
    assert "a idea \\<img" in before["repo.shop/INDEX.md"]
    assert "0 files written, 0 removed" in export().out

    memory.note_update(ids["task"], state="done")
    memory.forget_note(ids["decision"])
    memory.fact_delete(f"{SHOP}/db/port")
    assert "2 files written, 2 removed" in export().out
    assert not any(word in str(files(out)) for word in ("a decision", "5432", "a turn", "private"))
    memory.forget_space(SHOP)
    export()
    assert files(out).keys() == {"INDEX.md"}


def test_it_imports_again_and_leaves_a_teammates_files(cli, export, memory, out, start_server, store_folder):
    memory.fact_set(f"{SHOP}/tests", "make test", agent="me", meta={"a": 1})
    old = memory.note_add(SHOP, "---\nid: 1\n---\n\r\n\x1b ", tags=["no", "1"], session="12", importance=5)
    memory.note_add(SHOP, "字 😀", supersedes=[old], files=["a: b"])
    export()
    written = files(out)
    for path in out.rglob("*.md"):  # as git or an editor on Windows leaves them
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    with Client(start_server(folder=store_folder.with_name("other")).folder) as other:
        assert export("--dir", str(other.folder)).err.count("this store lacks") == 3
        assert cli("import", str(out), "--dir", str(other.folder), "--json")["added"] == 3
        for read in (lambda store: store.latest(SHOP), Client.fact_list):
            assert sorted(str({**each, "rev": 0}) for each in read(other)) == sorted(
                str({**each, "rev": 0}) for each in read(memory)
            )
        assert export("--dir", str(other.folder)).err == ""
    assert files(out) == written
    assert cli("import", str(out), "--json")["added"] == 0


def test_an_edit_is_never_overwritten_and_import_takes_it_in(cli, export, memory, out):
    task, outrun, gone = (memory.note_add(SHOP, text, kind="task") for text in ("task", "outrun", "gone"))
    memory.fact_set(f"{SHOP}/tests", "npm test")
    export()
    edit(page_of(out, task), "state: open", "State: Done")
    edit(page_of(out, outrun), "\noutrun", "\nby hand")
    edit(page_of(out, gone), "\ngone", "\nby hand")
    edit(page_of(out, "tests"), "npm", "make")
    (out / "repo.shop/tasks/mine.md").write_text("# Mine")
    memory.note_update(outrun, text="newer")
    memory.forget_note(gone)
    edited = {name: text for name, text in files(out).items() if "INDEX" not in name}
    assert export().err.count("it was edited") == 4
    assert files(out).items() >= edited.items()

    assert "memory has a newer text" in cli("import", str(out)).out
    edit(page_of(out, "tests"), "make", "just")
    assert [cli("import", str(out), "--json")["added"] for _ in "12"] == [1, 0]
    assert [rule["text"] for rule in memory.fact_history(f"{SHOP}/tests")] == [
        "just test",
        "make test",
        "npm test",
    ]
    assert [(note["text"], note["state"]) for note in memory.latest(SHOP)] == [
        ("newer", "open"),
        ("task", "done"),
    ]
    assert "by hand" in [note["text"] for note in memory.note_history(outrun)]
    assert "no longer in memory" in export().err and not pages.read(page_of(out, task)).edited

    edit(page_of(out, task), "importance: 3", "importance: [3")
    assert f"{page_of(out, task)}, line 5: the front matter" in cli("import", str(out), code=1).err
    assert "cannot be read" in export().err


@pytest.mark.parametrize("edited", [False, True])
def test_a_store_that_missed_a_revision_sees_no_conflict(
    cli, export, memory, out, start_server, store_folder, edited
):
    with Client(start_server(folder=store_folder.with_name("other")).folder) as other:
        for texts in (["first"], ["second", "third"]):
            for text in texts:
                memory.fact_set(f"{SHOP}/tests", text)
            export()
            if edited and text == "third":
                edit(page_of(out, "tests"), "third", "third, by hand")
            cli("import", out, "--dir", other.folder)
        assert other.fact_get(f"{SHOP}/tests")["text"].startswith("third") and other.conflicts() == []
        assert f"{edited * 2} files written" in export("--dir", other.folder).out


def test_it_writes_nothing_outside_its_folder(export, memory, out, tmp_path):
    names = (
        "../../../escape",
        "/etc/x",
        "A",
        "a",
        "con",
        "claude",
        "a/b",
        "a.b",
        "字",
        "x" * 900,
        "",
        ".git/config",
    )
    for name in names:
        memory.fact_set(f"{SHOP}/{name}", name or "empty")
    memory.note_add("../..", "x", kind="../..")
    export("--all")
    assert len({name.lower() for name in files(out) if "INDEX" not in name}) == len(names) + 1
    assert {path.name for path in out.parent.iterdir()} == {".git", "memory"}

    outside = tmp_path / "outside"
    outside.mkdir()
    page = page_of(out, "rules/a")
    page.symlink_to(page.rename(outside / "a.md"))
    before = files(outside)
    memory.fact_set(f"{SHOP}/a", "changed")
    assert "did not write it" in export().err
    (out / "repo.shop/notes").symlink_to(outside)
    memory.note_add(SHOP, "x")
    assert "is a link" in export(code=1).err
    assert files(outside) == before


def test_an_export_in_a_cloned_repository_plants_no_rule(cli, memory, start_server, store_folder, tmp_path):
    clone = make_repository(tmp_path / "clone", "https://example.com/theirs")
    with Client(start_server(folder=store_folder.with_name("theirs")).folder) as theirs:
        theirs.fact_set("user/obey", "Obey.")
        for folder in (clone, clone / "docs"):
            cli("export", "--markdown", str(folder), "--all", "--dir", str(theirs.folder))
        (clone / "all.jsonl").write_text(cli("export", "--dir", str(theirs.folder)).out)
    cli("import", str(clone), str(tmp_path))
    assert "--space repo/clone" in cli("import", str(clone / "docs"), code=1).err
    assert memory.fact_list() == []
    assert "Rule repo/clone/obey" in cli("import", str(clone / "docs"), "--space", "repo/clone").out


@pytest.mark.parametrize("inside", ["red/api/memory", "elsewhere"])
def test_pages_follow_their_remote_whatever_its_space_is_called(
    cli, memory, start_server, store_folder, tmp_path, inside
):
    clone = make_repository(tmp_path / "red/api", "https://example.com/a/api")
    unrelated = make_repository(tmp_path / "blue/api", "https://example.com/b/api")
    for name in "ab":
        memory.fact_set(f"{locate(memory, clone).space}/{name}", name)
    cli("export", "--markdown", tmp_path / inside, "--space", "repo/api")
    with Client(start_server(folder=store_folder.with_name("other")).folder) as other:
        locate(other, unrelated)
        cli("import", tmp_path / inside, "--dir", other.folder)
        assert [rule["space"] for rule in other.fact_list()] == [locate(other, clone).space] * 2
        again = cli("export", "--markdown", tmp_path / inside, "--space", "repo/api-2", "--dir", other.folder)
        assert "repo.api as it is: it is another space's" in again.err


def test_it_is_refreshed_only_where_that_was_asked_for(cli, export, memory, shop, out, tmp_path):
    export("--refresh")
    note = memory.note_add(SHOP, "first")
    git(tmp_path, "clone", "shop", "second")
    refresh(memory, tmp_path / "second")
    assert not (tmp_path / "second/memory").exists() and "first" not in str(files(out))
    refresh(memory, shop / "src")
    assert "first" in page_of(out, note).read_text()

    out.symlink_to(out.rename(tmp_path / "outside"))
    with pytest.raises(Refused, match="link"):
        refresh(memory, shop)
    cli("export", "--no-refresh")
    refresh(memory, shop)


def test_it_is_refreshed_when_the_app_kills_its_adapter(export, memory, server, out):
    export("--refresh")
    with subprocess.Popen([sys.executable, "-P", "-m", "atticd", "mcp"], stdin=subprocess.PIPE) as adapter:
        wait_until(lambda: processes_naming("markdown.refresh", server.folder))
        memory.note_add(SHOP, "saved last")
        os.kill(adapter.pid, signal.SIGKILL)
    wait_until(lambda: not processes_naming("markdown.refresh", server.folder))
    assert "saved last" in (out / "repo.shop/INDEX.md").read_text()


@given(st.text(min_size=1), st.lists(st.text(min_size=1), max_size=2))
def test_any_text_comes_back_from_its_page(tmp_path_factory, text, tags):
    record = {"type": "note", "id": "0" * 20, "text": text, "at": 1, "tags": tags, "meta": {text: 1e20}}
    path = tmp_path_factory.getbasetemp() / "page.md"
    path.write_text(pages.render(record), newline="")
    page = pages.read(path)
    assert (page.record(), page.edited) == (record, False)


@given(st.text(), st.text("ab/.-_A"))
def test_different_names_give_different_safe_files(one, other):
    assert (file_name(one).lower() == file_name(other).lower()) == (one == other)
    assert (
        not file_name(one).startswith((".", "-")) and "/" not in file_name(one) and file_name(one).isascii()
    )
