import json
import os

import pytest

from atticd import Client
from atticd.engine.base import home, limits, search_settings
from atticd.engine.base.search_settings import SearchSettings
from atticd.engine.search.indexing.cache_folder import CacheFolder
from atticd.engine.search.vectors.vector_files import Part
from support.decoding import files_holding
from support.server import wait_until

SECRET = "zanzibar"
PADDING = " and other words" * 100  # so that it is compressed, even in the log


@pytest.fixture
def real_model(monkeypatch):
    try:
        try:
            folder = search_settings.locate(SearchSettings())
        except search_settings.NotFetched:
            search_settings.fetch()
            folder = search_settings.locate(SearchSettings())
    except search_settings.NoModel as error:
        pytest.skip(str(error))
    monkeypatch.setenv("ATTICD_MODEL", str(folder))


def indexed(memory):
    return (info := memory.info())["index_pending"] == info["embed_pending"] == "0"


def embedded_lsns(folder):
    vectors = CacheFolder(folder / "index", "vectors")
    listing = vectors.read()
    return {
        lsn for part in Part.load_all(vectors.folder(listing), [*listing.checksums], ()) for lsn in part.lsns
    }


def test_each_kind_of_forgetting_leaves_the_text_in_no_file(real_model, cli, memory, server):
    cli("fact", "set", "--key", "host", "--content", f"quokka{PADDING}")
    cli("fact", "set", "--key", "host", "--content", "harmless")
    note = memory.note_add("repo/shop", f"wombat{PADDING}")
    memory.note_add("repo/shop", f"narwhal{PADDING}", session="chat-1", kind="turn")
    memory.compact()  # so that some is in archives, and some in the log
    memory.note_add("repo/shop", "narwhal again", session="chat-1", kind="turn")
    memory.note_add("repo/old", f"axolotl{PADDING}")
    memory.fact_set("repo/old/gone", "axolotl")
    memory.fact_delete("repo/old/gone")
    memory.setting_set("repo/old", "stack", "axolotl")
    memory.note_add("user", f"the {SECRET}{PADDING}")
    kept = memory.note_add("repo/shop", "the pangolin stays", session="chat-2")
    wait_until(lambda: indexed(memory), 120)
    assert memory.search("marsupial", mode="meaning")
    assert len(embedded_lsns(server.folder)) == 7

    for word, *arguments in (
        ("wombat", "note", note),
        ("quokka", "fact", "host"),
        ("narwhal", "chat", "chat-1"),
        ("axolotl", "space", "repo/old"),
        (SECRET, "--matching", SECRET.upper()),
    ):
        for name in (home.SERVER_LOG, home.HOOK_LOG, f"{home.HOOK_LOG}.1", "torn-0-0-0"):
            (server.folder / name).write_text(f"an error quoted {word}")
        holders = {path.relative_to(server.folder).parts[0] for path in files_holding(server.folder, word)}
        assert any(name.endswith(".seg") for name in holders)
        assert "index" in holders or word == "quokka"  # which is in an old revision alone
        assert "transcripts" in cli("forget", *arguments, "--yes").out
        assert files_holding(server.folder, word) == []

    assert len(embedded_lsns(server.folder)) == 1
    assert [hit["id"] for hit in memory.search("pangolin marsupial")] == [kept]
    assert memory.fact_history("repo/shop/host") == []


def test_matching_looks_in_every_field_and_revision(cli, memory, server):
    edited = memory.note_add("a", f"was {SECRET}")
    memory.note_update(edited, text="is harmless")
    for fields in (
        {"tags": [SECRET]},
        {"files": [f"src/{SECRET}.py"]},
        {"meta": {"deep": [{"er": f'"{SECRET.title()}"'}]}},
        {"meta": {SECRET: 1}},
        {"session": SECRET},
        {"agent": SECRET},
        {"kind": SECRET},
        {"role": SECRET},
    ):
        memory.note_add("b", "harmless", **fields)
    memory.note_add_many([{"space": "b", "text": "harmless", "source": f"{SECRET}/1"}])
    memory.fact_set(f"user/{SECRET}", "harmless")
    memory.fact_set("user/deleted", SECRET)
    memory.fact_delete("user/deleted")
    memory.setting_set("a", "stack", SECRET)
    kept = memory.note_add("b", "zanzi bar")

    preview = cli("forget", "--matching", SECRET, "--dry-run").out
    assert "2 rules, 10 notes, 1 setting" in preview
    assert f"note {edited} in a, text of revision 1: was {SECRET}" in preview
    assert cli("forget", "--matching", "-", "--yes", "--json", stdin=b"ZanZibar\r\n")["forgotten"] == 13
    assert files_holding(server.folder, SECRET) == []
    assert [note["id"] for space in "ab" for note in memory.latest(space)] == [kept]


