"""Questions as people ask them, and changed decisions, on the notes in `questions_set.py` and `changes_set.py`."""

import itertools
import random
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from atticd.client import Client
from bench import changes_set, embeddings, search_rig
from bench import questions_set as data

DAY_MS = 86_400_000
ROOT = "/home/ada/code/shop"


class Project:
    def __init__(self, client: Client, space: str) -> None:
        self.client, self.space = client, space

    def save(self, text: str, kind: str, days_ago: float, **fields: object) -> str:
        at = int(time.time() * 1000 - days_ago * DAY_MS)
        return self.client.note_add(self.space, text, kind=kind, at=at, **fields)

    def found(self, query: str) -> list[str]:
        return [hit["id"] for hit in self.client.search(query, spaces=[self.space], touch=False)]

    def fill(self) -> None:
        for number, (chore, area) in enumerate(itertools.product(data.CHORES, data.AREAS)):
            self.save(f"{chore} {area}", "summary", 9 + 4 * number)


def pasted(error: str, number: int) -> str:
    """The error after a real stack, or in a long log, and now and then with a request beside it."""
    chance = random.Random(number)
    if number % 2:
        areas = [area.split()[-1] for area in data.AREAS]
        lines = [
            f"2026-03-14 10:{at // 60:02}:{at % 60:02} INFO GET /{chance.choice(areas)}/{chance.getrandbits(32):x} 200"
            for at in range(400)
        ]
        lines.insert(len(lines) if number % 4 == 1 else 250, error)
    else:
        modules = (
            "argparse",
            "asyncio.base_events",
            "http.client",
            "logging",
            "socketserver",
            "unittest.case",
        )
        files = [__import__(name, fromlist=["_"]).__file__ for name in modules]
        frames = [
            (chance.choice(files), chance.randrange(200, 700), "run", None) for _ in range(15 * (number + 1))
        ]
        lines = [
            "Traceback (most recent call last):",
            *"".join(traceback.format_list(frames)).splitlines(),
            error,
        ]
    return "\n".join(["any idea what this is?"] * (number % 3 == 0) + lines)


def asked(project: Project) -> Iterator[tuple[str, str, str]]:
    """Saves the notes. Gives each question's kind, its text, and the id of its answer."""
    project.fill()
    for number, line in enumerate(changes_set.CHANGES.splitlines()):
        _, new, other, _ = line.split(" | ")
        project.save(new, "decision", 30 + 5 * number)
        project.save(other, "decision", 32 + 5 * number)
    for number, line in enumerate(changes_set.CHANGELOG.splitlines()):
        project.save(line, "note", 300 - 5 * number)
    for text, kind, days, question in data.DATED:
        then = time.localtime(time.time() - days * DAY_MS / 1000)
        names = {"day": time.strftime("%A", then), "month": time.strftime("%B", then)}
        yield "A time", question.format(**names), project.save(text, kind, days)
    tasks = [project.save(text, "task", 40) for text in data.OPEN_WORK]
    for question, task in zip(data.ABOUT_OPEN_WORK, itertools.cycle(tasks)):
        yield "Open work", question, task
    for number, (lesson, error) in enumerate(data.ERRORS):
        yield "A pasted error", pasted(error, number), project.save(lesson, "lesson", 50)
    for text, name, question in data.FILES:
        yield "A path", question.format(f"{ROOT}/{name}"), project.save(text, "lesson", 60, files=[name])
    for old, new, question in data.SUPERSEDED:
        replaced = [project.save(old, "decision", 200)]
        yield "A superseded decision", question, project.save(new, "decision", 70, supersedes=replaced)
    for text, start in data.HALF_TYPED:
        yield "Half typed", start, project.save(text, "note", 80)


def questions(client: Client) -> None:
    project = Project(client, "asked")
    cases = list(asked(project))
    search_rig.wait_for_index(client)
    places = defaultdict(list)
    for kind, question, answer in cases:
        found = project.found(question)
        for row in (kind, "All"):
            places[row].append(found.index(answer) + 1 if answer in found else 0)
    print(f"\n{len(client.latest(project.space, count=1000))} notes\n")
    print("| Question | Asked | Not in the top ten | First |\n|---|--:|--:|--:|")
    for row in sorted(places, key=lambda row: row == "All"):
        print(f"| {row} | {len(places[row])} | {places[row].count(0)} | {places[row].count(1)} |")


