"""Search through a real server, and the processes behind it."""

import asyncio
import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from atticd import Client
from atticd.agent import saving
from atticd.agent.place import locate
from atticd.engine.base.errors import Refused
from atticd.engine.base.search_settings import missing_runtime
from atticd.engine.disk import Disk
from atticd.engine.search.indexing import hints
from atticd.engine.store import Store
from atticd.server.children.search.indexing import Indexing
from atticd.setup import doctor
from support.searching import SPACE, prelude, real_model_folder
from support.server import atticd, wait_until

CLERK, ASKED = "Users log in through Clerk", "Decisions about authentication"


@pytest.fixture
def serve(start_server, monkeypatch):
    clients = []

    def serve(model="off", **limits):
        monkeypatch.setenv("ATTICD_MODEL", model)
        server = start_server(prelude=prelude(**limits))
        clients.append(Client(server.folder, start=False))
        return server, clients[-1]

    yield serve
    for client in clients:
        client.close()


def caught_up(memory):
    wait_until(lambda: (info := memory.info())["index_pending"] == info["embed_pending"] == "0", 120)


def child(memory, role):
    return psutil.Process(int(memory.info()[f"{role}_process_id"]))


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_search_sees_every_acknowledged_write(serve):
    server, memory = serve()

    def write_and_find(writer):
        with Client(server.folder, start=False) as client:
            for number in range(40):
                word = f"w{writer}x{number}y"
                note = client.note_add(SPACE, word)
                assert [hit["id"] for hit in client.search(word)] == [note]
                if number == 20 and not writer:
                    client.compact()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write_and_find, range(3)))
    pipeline = server.redis().pipeline(transaction=False)
    pipeline.execute_command("NOTE", "ADD", SPACE, "walrus").execute_command(
        "SEARCH", "walrus", "AUTHOR", "me"
    )
    note, (hit,) = pipeline.execute()
    assert json.loads(hit)["id"] == note.decode()
    caught_up(memory)
    for options, cause in (
        (("MODE", "fuzzy"), "MODE"),
        (("OFFSET", 10**9), "OFFSET"),
        (("MODE", "meaning"), "off"),
    ):
        with pytest.raises(Refused, match=cause):
            memory.execute("SEARCH", "walrus", *options)


def test_the_search_processes_come_back_if_killed_and_end_with_the_server(serve):
    server, memory = serve()
    memory.note_add(SPACE, "walrus")
    assert memory.search("walrus")
    caught_up(memory)
    for role in ("searcher", "indexer"):
        child(memory, role).kill()
    memory.note_add(SPACE, "walrus again")
    assert len(memory.search("walrus")) == 2
    caught_up(memory)
    children = [child(memory, role) for role in ("searcher", "indexer")]
    server.kill()
    wait_until(lambda: all(map(ended, children)))


def test_a_frozen_search_holds_up_no_save_and_no_block(serve, shop):
    _, memory = serve(SIDE_SEARCH_SECONDS_MAX=0.05)
    memory.fact_set(f"{SPACE}/tests", "Run make test")
    memory.search("test")
    searcher = child(memory, "searcher")
    searcher.send_signal(signal.SIGSTOP)
    assert saving.save_note(memory, locate(memory, shop), "walrus").note["text"] == "walrus"
    assert "Run make test" in memory.context(SPACE, about="walrus")["text"]
    searcher.send_signal(signal.SIGCONT)
    assert [hit["text"] for hit in memory.search("walrus")] == ["walrus"]


def test_meaning_from_saving_to_forgetting(serve, shop):
    server, memory = serve(real_model_folder())
    clerk = memory.note_add(SPACE, CLERK, kind="decision", importance=1, at=1)
    for number in range(30):
        memory.note_add(SPACE, f"Warehouse {number} ships parcels by lorry", kind="decision", importance=5)
    caught_up(memory)
    assert memory.info()["model"] == "ready"
    assert [hit["id"] for hit in memory.search(ASKED)] == [clerk]
    assert CLERK not in memory.context(SPACE, budget=1000)["text"]
    assert memory.context(SPACE, budget=1000, about="authentication")["shown"][0]["id"] == clerk
    saved = saving.save_note(memory, locate(memory, shop), "Authentication moved from Clerk to Auth0")
    assert [note["id"] for note in saved.similar] == [clerk]
    caught_up(memory)
    memory.forget_note(clerk)
    memory.compact()
    assert sum(len(np.load(path)) for path in server.folder.glob("index/vectors-*/*.codes.npy")) == 31
    assert clerk not in [hit["id"] for hit in memory.search(ASKED)]


@pytest.mark.parametrize("turns_apart", range(4))
async def test_an_erasure_halts_an_indexer_that_a_write_has_just_woken(tmp_path, turns_apart):
    with closing(Store(Disk(tmp_path))) as store:
        indexing = Indexing(store, lambda: 0)
        indexing._process = SimpleNamespace(pid=1, stop=lambda: asyncio.sleep(0))  # an idle indexer
        indexing.start()
        await asyncio.sleep(0.01)
        indexing.memory_committed(1)
        for _ in range(turns_apart):
            await asyncio.sleep(0)
        async with asyncio.timeout(0.5):
            await indexing._halt()
        assert indexing._task.cancelled()