def test_matching_takes_no_more_than_it_should_and_says_what_remains(cli, memory):
    memory.note_add("user", "harmless", kind="decision", role="user")
    memory.fact_set("user/style", "harmless")
    for word in ("user", "decision", "open"):
        assert cli("forget", "--matching", word, "--yes", "--json")["forgotten"] == 0
    assert "empty" in cli("forget", "--matching", " ", "--yes", code=1).err

    memory.note_add("a", "cafe\u0301 one\r\ntwo")
    memory.note_add("b", "CAFÉ ONE\nTWO")
    done = cli("forget", "--matching", "café one\ntwo", "--space", "a", "--yes", "--json")
    assert (done["forgotten"], done["remains"]) == (1, ["1 record outside a"])
    memory.note_add(f"repo/{SECRET}", "harmless")
    assert f"remain in the name or repository address of the space repo/{SECRET}" in (
        cli("forget", "--matching", SECRET).out
    )


def test_it_shows_what_will_go_and_asks(cli, memory):
    note = memory.note_add("user", "an \x1b[2J escape")
    refused = cli("forget", "note", note, code=1)
    assert "an \\x1b[2J escape" in refused.out
    assert "--yes" in refused.err
    cli("forget", "note", note, stdin=b"n\n", terminal=True, code=1)
    cli("forget", "note", note, "--dry-run", "--yes")
    assert memory.note_get(note)
    cli("forget", "note", note, stdin=b"y\n", terminal=True)
    assert memory.note_get(note) is None


def test_what_is_not_there_or_not_clear_erases_nothing(cli, memory):
    memory.note_add("repo/other", "text", session="chat-1")
    for target in (("note", "0" * 20), ("fact", "tests"), ("--key", "tests"), ("space", "repo")):
        cli("forget", *target, "--yes", code=4)
    assert "repo/other" in cli("forget", "chat", "chat-1", "--yes", code=4).err
    typo = memory.folder.with_name("typo")
    assert "no store" in cli("forget", "--matching", "text", "--dir", typo, "--yes", code=4).err
    assert not typo.exists()
    for unclear in ((), ("space",), ("--space", "repo/other"), ("space", "repo/other", "--matching", "x")):
        cli("forget", *unclear, "--yes", code=2)
    assert len(memory.latest("repo/other")) == 1


@pytest.mark.parametrize(
    "step", ["Store.begin_compaction", "Store.finish_compaction", "Store._discard_unlisted"]
)
def test_a_crash_midway_finishes_at_the_next_start(start_server, step):
    server = start_server()
    with Client(server.folder, start=False) as memory:
        note = memory.note_add("user", f"{SECRET}{PADDING}")
        wait_until(lambda: indexed(memory))
        server.prelude = (
            f"import os\nfrom atticd.engine.store import Store\n{step} = lambda *_, **__: os._exit(9)"
        )
        server.restart()
        (server.folder / home.HOOK_LOG).write_text(SECRET)
        memory.forget_note(note)
        assert server.process.wait(60) == 9
    assert files_holding(server.folder, SECRET)
    server.prelude = ""
    server.start()

    def erased():
        try:
            return not files_holding(server.folder, SECRET)
        except (OSError, ValueError):  # files come and go meanwhile
            return False

    wait_until(erased)