def changes(client: Client, space: str, decisions: str, additions: str, changelog: str) -> dict[str, str]:
    project, cases = Project(client, space), [line.split(" | ") for line in decisions.splitlines()]
    project.fill()
    logged = {project.save(line, "note", 100 - number) for number, line in enumerate(changelog.splitlines())}
    olds = [project.save(old, "decision", 200) for old, *_ in cases]
    unreversed = Project(client, f"{space}-additions")
    unreversed.fill()
    kept = [unreversed.save(old, "decision", 200) for old, *_ in cases]
    added = [unreversed.save(text, "decision", 20) for text in additions.splitlines()]

    def saved(texts: list[str], days_ago: int) -> tuple[list[str], list[list[str]]]:
        ids, offers = [], []
        for text in texts:
            ids.append(project.save(text, "decision", days_ago))
            offers.append([note["id"] for note in client.note_related(ids[-1], close=True)])
        return ids, offers

    client.search("ready")  # this waits for the model, which a save does not
    # Half of the notes that reverse nothing come before the reversals, and half after.
    beside = [case[2] for case in cases]
    early, (news, offers) = saved(beside[::2], 30), saved([case[1] for case in cases], 20)
    others, other_offers = (
        [*itertools.chain(*zip(first, last, strict=True))]
        for first, last in zip(early, saved(beside[1::2], 10), strict=True)
    )
    search_rig.wait_for_index(client)
    found = [project.found(case[3]) for case in cases]
    unchanged = [project.found(case[2])[:1] == [id] for case, id in zip(cases, others, strict=True)]
    groups = [{note["id"] for note in group} for group in client.tidy_plan(project.space)["contradictions"]]
    pairs = [{*pair} for pair in zip(olds, news, strict=True)]
    grouped = set().union(*groups)
    outcomes = {
        "A reversal is offered the old decision": [old in ids for old, ids in zip(olds, offers, strict=True)],
        "… and a note on another subject": [
            bool({*ids} - {*own}) for ids, *own in zip(offers, olds, others, strict=True)
        ],
        "A note that reverses nothing is offered something": [*map(bool, other_offers)],
        "Search gives the reversal": [new in ids for new, ids in zip(news, found, strict=True)],
        "… among the first two": [new in ids[:2] for new, ids in zip(news, found, strict=True)],
        "… first": [ids[:1] == [new] for new, ids in zip(news, found, strict=True)],
        "A note that nothing reverses is first for its own text": unchanged,
        "A decision stays first after a change that does not reverse it": [
            unreversed.found(case[3])[:1] == [id] for case, id, _ in zip(cases, kept, added, strict=False)
        ],
        "`tidy` groups the reversal with the old decision": [
            any(map(pair.issubset, groups)) for pair in pairs
        ],
        "… lists a note that reverses nothing": [id in grouped for id in others],
        "… lists a changelog line": [id in grouped for id in logged],
    }
    return {name: f"{sum(each)} of {len(each)}" for name, each in outcomes.items()}


def main() -> None:
    embeddings.real_model()
    with tempfile.TemporaryDirectory() as folder, search_rig.served(Path(folder, "store"), True) as client:
        questions(client)
        tuning = changes(client, "shop", changes_set.CHANGES, changes_set.ADDITIONS, changes_set.CHANGELOG)
        held_out = changes(
            client,
            "clinic",
            changes_set.HELD_OUT_CHANGES,
            changes_set.HELD_OUT_ADDITIONS,
            changes_set.HELD_OUT_CHANGELOG,
        )
        print("\n| Changed decisions | Tuning | Held out |\n|---|--:|--:|")
        for name in tuning:
            print(f"| {name} | {tuning[name]} | {held_out[name]} |")


if __name__ == "__main__":
    main()
