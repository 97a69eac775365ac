"""A project with its store, and each way of reaching it, for `bench/interfaces.py`."""

import json
import os
import random
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import redis

import atticd
from atticd.engine.base import home
from atticd.engine.base.names import now_ms
from atticd.engine.memory.records import Note
from atticd.engine.search.vectors.model import Embedding
from bench import corpus, embeddings, hook, search_rig, transcripts
from bench.search_hybrid import add_vectors
from bench.studio_picture import studio_of

NAME, SPACE = "shop", "repo/shop"
SENTENCES, CHAT_NOTES, PROPOSALS = 4_000, 50, 20


def joined(first: Embedding, second: Embedding) -> Embedding:
    """Stands in for the embedding of both sentences, since making that for every note would take minutes."""
    vector = first.vector + second.vector
    ids, places = np.unique(first.token_ids + second.token_ids, return_index=True)
    signs = np.concatenate([first.token_signs, second.token_signs])[places]
    return Embedding(vector / np.linalg.norm(vector), ids.tolist(), signs)


def kept(notes: int, rules: int, packages: int) -> Path:
    """A folder with a repository and its store, made on the first run and kept for later ones."""
    folder = embeddings.cache_folder() / f"interfaces-{notes}"
    if (folder / "sentences.json").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    root = hook.make_repository(folder / NAME, packages)
    files = sorted(str(path.relative_to(root)) for path in root.rglob("*.ts"))
    chance, sentences = random.Random(notes), list(corpus.sentences(SENTENCES))
    pairs = [chance.sample(range(len(sentences)), 2) for _ in range(notes)]
    texts = [f"{sentences[first]} {sentences[second]}" for first, second in pairs]

    def note(number: int) -> Note:
        kind, chat = chance.choice(hook.KINDS), f"chat-{number // CHAT_NOTES}"
        made = Note("", "", 1, "", now_ms(), texts[number], kind, chat)
        made.files = [chance.choice(files)] if chance.random() < 0.1 else made.files
        return made

    search_rig.write(folder / "store", ((SPACE, note(number)) for number in range(notes)))
    embedded = embeddings.real_model().embed(sentences)
    both = (joined(embedded[first], embedded[second]) for first, second in pairs)
    add_vectors(folder / "store", dict(zip(texts, both, strict=True)))
    with search_rig.served(folder / "store", True) as client:
        for number in range(rules):
            client.fact_set(f"{SPACE}/{number}", sentences[number])
        for number in range(PROPOSALS):
            client.review_propose(f"{SPACE}/proposed-{number}", sentences[-number], by="CLAUDE.md")
        search_rig.wait_for_index(client)
    (folder / "sentences.json").write_text(json.dumps(sentences))
    return folder


class Adapter:
    """`atticd mcp`, spoken to as an app does."""

    def __init__(self, project: Path) -> None:
        self._process = subprocess.Popen(
            [hook.ATTICD, "mcp"], cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        app = {"name": "bench", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=app)
        self._send(method="notifications/initialized")
        self.tools = self._ask("tools/list")["tools"]

    def __call__(self, tool: str, **arguments: object) -> dict[str, Any]:
        result = self._ask("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise SystemExit(f"{tool} failed: {result['content']}")
        return result["structuredContent"]

    def close(self) -> None:
        self._process.communicate()

    def _ask(self, method: str, **params: object) -> dict[str, Any]:
        self._send(id=os.urandom(4).hex(), method=method, params=params)
        return json.loads(self._process.stdout.readline())["result"]

    def _send(self, **message: object) -> None:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()


class Rig:
    """Every interface to one running store, and inputs that differ from call to call."""

    def __init__(self, folder: Path, scratch: Path, stack: ExitStack) -> None:
        self.project, self.scratch, self.store = folder / NAME, scratch, scratch / "store"
        self.chance, self.stack = random.Random(0), stack
        self.sentences = json.loads((folder / "sentences.json").read_text())
        shutil.copytree(folder / "store", self.store)
        (scratch / "home").mkdir()
        os.environ.update(HOME=str(scratch / "home"), ATTICD_HOME=str(self.store))
        self.python = stack.enter_context(search_rig.served(self.store, True))
        self.cli("setup", "--yes", "--capture", "--app", "claude-code")
        self.resp = redis.Redis(unix_socket_path=str(self.store / home.SOCKET), socket_timeout=None)
        self.embedded = stack.enter_context(atticd.open(self.store))
        self.mcp = stack.enter_context(closing(Adapter(self.project)))
        self._link = stack.enter_context(studio_of(self.store))
        self._keys = [rule["key"] for rule in self.python.fact_list(f"{SPACE}/")]
        self._ids = [note["id"] for note in self.python.latest(SPACE, count=1000)]
        self.chat = self.new_chat()
        self.chat.start(SPACE)
        search_rig.wait_for_index(self.python)

    def cli(self, *words: object, given: str = "") -> bytes:
        command = [hook.ATTICD, *map(str, words)]
        done = subprocess.run(command, cwd=self.project, input=given.encode(), capture_output=True)
        if done.returncode:
            raise SystemExit(f"atticd {words[0]} failed: {done.stderr.decode()}")
        return done.stdout

    def studio(self, page: str, **query: str) -> bytes:
        with urlopen(f"{self._link}{page}?{urlencode({'space': SPACE, **query})}") as response:
            return response.read()

    def new_chat(self) -> hook.Chat:
        return hook.Chat(self.project)

    def key(self) -> str:
        return self.chance.choice(self._keys)

    def id(self) -> str:
        """A note that has older ones."""
        return self.chance.choice(self._ids[:-CHAT_NOTES])

    def id_to_forget(self) -> str:
        return self._ids.pop(self.chance.randrange(len(self._ids)))

    def text(self, sentences: int) -> str:
        return " ".join(self.chance.choices(self.sentences, k=sentences))

    def query(self, words: int) -> str:
        """The start of a stored note, so that there is something to find, and then other text."""
        stored = self.python.note_get(self.id(), touch=False)["text"]
        return " ".join(f"{stored} {self.text(words // 5)}".split()[:words])

    def transcript(self, turns: int) -> Path:
        path = self.scratch / f"{os.urandom(8).hex()}.jsonl"
        said = cycle(self.chance.sample(self.sentences, len(self.sentences)))
        lines = transcripts.chat_lines(turns, self.project, said, cycle([self.text(60)]))
        path.write_text("".join(f"{line}\n" for line in lines))
        return path


@contextmanager
def rigged(folder: Path, scratch: Path) -> Iterator[Rig]:
    """Works on a copy of the kept store, in a scratch home folder."""
    scratch.mkdir()
    with ExitStack() as stack:
        yield Rig(folder, scratch, stack)
