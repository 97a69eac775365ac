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

from atticd.client import Client
from bench import corpus, embeddings, search_rig

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
ADVERSARIAL = "adversarial"  # category 5: it asks of one speaker what the other said
TUNING = 5
TARGET = 0.77
STRAYS = 200
HITS_FOR_CHATS = 100


class Question(NamedTuple):
    text: str
    space: str
    category: str
    held_out: bool
    evidence: set[str]  # the ids of the notes that answer it
    chats: set[str]  # the sessions that hold them


@contextmanager
def loaded(adversarial: bool = False) -> Iterator[tuple[Path, list[Question]]]:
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
                notes = [turns[space, name] for name in names if (space, name) in turns]
                category = CATEGORIES.get(asked["category"], ADVERSARIAL)
                if notes and (adversarial or category != ADVERSARIAL):
                    ids, chats = {note.id for note in notes}, {str(note.session) for note in notes}
                    questions.append(
                        Question(asked["question"], space, category, number >= TUNING, ids, chats)
                    )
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


def report_chats(client: Client, questions: Sequence[Question]) -> None:
    """A chat's place is that of its best turn."""
    rows = []
    for one in questions:
        hits = client.search(one.text, spaces=[one.space], count=HITS_FOR_CHATS, touch=False)
        chats = [*dict.fromkeys(hit["session"] for hit in hits)][:10]
        found = one.chats.intersection(chats)
        rows.append(
            (one.held_out, not one.chats.isdisjoint(chats[:1]), bool(found), len(found) / len(one.chats))
        )
    for name, taken in (("all", rows), ("held out", [row for row in rows if row[0]])):
        _, first, among, share = map(statistics.mean, zip(*taken, strict=True))
        print(
            f"by chat, {name} ({len(taken):,} questions of five categories): an answering chat is first for "
            f"{first:.3f} and among the first ten for {among:.3f}; recall@10 of chats is {share:.3f}"
        )


def print_heading() -> None:
    print(f"{'':31}" + "".join(f"{name:>13}" for name in ("all", *CATEGORIES.values())))


def main() -> None:
    with loaded(adversarial=True) as (folder, asked), search_rig.served(folder, True) as client:
        questions = [one for one in asked if one.category != ADVERSARIAL]
        print(f"{len(questions):,} questions")
        print_heading()
        for mode in ("words", "meaning", None):
            recall = report(
                mode or "hybrid (the default)",
                questions,
                lambda one, mode=mode: [
                    hit["id"] for hit in client.search(one.text, spaces=[one.space], mode=mode, touch=False)
                ],
            )
        print(f"default SEARCH: {recall:.3f} {search_rig.verdict(recall >= TARGET, str(TARGET))}")
        report_chats(client, asked)
        strays = list(corpus.sentences(50 * STRAYS))[::50]
        empty = sum(not client.search(text, spaces=[questions[0].space]) for text in strays)
        print(f"of {len(strays)} sentences from source code, {empty} find nothing in a conversation")
        print(search_rig.footprint(client, folder))


if __name__ == "__main__":
    main()
