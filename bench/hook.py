"""How long a chat waits for each hook, beside a Python that starts and does nothing.

The hooks are the lines that `atticd setup` registers for Claude Code in a scratch home, run by a shell as the app
runs them. Also times `atticd scan` on a large monorepo. Run it on an installed package, whose modules are
byte-compiled.
"""

import argparse
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from atticd.apps.guidance import NOT_LOADED
from atticd.client import Client
from atticd.client.stop import stop
from atticd.engine.base import home
from bench import corpus

ATTICD = str(Path(sys.executable).with_name("atticd"))
SPACE = "repo/large"
RULE = "Run tests with make test."
RULES, PACKAGES, FILES_IN_A_PACKAGE = 200, 2_000, 10
KINDS = ("note", "decision", "lesson", "task", "turn")
COMMANDS = (
    "git status --short",
    "cat {file}",
    "grep -rn 'useEffect' {folder} | head -20",
    "cd {folder} && pnpm vitest run 2>&1 | tail -30",
    "sed -i 's/old/new/' {file} && git diff --stat",
    "python - <<'EOF'\nprint(open('{file}').read())\nEOF",
    'for f in {folder}/*.ts; do wc -l "$f"; done',
    "git add -A && git commit -m 'Drop npm test'",
)


def make_repository(root: Path, packages: int) -> Path:
    manifest = json.dumps({"scripts": {"test": "vitest"}, "dependencies": {"react": "19"}})
    for folder in (root, *(root / "packages" / f"p{number}" for number in range(packages))):
        (folder / "src").mkdir(parents=True)
        (folder / "package.json").write_text(manifest)
        for number in range(FILES_IN_A_PACKAGE):
            (folder / "src" / f"m{number}.ts").touch()
    subprocess.run(["git", "init", "-q", root], check=True)
    return root


def some_file(chance: random.Random) -> str:
    return f"packages/p{chance.randrange(PACKAGES)}/src/m{chance.randrange(FILES_IN_A_PACKAGE)}.ts"


def add_rules(client: Client, sentences: list[str]) -> None:
    """A tenth of them deny a command, and a tenth are for some paths."""
    client.fact_set("user/tests", RULE, deny=["npm test"])
    for number in range(RULES):
        ties = {0: {"deny": [f"deploy{number} --force"]}, 1: {"paths": [f"packages/p{number}/**"]}}
        client.fact_set(f"{SPACE}/{number}", f"{RULE} {sentences[number]}", **ties.get(number % 10, {}))