def test_the_original_that_repair_kept_goes_only_if_it_has_a_copy(cli, memory, server):
    old = memory.note_add("user", f"{SECRET}{PADDING}")
    memory.compact()
    server.stop()
    (server.folder / "manifest").write_bytes(b"damaged")
    original = server.folder.with_name(os.path.basename(cli("repair", "--json")["original"]))
    held = [{"id": old, "text": SECRET}, {"id": "1" * 20, "text": "held back"}]
    (original / "held-back.jsonl").write_text("".join(json.dumps(record) + "\n" for record in held))
    server.start()

    assert cli("forget", "note", memory.note_add("user", "new"), "--yes", "--json")["originals"] == []
    assert cli("forget", "--matching", "nowhere", "--yes", "--json")["originals"] == []
    for target in (("--matching", SECRET), ("space", "user"), ("note", old)):
        assert original.name in cli("forget", *target, "--dry-run").out
    assert len(files_holding(original, SECRET)) == 2
    cli("forget", "note", old, "--yes")
    assert files_holding(server.folder.parent, SECRET) == []
    assert json.loads((original / "held-back.jsonl").read_text()) == held[1]


def test_a_scan_goes_in_turns(start_server):
    server = start_server(prelude="from atticd.engine import limits\nlimits.SCAN_TURN_SECONDS = -1")
    with Client(server.folder, start=False) as memory:
        ids = memory.note_add_many([{"space": "user", "text": f"{SECRET} {n}"} for n in range(5)])
        turns = []
        assert [one["name"] for one in memory.matching(SECRET, lambda *at: turns.append(at))] == ids
        assert len(turns) > 5


def test_matching_takes_the_redis_keys_that_hold_the_text(cli, server):
    first, other = server.redis(), server.redis(db=3)
    first.config_set("slowlog-log-slower-than", 0)
    first.mset({f"harmless:{n}": "text" for n in range(300)} | {b"\xff": SECRET, SECRET: "", "old": SECRET})
    first.set("old", "overwritten")
    other.set("long", "x" * 3_000_000)
    other.append("long", SECRET.upper())
    assert SECRET in str(first.slowlog_get(100)).lower()
    assert "3 Redis keys" in cli("forget", "--matching", SECRET, "--yes").out
    assert (first.dbsize(), other.dbsize()) == (301, 0)
    assert SECRET not in str(first.slowlog_get(100)).lower()
    assert files_holding(server.folder, SECRET) == []


def test_a_chat_goes_with_what_it_saved_for_the_user_and_its_unfiled_turns(cli, memory):
    for space in ("repo/shop", "user", "unfiled", "repo/other"):
        memory.note_add(space, "text", session="chat")
    assert cli("forget", "chat", "chat", "--yes", "--json")["forgotten"] == 3
    assert [space["name"] for space in memory.spaces() if space["notes"]] == ["repo/other"]


def test_matching_finds_a_whole_key(cli, memory):
    memory.fact_set("repo/shop/wifi", "harmless")
    memory.fact_set("repo/shop/tests", "harmless")
    for text, found in (("repo/shop/wifi", {"fact": 1}), ("SHOP/wi", {"fact": 1}), ("repo/shop/", {})):
        assert cli("forget", "--matching", text, "--dry-run", "--json")["found"] == found


def test_a_rule_with_more_revisions_than_a_reply_holds(cli, memory):
    memory.pipeline([("FACT", "SET", "user/busy", "text")] * (limits.RECORDS_PER_REPLY_MAX + 1))
    assert "10,000 or more revisions" in cli("forget", "fact", "user/busy", "--yes").out
    assert memory.fact_history("user/busy") == []


NO_ROOM_TO_COMPACT = """
import os
from atticd.engine.base.errors import DiskFull
from atticd.engine.store import Store
begin = Store.begin_compaction
def begin_if_room(store, **options):
    if os.path.exists(store.disk.path("full")):
        raise DiskFull
    return begin(store, **options)
Store.begin_compaction = begin_if_room
"""


def test_an_erasure_that_finds_no_room_is_called_pending(cli, memory, server):
    server.prelude = NO_ROOM_TO_COMPACT
    server.restart()
    note = memory.note_add("user", SECRET)
    (server.folder / "full").touch()
    said = cli("forget", "note", note, "--yes", code=1)
    assert "the disk is full, so the erasure is pending" in said.err
    assert "nothing was written" not in said.err and "Erased" not in said.out
    assert memory.note_get(note) is None
    assert "still to erase" in cli("status").out
    (server.folder / "full").unlink()
    cli("compact")
    assert files_holding(server.folder, SECRET) == []
