"""Recall@10 on LoCoMo (Maharana et al., ACL 2024; CC BY-NC 4.0), which `ATTICD_DATA` must hold.

Each conversation is a space and each turn a note. The ranking was tuned on the first five conversations.
"""

import json
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bench import corpus, embeddings, search_rig

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}  # 5 has no answer
TUNING = 5
TARGET = 0.72
STRAYS = 200


class Question(NamedTuple):
    text: str
    space: str
    category: str
    held_out: bool
    evidence: set[str]  # the ids of the notes that answer it


@contextmanager
def loaded() -> Iterator[tuple[Path, list[Question]]]:
    """An indexed scratch store of the conversations, and the questions."""
    samples = json.loads(corpus.outside_data("locomo10.json").read_text("utf-8-sig"))
    turns = {
        (f"chat-{number}", turn["dia_id"]): search_rig.note(
            f"{turn['speaker']}: {turn['text']}", "turn", name
        )
        for number, sample in enumerate(samples)
        for name, chat in sample["conversation"].items()
        if re.fullmatch(r"session_\d+", name)
        for turn in chat
    }
    embeddings.real_model()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "store")
        search_rig.write(folder, ((space, note) for (space, _), note in turns.items()))
        print(search_rig.index(folder, meaning=True))
        questions = []
        for number, sample in enumerate(samples):
            for asked in sample["qa"]:
                space, names = f"chat-{number}", re.findall(r"D\d+:\d+", " ".join(asked["evidence"]))
                evidence = {turns[space, name].id for name in names if (space, name) in turns}
                if evidence and (category := CATEGORIES.get(asked["category"])):
                    questions.append(Question(asked["question"], space, category, number >= TUNING, evidence))
        print(f"{len(questions):,} questions")
        yield folder, questions


def report(name: str, questions: Sequence[Question], find: Callable[[Question], Sequence[str]]) -> float:
    """Prints a row for each half and for both, and returns the recall over all."""
    recalls = [(one, len(one.evidence.intersection(find(one)[:10])) / len(one.evidence)) for one in questions]
    for half, taken in (("tuning", {False}), ("held out", {True}), ("both", {False, True})):
        if taken <= {one.held_out for one in questions}:
            means = [
                statistics.mean(
                    r for one, r in recalls if one.held_out in taken and group in ("all", one.category)
                )
                for group in ("all", *CATEGORIES.values())
            ]
            print(f"{name:22}{half:9}" + "".join(f"{mean:13.3f}" for mean in means), flush=True)
    return statistics.mean(recall for _, recall in recalls)


def print_heading() -> None:
    print(f"{'':31}" + "".join(f"{name:>13}" for name in ("all", *CATEGORIES.values())))


def main() -> None:
    with loaded() as (folder, questions), search_rig.served(folder, True) as client:
        print_heading()
        for mode in ("words", "meaning", None):
            recall = report(
                mode or "hybrid (the default)",
                questions,
                lambda one, mode=mode: [
                    hit["id"] for hit in client.search(one.text, spaces=[one.space], mode=mode)
                ],
            )
        print(f"default SEARCH: {recall:.3f} {search_rig.verdict(recall >= TARGET, str(TARGET))}")
        strays = list(corpus.sentences(50 * STRAYS))[::50]
        empty = sum(not client.search(text, spaces=[questions[0].space]) for text in strays)
        print(f"of {len(strays)} sentences from source code, {empty} find nothing in a conversation")
        print(search_rig.footprint(client, folder))


if __name__ == "__main__":
    main()
