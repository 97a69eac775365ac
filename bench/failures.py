"""Real chats replayed in time order: how often a failure that an earlier chat had overcome is offered a fix.

The chats are the 300 of github.com/jiayuanz3/SWEContextBench, whose checkout is given, or is in `ATTICD_DATA`.
Every other one is for tuning, and the rest are reported. Each half is replayed alone, into an empty store.
Which failures count is decided here, with none of atticd's code.
"""

import argparse
import fcntl
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from atticd.client import Client
from atticd.client.stop import stop
from atticd.engine.base.kinds import FIX

ATTICD = str(Path(sys.executable).with_name("atticd"))
CHATS = "cases/SWEContextBench Lite Past Experience"
SAMPLE = 50

_ERROR_WORDS = re.compile(r"error|no such|not found|no module|fatal|fail", re.IGNORECASE)
_FIRST_COMMAND = re.compile(r"(?:cd \S+ && )?([^|;&>\n]*)")


class Call(NamedTuple):
    command: str
    output: str
    failed: bool
    folder: str


class Chat(NamedTuple):
    started: str
    path: Path
    folder: str  # the data set has a relative path in place of the real one

    def text(self, project: Path) -> str:
        return self.path.read_text().replace(self.folder, str(project))


class Offer(NamedTuple):
    call: Call
    text: str
    later: list[Call]


def messages(text: str) -> Iterator[dict]:
    lines = (json.loads(line) for line in text.split("\n") if line.startswith("{"))
    return (line for line in lines if line.get("type") in ("user", "assistant"))


def chats_in(checkout: Path) -> list[Chat]:
    firsts = {path: next(messages(path.read_text())) for path in (checkout / CHATS).glob("*.jsonl")}
    if not firsts:
        raise SystemExit(f"there are no chats in {checkout / CHATS}")
    return sorted(Chat(first["timestamp"], path, first["cwd"]) for path, first in firsts.items())


def calls_in(text: str) -> Iterator[Call]:
    asked = {}
    for line in messages(text):
        content = line["message"]["content"]
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use" and block["name"] == "Bash":
                asked[block["id"]] = block["input"]["command"], line["cwd"]
            elif block.get("tool_use_id") in asked:
                command, folder = asked[block["tool_use_id"]]
                yield Call(command, str(block["content"]), bool(block.get("is_error")), folder)


def error_of(call: Call) -> str | None:
    """The last line at the margin that has an error's words, with its paths and numbers masked."""
    lines = [line for line in call.output.splitlines() if line[:1].strip() and _ERROR_WORDS.search(line)]
    return re.sub(r"\S*/\S*|\d+", "#", lines[-1]).strip("=! ") if lines else None


def target_of(call: Call) -> str:
    """The last word of its first command that is no option or number, without its folder."""
    words = _FIRST_COMMAND.match(call.command)[1].split()
    names = [word.rstrip("/") for word in words if not word.startswith("-") and not word.isdigit()]
    return os.path.basename(names[-1]) if names else ""


def overcome_in(calls: list[Call]) -> set[str | None]:
    """The errors after which a command with the same target succeeded."""
    last_success = {target_of(call): number for number, call in enumerate(calls) if not call.failed}
    return {
        error_of(call)
        for number, call in enumerate(calls)
        if call.failed and last_success.get(target_of(call), -1) > number
    } - {None}


def hook(verb: str, **event: object) -> str:
    command = [ATTICD, "hook", verb, "--app", "claude-code", *(["--recall"] if verb == "start" else [])]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, check=True)
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def after(call: Call, chat: dict[str, str]) -> str:
    event = {**chat, "cwd": call.folder, "tool_name": "Bash", "tool_input": {"command": call.command}}
    if call.failed:
        return hook("tool-failed", **event, hook_event_name="PostToolUseFailure", error=call.output)
    return hook("after-tool", **event, hook_event_name="PostToolUse", tool_response={"stdout": call.output})


def replay(chats: list[Chat], scratch: Path, client: Client) -> tuple[Counter[str], list[Offer]]:
    project = scratch / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    counts, offers, overcome = Counter(), [], set()
    for chat in chats:
        text = chat.text(project)
        calls, met = [*calls_in(text)], set()
        event = {"session_id": next(messages(text))["sessionId"], "cwd": str(project)}
        hook("start", **event, hook_event_name="SessionStart", source="startup")
        for number, call in enumerate(calls):
            reply = after(call, event)
            if told := f"- {FIX} " in reply:
                offers.append(Offer(call, reply, calls[number + 1 :]))
            if not call.failed:  # though it may have, behind a pipe
                counts["offers after exit code 0"] += told
                continue
            counts["failed commands"] += 1
            # A chat is told a thing once, so an error counts only when the chat first meets it.
            if (error := error_of(call)) in overcome and error not in met:
                counts["had been overcome"] += 1
                counts["of those, offered a fix"] += told
            met.add(error)
        overcome |= overcome_in(calls)
        transcript = scratch / chat.path.name
        transcript.write_text(text)
        hook("capture", **event, hook_event_name="PreCompact", transcript_path=str(transcript))
        with (client.folder / "capture.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
    return counts, offers


def write_sample(offers: list[Offer], path: Path) -> None:
    """Each offer, with what the chat did next, by which to judge whether it would have helped."""
    with path.open("w") as file:
        for number, (call, text, later) in enumerate(
            random.Random(0).sample(offers, min(SAMPLE, len(offers))), 1
        ):
            print(
                f"## {number}\nIn {call.folder}: {call.command[:300]}\n{call.output[-400:]}\n{text}",
                file=file,
            )
            for each in later[:6]:
                print(f"Then {'failed' if each.failed else 'passed'}: {each.command[:160]!r}", file=file)


def main() -> None:
    data = Path(os.environ.get("ATTICD_DATA") or Path(__file__).parents[2] / "shared" / "data")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", nargs="?", type=Path, default=data / "SWEContextBench")
    parser.add_argument("--tuning", action="store_true", help="replay the half that is for tuning")
    parser.add_argument(
        "--sample", type=Path, help=f"write {SAMPLE} of the offers to this file, to be labelled"
    )
    options = parser.parse_args()
    chats = chats_in(options.checkout)[0 if options.tuning else 1 :: 2]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        os.environ.update(HOME=str(scratch), ATTICD_HOME=str(scratch / "store"), ATTICD_MODEL="off")
        try:
            with Client() as client:
                counts, offers = replay(chats, scratch, client)
        finally:
            stop(scratch / "store")
    for name, count in {"chats": len(chats), **counts, "offers in all": len(offers)}.items():
        print(f"| {name} | {count:,} |")
    print(f"| share offered a fix | {counts['of those, offered a fix'] / counts['had been overcome']:.2f} |")
    if options.sample:
        write_sample(offers, options.sample)


if __name__ == "__main__":
    main()
