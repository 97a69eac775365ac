"""Forgetting reaches the copies outside the store's records, and says which it did not reach."""

import json
import shutil
import tomllib

import pytest

import atticd
from atticd.agent.app_folders import expand
from atticd.apps.catalog import APPS
from atticd.engine.base import home, jsonc
from atticd.transfer.markdown import pages
from support.decoding import files_holding
from support.server import wait_until

SECRET = "zanzibar"
SHOP = "repo/shop"
CONFIGS = {
    ".json": '{\n  "mcpServers": {"other": {"env": {"KEY": "%s"}}},\n  "hooks": {}\n}\n',
    ".toml": '# the key is %s\n[mcp_servers.other]\ncommand = "o"\n',
}


def app_files(user):
    return {path: path.read_bytes() for path in user.rglob("*") if path.is_file()}


@pytest.mark.parametrize("app", ["claude-code", "codex", "cursor"])
@pytest.mark.parametrize("rotated", [False, True])
def test_a_key_goes_from_the_apps_backups_and_disconnect_still_works(cli, server, scratch_home, app, rotated):
    config = expand(APPS[app].servers.file)
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(CONFIGS[config.suffix] % SECRET)
    expected = app_files(scratch_home)
    cli("setup", "--app", app, "--yes")
    if rotated:
        config.write_text(config.read_text().replace(SECRET, "new"))
    holders = files_holding(server.folder, SECRET)
    assert {path.name.partition("-")[0] for path in holders} == {"backup", "receipt"}

    assert "--yes" in cli("forget", "--matching", SECRET, code=1).err
    assert sorted(cli("forget", "--matching", SECRET, "--yes", "--json")["files"]) == sorted(
        map(str, holders)
    )
    assert files_holding(server.folder, SECRET) == []

    cli("disconnect", app)
    assert app_files(scratch_home).keys() == expected.keys()
    load = tomllib.loads if config.suffix == ".toml" else jsonc.load
    assert load(config.read_text()) == load(CONFIGS[config.suffix] % ("new" if rotated else SECRET))
    assert rotated or SECRET in config.read_text()


def test_disconnect_still_tells_the_persons_approvals_from_ours(cli, server):
    settings = expand(APPS["claude-code"].approval.file)
    settings.parent.mkdir(parents=True)
    before = {"env": {"KEY": "Zanzíbar"}, "permissions": {"allow": ["Bash(ls)", "mcp__atticd__fact_get"]}}
    settings.write_text(json.dumps(before))
    cli("setup", "--app", "claude-code", "--yes")
    assert len(cli("forget", "--matching", '"KEY": "zanzíbar"', "--yes", "--json")["files"]) == 2
    assert files_holding(server.folder, "zanz") == []
    cli("disconnect", "claude-code")
    assert json.loads(settings.read_text()) == before


def test_every_file_of_the_folder_is_erased_or_named(cli, memory, server, tmp_path):
    memory.note_add("user", SECRET)
    (server.folder / "chats").mkdir()
    for name in ("chats/1.codex.2", home.TEAM_HEALTH, "team-hub.json.partial", "hook.recent", "mine.txt"):
        (server.folder / name).write_text(json.dumps({"error": SECRET}))
    (tmp_path / "log").write_text(SECRET)
    (server.folder / home.HOOK_LOG).symlink_to(tmp_path / "log")
    staying = [server.folder / home.HOOK_LOG, server.folder / "mine.txt"]

    said = cli("forget", "--matching", SECRET, "--yes").out
    assert sorted(files_holding(server.folder, SECRET)) == staying
    assert "every file" not in said
    assert all(f"The text remains in {path}." in said for path in staying)


def test_any_forgetting_drops_the_last_error_of_team_sync(memory, server):
    health = server.folder / home.TEAM_HEALTH
    for error in (None, SECRET):
        health.write_text(json.dumps({"synced_at": 1, "failing": False, "error": error}))
        memory.forget_note(memory.note_add("user", SECRET))
        memory.compact()
        assert health.exists() == (error is None)


def test_a_json_escaped_text_is_found_in_redis_values_and_notes(cli, memory, server):
    client = server.redis()
    client.set("user:1", json.dumps({"name": "José"}))
    client.rpush("chat", json.dumps(json.dumps("hello José")))
    client.set("user:2", json.dumps({"name": "Josué"}))
    memory.note_add("user", "GET /search?q=Jos%C3%A9")
    assert cli("forget", "--matching", "José", "--yes", "--json")["found"] == {"key": 2, "note": 1}
    assert client.keys() == [b"user:2"]


