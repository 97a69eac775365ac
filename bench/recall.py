"""What the prompt hook delivers, on GitBugs (Patil 2025; CC BY 4.0), which `ATTICD_DATA` must hold.

The reports are one project's lessons, and each prompt is the first of a new chat. A second project has the few notes
of a shop. The bars were chosen on the prompts at even places; those at odd places are held out.
"""

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from atticd.agent.place import locate
from atticd.client import Client
from bench import corpus, embeddings, recall_prompts, search_rig

HOOK = [str(Path(sys.executable).with_name("atticd")), "hook", "prompt", "--app", "claude-code"]
SHOP_NOTES = runpy.run_path(str(Path(__file__).parents[1] / "tests/support/coding_questions.py"))["NOTES"]


class Project:
    def __init__(self, client: Client, folder: Path) -> None:
        subprocess.run(["git", "init", "-q", folder], check=True)
        self._client, self._folder, self._space = client, folder.resolve(), locate(client, folder).space

    def save(self, notes: Iterable[tuple[str, str]]) -> list[str]:
        new = ({"space": self._space, "kind": kind, "text": text} for kind, text in notes)
        return [str(id) for id in self._client.note_add_many(new)]

    def delivered(self, prompt: str) -> list[str]:
        """The short ids. The chat starts with an empty block, so that no note has been told before."""
        chat, folder = os.urandom(8).hex(), str(self._folder)
        self._client.recall_told(chat, self._space, [], folder=folder, root=folder)
        event = json.dumps({"session_id": chat, "cwd": folder, "prompt": prompt})
        command = [*HOOK, "--dir", str(self._client.folder)]
        reply = json.loads(subprocess.run(command, input=event, capture_output=True, text=True).stdout)
        text = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        return re.findall(r'^- [^"]*, id (\w+)\): "', text, re.MULTILINE)

    def gives(self, prompt: str, right: Sequence[str]) -> bool:
        return any(id.startswith(short) for short in self.delivered(prompt) for id in right)

    def silences(self, prompts: Iterable[str]) -> list[bool]:
        return [not self.delivered(prompt) for prompt in prompts]


def row(name: str, outcomes: list[bool]) -> None:
    shares = (sum(part) / len(part) for part in (outcomes, outcomes[1::2]))
    print(f"| {name} | {len(outcomes)} | {' | '.join(f'{share:.2f}' for share in shares)} |", flush=True)


def measure(client: Client, scratch: Path) -> None:
    data = json.loads(corpus.outside_data("gitbugs.json").read_text("utf-8-sig"))
    bugs, shop = Project(client, scratch / "bugs"), Project(client, scratch / "shop")
    saved = bugs.save(("lesson", report["text"]) for report in data["docs"])
    reports = dict(zip((report["id"] for report in data["docs"]), saved, strict=True))
    notes = dict(zip(SHOP_NOTES, shop.save(SHOP_NOTES.values()), strict=True))
    search_rig.wait_for_index(client)
    client.search("ready")  # this waits for the model, which a prompt does not

    print("| Share of prompts | Prompts | All | Held out |\n|---|--:|--:|--:|")
    duplicates = ((query["text"], [reports[id] for id in query["relevant"]]) for query in data["queries"])
    row("GitBugs: the right report is delivered", [bugs.gives(*each) for each in duplicates])
    silences = {name: bugs.silences(prompts) for name, prompts in recall_prompts.UNRELATED.items()}
    row("GitBugs: nothing, for unrelated prompts", [each for some in silences.values() for each in some])
    for name, outcomes in silences.items():
        row(f"… {name}", outcomes)
    work = recall_prompts.SHOP_WORK.items()
    row("The shop: the right note is delivered", [shop.gives(text, [notes[name]]) for text, name in work])
    row("The shop: nothing, for other work on it", shop.silences(recall_prompts.SHOP_WORK_WITHOUT_NOTES))
    talk = recall_prompts.SHOP_TALK.items()
    row("In several sentences: the right note", [shop.gives(text, [notes[name]]) for text, name in talk])
    row("In several sentences: nothing", shop.silences(recall_prompts.TALK_WITHOUT_NOTES))


def main() -> None:
    embeddings.real_model()
    for meaning in (True, False):
        print(f"\n{'With' if meaning else 'Without'} the model\n")
        with (
            tempfile.TemporaryDirectory() as folder,
            search_rig.served(Path(folder, "store"), meaning) as client,
        ):
            measure(client, Path(folder))


if __name__ == "__main__":
    main()
