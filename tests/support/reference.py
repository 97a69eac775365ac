"""Prints docs/commands.md from the command table: `make docs`."""

from collections import defaultdict

from atticd.server.dispatch import commands
from atticd.server.dispatch.table import COMMANDS, MEMORY, Command, unique

_INTRODUCTION = """\
# Commands

<!-- Made by `make docs` from the commands' declarations. Edit those, not this page. -->

Any Redis client can send these. Keywords ignore case. `[]` is optional, `|` is a choice and `...` repeats.
[memory.md](memory.md) explains facts, notes and their records, and [redis.md](redis.md) lists the
differences from Redis."""


def page() -> str:
    commands.load()
    own: dict[str, list[Command]] = defaultdict(list)
    redis: dict[str, list[Command]] = defaultdict(list)
    for top in unique(COMMANDS):
        for found in (top, *unique(top.subcommands)):
            if found.summary and "hidden" not in found.flags:
                (own if found.touches == MEMORY else redis)[found.group].append(found)
    lines = [_INTRODUCTION]
    for title, groups in (("Memory", own), ("Redis", redis)):
        lines += ["", f"## {title}"]
        for group, listed in sorted(groups.items()):
            lines += [
                "",
                f"### {group.replace('_', ' ').capitalize()}",
                "",
                "| Command | What it does |",
                "|---|---|",
            ]
            for found in listed:
                usage = f"{found.name} {found.syntax}".strip().replace("|", "\\|")
                lines.append(f"| `{usage}` | {found.summary} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(), end="")
