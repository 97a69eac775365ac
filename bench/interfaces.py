"""How long each feature takes through each interface, in a small project and in a large one.

The stores are made on the first run and kept; `--build` stops there. Run it on an installed package, whose modules
are byte-compiled.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from atticd.client import Memory
from atticd.hooks.capture import wait_for_captures
from bench.interfaces_rig import SPACE, Adapter, Rig, kept, rigged

SIZES = {"small": (200, 10, 0), "large": (50_000, 200, 2_000)}  # notes, rules, packages
INTERFACES = ("RESP", "Python", "Embedded", "CLI", "MCP", "Hook", "Studio")
CELL_SECONDS, CALLS_MIN, CALLS_MAX, SLOW_SECONDS = 0.2, 3, 30, 0.5

Call = Callable[[Any], object]


class Feature(NamedTuple):
    name: str
    make_input: Callable[[], object]  # called before each call, and not timed
    calls: dict[str, Call]  # by interface


def in_python(rig: Rig, call: Callable[[Memory, Any], object]) -> dict[str, Call]:
    return {"Python": partial(call, rig.python), "Embedded": partial(call, rig.embedded)}


def starts(rig: Rig) -> Iterator[Feature]:
    def python(code: str) -> Call:
        return lambda key: subprocess.check_output([sys.executable, "-P", "-c", code, key])

    read = "import atticd, sys; print(atticd.{}().fact_get(sys.argv[1])['text'])"
    yield Feature("A Python that does nothing", rig.key, {"Python": python("print(1)")})
    yield Feature(
        "A new process, to its first answer",
        rig.key,
        {
            "Python": python(read.format("Client")),
            "Embedded": python(read.format("open")),
            "MCP": lambda _: rig.stack.enter_context(closing(Adapter(rig.project))).tools,
        },
    )


def reads(rig: Rig) -> Iterator[Feature]:
    resp = rig.resp.execute_command
    yield Feature(
        "Get a rule",
        rig.key,
        {
            "RESP": lambda key: resp("FACT", "GET", key, "FULL"),
            **in_python(rig, lambda memory, key: memory.fact_get(key)),
            "CLI": lambda key: rig.cli("fact", "get", "--key", key),
            "MCP": lambda key: rig.mcp("fact_get", key=key),
            "Studio": lambda key: rig.studio("rule", key=key),
        },
    )
    yield Feature(
        "List the rules",
        lambda: f"{SPACE}/",
        {
            "RESP": lambda prefix: resp("FACT", "LIST", prefix, "COUNT", 1000),
            **in_python(rig, lambda memory, prefix: memory.fact_list(prefix)),
            "CLI": lambda _: rig.cli("fact", "list"),
            "MCP": lambda _: rig.mcp("fact_list"),
            "Studio": lambda _: rig.studio("rules"),
        },
    )
    yield Feature(
        "Get a note",
        rig.id,
        {
            "RESP": lambda id: resp("NOTE", "GET", id),
            **in_python(rig, lambda memory, id: memory.note_get(id)),
            "CLI": lambda id: rig.cli("note", "get", id),
            "MCP": lambda id: rig.mcp("memory_get", id=id),
            "Studio": lambda id: rig.studio("note", id=id),
        },
    )
    yield Feature(
        "A page of the latest notes",
        rig.id,
        {
            "RESP": lambda id: resp("LATEST", SPACE, "BEFORE", id),
            **in_python(rig, lambda memory, id: memory.latest(SPACE, before=id)),
            "CLI": lambda id: rig.cli("latest", "--before", id),
            "MCP": lambda id: rig.mcp("memory_recent", before=id),
            "Studio": lambda id: rig.studio("timeline", before=id),
        },
    )
    search = {
        "RESP": lambda query: resp("SEARCH", query, "IN", SPACE),
        **in_python(rig, lambda memory, query: memory.search(query, spaces=[SPACE])),
        "CLI": lambda query: rig.cli("search", query),
        "MCP": lambda query: rig.mcp("memory_search", query=query),
        "Studio": lambda query: rig.studio("results", q=query),
    }
    yield Feature("Search for 6 words", partial(rig.query, 6), search)
    yield Feature("Search for 300 words", partial(rig.query, 300), search)
    yield Feature(
        "List 20 proposals",
        lambda: None,
        {
            "RESP": lambda _: [resp("REVIEW", "GET", id) for id in resp("REVIEW", "LIST")],
            **in_python(rig, lambda memory, _: memory.review_list()),
            "CLI": lambda _: rig.cli("review"),
        },
    )
    yield Feature(
        "Plan a tidying",
        lambda: None,
        {
            "RESP": lambda _: resp("TIDY", "PLAN", SPACE),
            **in_python(rig, lambda memory, _: memory.tidy_plan(SPACE)),
            "CLI": lambda _: rig.cli("tidy"),
            "MCP": lambda _: rig.mcp("memory_tidy"),
        },
    )


def chats(rig: Rig) -> Iterator[Feature]:
    resp = rig.resp.execute_command
    yield Feature(
        "The chat-start block",
        lambda: os.urandom(8).hex(),
        {
            "RESP": lambda chat: resp("CONTEXT", SPACE, "SESSION", chat),
            **in_python(rig, lambda memory, chat: memory.context(SPACE, session=chat)),
            "CLI": lambda chat: rig.cli("context", "--session", chat),
            "MCP": lambda _: rig.mcp("session_start"),
            "Hook": lambda _: rig.new_chat().start(SPACE),
            "Studio": lambda _: rig.studio("start"),
        },
    )
    recall = {
        "RESP": lambda text: resp("RECALL", "MOMENT", "chat", "/", "SPACE", SPACE, "PROMPT", text),
        "Hook": lambda text: rig.chat.send("UserPromptSubmit", prompt=text),
    }
    yield Feature("Recall for a sentence", partial(rig.text, 1), recall)
    yield Feature("Recall for 300 sentences", partial(rig.text, 300), recall)
    yield Feature(
        "What chats were told",
        lambda: None,
        {
            "RESP": lambda _: resp("RECALL", "LOG"),
            **in_python(rig, lambda memory, _: memory.recalled()),
            "CLI": lambda _: rig.cli("recalled"),
        },
    )


def whole_store(rig: Rig) -> Iterator[Feature]:
    def changes(_: None) -> int:
        cursor = 0
        while (reached := rig.resp.execute_command("CHANGES", cursor, "COUNT", 1000)[0]) != cursor:
            cursor = reached
        return cursor

    yield Feature(
        "Export every record",
        lambda: None,
        {
            "RESP": changes,
            **in_python(rig, lambda memory, _: sum(len(page) for _, page in memory.change_pages())),
            "CLI": lambda _: rig.cli("export"),
        },
    )
    yield Feature(
        "Find a text to forget",
        partial(rig.query, 4),
        {
            **in_python(rig, lambda memory, text: memory.matching(text)),
            "CLI": lambda text: rig.cli("forget", "--dry-run", "--matching", text),
        },
    )
    resp = rig.resp.execute_command
    yield Feature(
        "Forget a note, until erased",
        rig.id_to_forget,
        {
            "RESP": lambda id: resp("FORGET", "NOTE", id) and resp("COMPACT"),
            **in_python(rig, lambda memory, id: memory.forget_note(id) and not memory.compact()),
            "CLI": lambda id: rig.cli("forget", "note", id, "--yes"),
        },
    )


def writes(rig: Rig) -> Iterator[Feature]:
    """These come last, since the indexer then works beside whatever follows."""
    resp = rig.resp.execute_command

    def capture(transcript: Path) -> bool:
        before = rig.python.info()["notes"]
        rig.new_chat().send("Stop", transcript_path=str(transcript))
        wait_for_captures(rig.store)
        return rig.python.info()["notes"] != before

    yield Feature(
        "Set a rule",
        lambda: (rig.key(), rig.text(1)),
        {
            "RESP": lambda rule: resp("FACT", "SET", *rule),
            **in_python(rig, lambda memory, rule: memory.fact_set(*rule)),
            "CLI": lambda rule: rig.cli("fact", "set", "--key", rule[0], "--content", rule[1]),
            "MCP": lambda rule: rig.mcp("fact_set", key=f"new-{os.urandom(4).hex()}", text=rule[1]),
        },
    )
    add = {
        "RESP": lambda text: resp("NOTE", "ADD", SPACE, text),
        **in_python(rig, lambda memory, text: memory.note_add(SPACE, text)),
        "CLI": lambda text: rig.cli("note", "add", "-", given=text),
        "MCP": lambda text: rig.mcp("memory_save", text=text),
    }
    yield Feature("Add a note of 2 sentences", partial(rig.text, 2), add)
    yield Feature("Add a note of 300 sentences", partial(rig.text, 300), add)
    importing = {"CLI": lambda transcript: rig.cli("import", transcript), "Hook": capture}
    yield Feature("Import a chat of 10 turns", partial(rig.transcript, 10), importing)
    yield Feature("Import a chat of 1,000 turns", partial(rig.transcript, 1000), importing)


def milliseconds(feature: Feature, interface: str) -> float:
    """The median of a few calls. The first may load what the others find ready, so it counts only if it is slow."""
    seconds: list[float] = []
    while len(seconds) <= CALLS_MIN or (sum(seconds[1:]) < CELL_SECONDS and len(seconds) <= CALLS_MAX):
        given, started = feature.make_input(), time.perf_counter()
        if not feature.calls[interface](given):
            sys.exit(f"{feature.name} gave nothing through {interface}")
        seconds.append(time.perf_counter() - started)
        if seconds[-1] > SLOW_SECONDS and (len(seconds) > 1 or seconds[0] > 2 * SLOW_SECONDS):
            return seconds[-1] * 1000
    return statistics.median(seconds[1:]) * 1000


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 0.95 else f"{value:.1g}"


def main(folders: dict[str, Path], only: str, scratch: Path) -> None:
    table: dict[str, dict[str, list[str]]] = {}
    for size, folder in folders.items():
        with rigged(folder, scratch / size) as rig:
            for features in (starts, reads, chats, whole_store, writes):
                for feature in (each for each in features(rig) if only.lower() in each.name.lower()):
                    row = table.setdefault(feature.name, {name: [] for name in INTERFACES})
                    for interface in feature.calls:
                        row[interface].append(rounded(milliseconds(feature, interface)))
                    print(size, feature.name, *(each[-1] for each in row.values() if each), file=sys.stderr)
    print(f"| Median ms, {' / '.join(folders)} | {' | '.join(INTERFACES)} |")
    print("|---|" + "--:|" * len(INTERFACES))
    for name, row in table.items():
        print(f"| {name} |", *(f"{' / '.join(cell)} |".lstrip() for cell in row.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", action="store_true", help="only make the stores")
    parser.add_argument("--size", choices=SIZES, help="only this store")
    parser.add_argument(
        "--only", default="", metavar="WORD", help="only the features with this in their name"
    )
    given = parser.parse_args()
    os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
    os.environ.pop("CLAUDE_CONFIG_DIR", None)
    stores = {name: kept(*size) for name, size in SIZES.items() if given.size in (None, name)}
    if not given.build:
        with tempfile.TemporaryDirectory() as temporary:
            main(stores, given.only, Path(temporary))