@pytest.fixture
def out(shop):
    return shop / "memory"


@pytest.fixture
def note(cli, memory, out):
    """A note, in an export that is kept fresh."""
    cli("fact", "set", "--key", "tests", "--content", "pangolin stays")
    note = memory.note_add(SHOP, f"the {SECRET}", session="chat-1")
    cli("export", "--markdown", out, "--refresh")
    assert len(files_holding(out, SECRET)) == 2
    return note


def assert_pruned(out):
    assert files_holding(out, SECRET) == []
    assert len(files_holding(out, "pangolin")) == 2
    assert not pages.read(out / "repo.shop/INDEX.md").edited


@pytest.mark.parametrize("how", ["note", "chat", "matching", "space", "fact"])
def test_each_verb_rewrites_a_kept_export_from_any_folder(cli, memory, note, out, monkeypatch, tmp_path, how):
    if how == "fact":
        memory.note_update(note, text="harmless")
        memory.fact_set(f"{SHOP}/[host]", SECRET)
        cli("export", "--markdown", out)
        memory.fact_set(f"{SHOP}/[host]", "changed since the export")
    monkeypatch.chdir(tmp_path)
    arguments = {
        "note": ("note", note),
        "chat": ("chat", "chat-1", "--space", SHOP),
        "matching": ("--matching", SECRET),
        "space": ("space", SHOP),
        "fact": ("fact", f"{SHOP}/[host]"),
    }
    assert f"gone from the Markdown export in {out}" in cli("forget", *arguments[how], "--yes").out
    assert files_holding(out, SECRET) == []
    if how != "space":
        assert_pruned(out)


@pytest.mark.parametrize("how", ["FORGET", "a tombstone from another store", "embedded"])
def test_the_server_rewrites_it_whoever_forgot(memory, note, out, server, start_server, how):
    if how == "FORGET":
        server.redis().execute_command("FORGET", "NOTE", note)
    elif how == "embedded":
        server.stop()
        with atticd.open(server.folder, exclusive=True) as store:
            store.forget_note(note)
            store.compact()
            assert_pruned(out)
        return
    else:
        version = memory.note_get(note)["version"]
        stone = {"type": "tombstone", "space": SHOP, "version": version, "notes": [note], "facts": []}
        assert memory.merge_many([stone]) == [1]
    wait_until(lambda: memory.info()["compactions"] != "0")
    assert_pruned(out)
    assert memory.info()["export_error"] == ""


def test_an_export_whose_folder_was_never_noted_is_found_from_inside_its_repository(cli, memory, note, out):
    memory.setting_delete(SHOP, "markdown-folders")
    cli("forget", "note", note, "--yes")
    assert_pruned(out)


def test_an_export_that_is_not_kept_fresh_is_left_alone(cli, note, out):
    cli("export", "--no-refresh")
    assert "exports without --refresh" in cli("forget", "note", note, "--yes").out
    assert len(files_holding(out, SECRET)) == 2


def test_an_edited_page_stays_and_is_named(cli, memory, note, out):
    (page,) = out.rglob(f"*{note}.md")
    page.write_text(page.read_text() + "and my own words\n")
    (out / "mine.md").write_text(SECRET)
    said = cli("forget", "--matching", SECRET, "--yes").out
    assert sorted(files_holding(out, SECRET)) == [out / "mine.md", page]
    assert f"remain in {page}" in said and f"remain in {out / 'mine.md'}" in said
    assert "gone from the Markdown export" not in said
    assert f"may still hold forgotten text: {page}" in cli("status").out
    page.unlink()
    memory.compact()
    assert "forgotten text" not in cli("status").out


def test_an_export_that_moved_or_became_a_link_is_named_and_not_followed(cli, memory, note, out, tmp_path):
    moved = shutil.move(out, tmp_path / "outside")
    assert f"{out} (it is no longer there" in cli("forget", "note", note, "--yes").out
    out.symlink_to(moved)
    assert "leads through a link" in cli("forget", "--matching", SECRET, "--yes").out
    assert len(files_holding(moved, SECRET)) == 2


def test_forgetting_in_a_backup_brings_no_old_page_back(cli, memory, note, out, start_server, store_folder):
    cli("backup", copy := store_folder.with_name("copy"))
    cli("forget", "note", note, "--yes")
    newer = memory.note_add(SHOP, "newer than the backup")
    cli("export", "--markdown", out)
    start_server(folder=copy)
    cli("forget", "--matching", "nowhere", "--dir", copy, "--yes")
    assert_pruned(out)
    assert len(files_holding(out, newer)) == 2
