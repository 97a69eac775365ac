"""How long a chat waits for `atticd hook start`, beside a Python that starts and does nothing.

Also times `atticd scan` on a large monorepo. Run it on an installed package, whose modules are byte-compiled.
"""

import json
import os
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
from bench import corpus

ATTICD = str(Path(sys.executable).with_name("atticd"))
RULE = "Run tests with make test."
NOTES, RULES, PACKAGES = 10_000, 200, 2_000
KINDS = ("note", "decision", "lesson", "task", "turn")


def make_repository(root: Path, packages: int) -> Path:
    manifest = json.dumps({"scripts": {"test": "vitest"}, "dependencies": {"react": "19"}})
    for folder in (root, *(root / "packages" / f"p{number}" for number in range(packages))):
        (folder / "src").mkdir(parents=True)
        (folder / "package.json").write_text(manifest)
        for number in range(10):
            (folder / "src" / f"m{number}.ts").touch()
    subprocess.run(["git", "init", "-q", root], check=True)
    return root


def fill(client: Client) -> None:
    sentences = list(corpus.sentences(NOTES))
    client.fact_set("user/tests", RULE)
    for number in range(RULES):
        client.fact_set(f"repo/large/{number}", f"{RULE} {sentences[number]}")
    client.note_add_many(
        {
            "space": "repo/large",
            "text": text,
            "kind": KINDS[number % len(KINDS)],
            "session": str(number // 50),
        }
        for number, text in enumerate(sentences)
    )
    client.compact()


def milliseconds(command: list[str], expected: str = "", event: str = "") -> float:
    started = time.perf_counter()
    output = subprocess.run(command, input=event, capture_output=True, text=True, check=True).stdout
    elapsed = time.perf_counter() - started
    if expected not in output:
        sys.exit(f"{command} printed {output!r}")
    return elapsed * 1000


def report(name: str, runs: int, measure: Callable[[], float], floor: float | None = None) -> float:
    samples = [measure() for _ in range(runs)]
    median = statistics.median(samples)
    print(f"| {name} | {runs} | {median:.0f} | {max(samples):.0f} | {median / (floor or median):.1f} |")
    return median


def main(scratch: Path, client: Client) -> None:
    small, large = make_repository(scratch / "small", 0), make_repository(scratch / "large", PACKAGES)
    fill(client)

    def hook(repository: Path, expected: str = RULE) -> float:
        event = json.dumps({"session_id": os.urandom(8).hex(), "cwd": str(repository), "source": "startup"})
        return milliseconds([ATTICD, "hook", "start", "--app", "claude-code"], expected, event)

    def cold() -> float:
        stop(client.folder)
        return hook(large)

    print("| | runs | median ms | worst ms | times bare Python |\n|---|---|---|---|---|")
    floor = report("bare Python", 40, lambda: milliseconds([sys.executable, "-c", ""]))
    report(
        f"`scan` of {PACKAGES:,} packages",
        5,
        lambda: milliseconds([ATTICD, "scan", str(large)], "React"),
        floor,
    )
    report("hook: a new repository", 40, lambda: hook(small), floor)
    report(f"hook: {PACKAGES:,} packages, {NOTES:,} notes, {RULES} rules", 40, lambda: hook(large), floor)
    report("hook: the same, no server running", 5, cold, floor)
    server = int(client.info()["process_id"])
    os.kill(server, signal.SIGSTOP)
    try:
        report("hook: frozen server", 3, lambda: hook(large, NOT_LOADED), floor)
    finally:
        os.kill(server, signal.SIGCONT)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(ATTICD_HOME=f"{folder}/store", ATTICD_MODEL="off")
        try:
            with Client() as connected:
                main(Path(folder), connected)
        finally:
            stop(Path(folder, "store"))
