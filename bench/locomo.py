"""Recall@10 on LoCoMo (Maharana et al., ACL 2024; CC BY-NC 4.0), which `ATTICD_DATA` must hold.

Each conversation is a space and each turn a note. The ranking was tuned on the first five conversations.
"""

import json
import os
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from atticd.client import Client
from bench import search_rig

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}  # 5 has no answer
TUNING = 5

Question = tuple[str, str, set[str]]  # its text, its category, and the ids of the notes that answer it


def load(client: Client, space: str, sample: dict[str, Any]) -> Iterator[Question]:
    chats = {
        name: turns for name, turns in sample["conversation"].items() if re.fullmatch(r"session_\d+", name)
    }
    turns = [(name, turn) for name, chat in chats.items() for turn in chat]
    added = search_rig.add(
        client,
        (
            {"space": space, "text": f"{turn['speaker']}: {turn['text']}", "kind": "turn", "session": name}
            for name, turn in turns
        ),
    )
    ids = {turn["dia_id"]: note_id for (_, turn), note_id in zip(turns, added, strict=True)}
    for question in sample["qa"]:
        evidence = {
            ids[name] for name in re.findall(r"D\d+:\d+", " ".join(question["evidence"])) if name in ids
        }
        if evidence and question["category"] in CATEGORIES:
            yield question["question"], CATEGORIES[question["category"]], evidence


def main() -> None:
    path = Path(
        os.environ.get("ATTICD_DATA") or Path(__file__).parents[2] / "shared" / "data", "locomo10.json"
    )
    if not path.exists():
        raise SystemExit("locomo10.json is not in the folder that ATTICD_DATA names")
    with search_rig.served(model=True) as (client, _):
        samples = json.loads(path.read_text("utf-8-sig"))
        questions = [list(load(client, f"chat-{number}", sample)) for number, sample in enumerate(samples)]
        print(f"{sum(map(len, questions)):,} questions; {search_rig.wait_for_index(client)}")
        print(f"{'':18}" + "".join(f"{name:>13}" for name in ("all", *CATEGORIES.values())))
        for mode in ("words", "meaning", None):
            recalls = defaultdict(list)
            for number, asked in enumerate(questions):
                for text, category, evidence in asked:
                    found = {hit["id"] for hit in client.search(text, spaces=[f"chat-{number}"], mode=mode)}
                    for half in ("tuning" if number < TUNING else "held out", "both"):
                        for group in ("all", category):
                            recalls[half, group].append(len(found & evidence) / len(evidence))
            for half in ("tuning", "held out", "both"):
                means = [statistics.mean(recalls[half, group]) for group in ("all", *CATEGORIES.values())]
                print(f"{mode or 'default':9}{half:9}" + "".join(f"{mean:13.3f}" for mean in means))


if __name__ == "__main__":
    main()