def add_notes(client: Client, sentences: list[str], numbers: range, chance: random.Random) -> None:
    """Each has two sentences, and a third of them name a file. It returns once all are indexed."""
    client.note_add_many(
        {
            "space": SPACE,
            "text": " ".join(chance.sample(sentences, 2)),
            "kind": KINDS[number % len(KINDS)],
            "session": str(number // 50),
            "files": [some_file(chance)] if number % 3 == 0 else [],
        }
        for number in numbers
    )
    client.compact()
    client.search(sentences[0])
    while (info := client.info())["model"] != "off" and (
        info["model"] != "ready" or info["embed_pending"] != "0"
    ):
        if info["model_error"]:
            sys.exit(f"the model did not load: {info['model_error']}")
        time.sleep(0.5)


def timed(command: list[str], expected: str = "", given: str = "") -> tuple[float, str]:
    """The command's milliseconds, and its output."""
    started = time.perf_counter()
    output = subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout
    elapsed = time.perf_counter() - started
    if expected not in output:
        sys.exit(f"{command} printed {output!r}")
    return elapsed * 1000, output


def report(name: str, runs: int, measure: Callable[[], tuple[float, str]]) -> None:
    """A bare Python is timed before each run, so that a drift in the machine's speed moves both."""
    pairs = [(timed([sys.executable, "-c", ""])[0], *measure()) for _ in range(runs)]
    floors, times, outputs = zip(*pairs, strict=True)
    floor, median = statistics.median(floors), statistics.median(times)
    answered = sum(output.strip() != "{}" for output in outputs)
    print(
        f"| {name} | {runs} | {answered} | {median:.0f} | {max(times):.0f} | {floor:.0f} | {median / floor:.1f} |"
    )


class Chat:
    """Sends Claude Code's events to the registered hooks."""

    def __init__(self, repository: Path) -> None:
        self._fields = {"session_id": os.urandom(8).hex(), "cwd": str(repository)}
        self._hooks = json.loads(Path("~/.claude/settings.json").expanduser().read_text())["hooks"]

    def send(self, event: str, expected: str = "", **fields: object) -> tuple[float, str]:
        line = self._hooks[event][0]["hooks"][0]["command"]
        given = json.dumps({**self._fields, "hook_event_name": event, **fields})
        return timed(["/bin/sh", "-c", line], expected, given)

    def start(self, expected: str = RULE) -> tuple[float, str]:
        return self.send("SessionStart", expected, source="startup")

    def before(self, tool: str, expected: str = "", **arguments: str) -> tuple[float, str]:
        return self.send("PreToolUse", expected, tool_name=tool, tool_input=arguments)


def report_moments(repository: Path, at: str, runs: int, sentences: list[str], chance: random.Random) -> None:
    def command() -> str:
        file = some_file(chance)
        return chance.choice(COMMANDS).format(file=file, folder=os.path.dirname(file))

    def prompt() -> str:
        return " ".join(chance.sample(sentences, chance.randint(1, 3)))

    def failure() -> tuple[float, str]:
        output = "\n".join(("Exit code 1", *chance.sample(sentences, 40), f"TypeError: {prompt()}"))
        return chat.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": "make"}, error=output)

    chat = Chat(repository)
    chat.start()
    for name, measure in {
        "a prompt": lambda: chat.send("UserPromptSubmit", prompt=prompt()),
        "before a command": lambda: chat.before("Bash", command=command()),
        "a refused command": lambda: chat.before("Bash", RULE, command="cd web && CI=1 npm test"),
        "before a read or an edit": lambda: chat.before(
            chance.choice(("Read", "Edit")), file_path=str(repository / some_file(chance))
        ),
        "a failed command": failure,
        "a subagent's start": lambda: chat.send("SubagentStart", RULE, agent_id=os.urandom(8).hex()),
        "a command in a new folder": lambda: Chat(repository).before("Bash", command=command()),
        "a chat's start": lambda: Chat(repository).start(),
    }.items():
        report(f"{name}, {at}", runs, measure)


def report_faults(client: Client, repository: Path) -> None:
    def cold() -> tuple[float, str]:
        stop(client.folder)
        return Chat(repository).start()

    report("a chat's start, no server running", 5, cold)
    server = int(client.info()["process_id"])
    os.kill(server, signal.SIGSTOP)
    try:
        report("a chat's start, frozen server", 3, lambda: Chat(repository).start(NOT_LOADED))
        report("before a command, frozen server", 3, lambda: Chat(repository).before("Bash", command="ls"))
    finally:
        os.kill(server, signal.SIGCONT)


def main(scratch: Path, client: Client, sizes: list[int], runs: int) -> None:
    small, large = make_repository(scratch / "small", 0), make_repository(scratch / "large", PACKAGES)
    subprocess.run([ATTICD, "setup", "--yes", "--app", "claude-code"], check=True, capture_output=True)
    chance, sentences = random.Random(0), list(corpus.sentences(20_000))
    add_rules(client, sentences)

    print("| | runs | answered | median ms | worst ms | bare Python ms | times bare Python |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    report(f"`scan` of {PACKAGES:,} packages", 5, lambda: timed([ATTICD, "scan", str(large)], "React"))
    report("a chat's start, a new repository", runs, lambda: Chat(small).start())
    for had, notes in zip((0, *sizes), sizes, strict=False):
        add_notes(client, sentences, range(had, notes), chance)
        report_moments(large, f"{notes:,} notes", runs, sentences, chance)
    log = client.folder / home.HOOK_LOG
    failures = log.read_text() if log.exists() else ""
    report_faults(client, large)
    print(f"\nHooks that failed or gave up, faults aside:\n{failures or 'none'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--words", action="store_true", help="search by words only, with no model")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
        os.environ.pop("CLAUDE_CONFIG_DIR", None)
        os.environ.update(HOME=f"{folder}/home", ATTICD_HOME=f"{folder}/store")
        os.environ.update({"ATTICD_MODEL": "off"} if given.words else {})
        os.mkdir(f"{folder}/home")
        try:
            with Client() as connected:
                main(Path(folder), connected, sorted(given.notes), given.runs)
        finally:
            stop(Path(folder, "store"))