def test_an_idle_server_gives_back_the_model_and_then_sleeps(serve):
    waits = {"MODEL_IDLE_SECONDS": 1, "SEARCHER_IDLE_SECONDS": 2, "INDEXER_IDLE_SECONDS": 0.1}
    server, memory = serve(real_model_folder(), **waits)
    memory.note_add(SPACE, CLERK)
    caught_up(memory)

    def rests():
        assert memory.search(ASKED)
        with suppress(psutil.NoSuchProcess):  # on a busy machine the moment can be missed
            searcher = child(memory, "searcher")
            loaded = searcher.memory_info().rss
            time.sleep(1.3)
            return 0 < searcher.memory_info().rss < loaded - 20 * 2**20

    wait_until(rests, 90)
    assert memory.search(ASKED)
    process = psutil.Process(server.process.pid)
    wait_until(lambda: not process.children())

    def sleeps():
        before = process.num_ctx_switches()
        time.sleep(1.2)
        return process.num_ctx_switches() == before

    wait_until(sleeps)
    assert memory.search(ASKED)


def test_embedding_gives_way_to_a_busy_server_but_never_stops(serve):
    _, memory = serve(real_model_folder(), BUSY_COMMANDS_PER_SECOND=-1, BUSY_EMBED_PAUSE_SECONDS=3)
    memory.note_add(SPACE, CLERK)
    started = time.monotonic()
    wait_until(lambda: memory.info()["index_pending"] == "0", 90)
    caught_up(memory)
    assert time.monotonic() - started > 3


def test_the_model_stays_loaded_while_a_chat_is_active(serve):
    waits = {"MODEL_IDLE_SECONDS": 0.1, "SEARCHER_IDLE_SECONDS": 0.2, "CHAT_ACTIVE_SECONDS": 3}
    _, memory = serve(real_model_folder(), **waits)
    memory.note_add(SPACE, "Uploading a photo over 10 MB returns 413 from nginx")
    caught_up(memory)

    def is_recalled(chat):
        prompt = "large pictures fail to upload"  # its words alone are too few
        return b"413" in memory.execute("RECALL", "MOMENT", chat, "/", "SPACE", SPACE, "PROMPT", prompt)

    wait_until(lambda: is_recalled("first"), 90)
    searcher = child(memory, "searcher")
    time.sleep(1)
    assert is_recalled("second")
    wait_until(lambda: ended(searcher))


@pytest.fixture
def empty_hub_cache(tmp_path, monkeypatch):
    if reason := missing_runtime():  # then no download is tried
        pytest.skip(reason)
    for name in [name for name in os.environ if name.startswith("HF_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))


def test_nothing_waits_for_a_download_that_hangs(serve, shop, empty_hub_cache, monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "600")
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        _, memory = serve(model="")
        older = memory.note_add(SPACE, "The API listens on 8443")
        with hub.accept()[0]:
            saved = saving.save_note(memory, locate(memory, shop), "The API listens on 9443")
            assert [note["id"] for note in saved.similar] == [older]
            assert [hit["id"] for hit in memory.search("which port is the API on")] == [
                saved.note["id"],
                older,
            ]
            assert "9443" in memory.context(SPACE, about="API")["text"]
            wait_until(lambda: memory.info()["index_pending"] == "0")
            assert memory.info()["model"] == "downloading"


def test_offline_words_work_and_status_and_doctor_say_why(serve, empty_hub_cache, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    server, memory = serve(model="")
    memory.note_add(SPACE, CLERK)
    wait_until(lambda: memory.info()["model"] == "unavailable")
    assert memory.search("clerk")
    assert "unavailable: could not download" in atticd("status", "--dir", server.folder).stdout
    assert "words only: could not download" in str(list(doctor.check_server(server.folder)))
    with pytest.raises(Refused, match="not been downloaded"):
        memory.search("clerk", mode="meaning")


def test_uses_are_counted_and_survive_a_restart(serve):
    server, memory = serve()
    used, other = memory.note_add(SPACE, "walrus red", at=1), memory.note_add(SPACE, "walrus blue", at=1)
    assert memory.search("walrus", touch=False)[0]["id"] == other
    memory.note_get(used)
    memory.note_get(other, touch=False)
    server.restart()
    hits = memory.search("walrus", explain=True)
    assert [(hit["id"], hit["explain"]["use"] > 0) for hit in hits] == [(used, True), (other, False)]


@pytest.mark.parametrize("searched", [False, True])
def test_the_counts_of_uses_let_go_of_forgotten_notes(server, memory, searched):
    kept, gone = (memory.execute("NOTE", "ADD", "user", text).decode() for text in ("walrus", "penguin"))
    for note in (kept, gone):
        memory.note_get(note)
    memory.forget_note(gone)
    if searched:  # then the search process saves them, and else the server does
        memory.search("seal")
    memory.execute("TIDY", "PLAN", "user")
    assert list(hints.load_uses(server.folder / "index")) == [kept]
