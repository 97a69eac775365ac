"""Rules files, such as CLAUDE.md. Each section becomes one rule."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from atticd.engine import limits
from atticd.engine.errors import Refused
from atticd.engine.memory.redact import redact
from atticd.transfer.injected import spoken
from atticd.transfer.job import Job, Source
from atticd.transfer.naming import slug
from atticd.transfer.reading import read_text

AGENT = "import"  # a rule that someone else has set since is theirs

_NAMES = re.compile(
    r"(?:claude|agents|gemini)(?:\.local|\.override)?\.md|copilot-instructions\.md|\.cursorrules|.+\.mdc",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w+:.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)
_OLDEST_VERSION = f"{0:015x}-{0:08x}"


def is_rules_file(path: Path) -> bool:
    in_cursors_folder = "/.cursor/rules/" in path.absolute().as_posix() and path.suffix.lower() == ".md"
    return in_cursors_folder or bool(_NAMES.fullmatch(path.name))


def import_rules(job: Job, source: Source, space: str, root: Path | None) -> None:
    """`root` is the top of the repository that holds the file."""
    path = source.path.parent.resolve() / source.path.name
    parts = path.relative_to(root).parts if root else (path.name,)
    prefix = "/".join((space, *(slug(part) or "-" for part in parts), ""))
    text = spoken(read_text(path, limits.IMPORT_RULES_BYTES_MAX))
    scope = ""
    if len(parts) > 1 and not parts[0].startswith("."):
        scope = f"In {'/'.join(parts[:-1]).partition('/.')[0]}/:\n"
    if front := _FRONT_MATTER.match(text):
        scope, text = scope + _scope(front[1]), text[front.end() :]
    rules = {prefix + name: redact(scope + section) for name, section in _sections(text)}
    if not rules:
        raise Refused("it holds no rules")
    for key, section in rules.items():
        _set(job, space, key, section)
    for old in job.memory.fact_list(prefix):
        if old["key"] not in rules and old.get("agent") == AGENT:
            job.report.remarks.append(f"Deleted {old['key']}, which the file no longer has.")
            if not job.dry_run:
                job.memory.fact_delete(old["key"], if_rev=old["rev"], agent=AGENT)


def _scope(front_matter: str) -> str:
    """When a Cursor rule applies. Cursor writes its globs unquoted, which is not YAML."""
    fields = {
        name.lower(): " ".join(value.split()).strip("\"'")
        for name, value in re.findall(r"^(\w+):(.*(?:\n[ \t-].*)*)", front_matter, re.MULTILINE)
    }
    if fields.get("alwaysapply", "").lower() == "true":
        return ""
    if (globs := fields.get("globs") or fields.get("paths")) and globs != "[]":
        return f"For files matching {globs}:\n"
    return f"Where it applies ({fields['description']}):\n" if fields.get("description") else ""


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Each heading with its own text, under the headings above it, since they may say when it holds."""
    lines = text.split("\n")
    tokens = MarkdownIt().disable("inline").parse(text)
    headings = [
        (token.map, int(token.tag[1]), inline.content)
        for token, inline in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    for token in tokens:  # comments are for the file's readers, and the person importing it may not see them
        if (
            token.type == "html_block"
            and token.map
            and re.fullmatch(r"<!--(?:(?!-->).)*-->", token.content.strip(), re.DOTALL)
        ):
            lines[token.map[0] : token.map[1]] = [""] * (token.map[1] - token.map[0])
    above: list[tuple[int, str]] = []
    names = Counter[str]()
    for ((_, start), level, title), ((end, _), _, _) in pairwise(
        [([0, 0], 7, ""), *headings, ([len(lines), 0], 0, "")]
    ):
        above = [*(each for each in above if each[0] < level), (level, title)]
        if body := "\n".join(line.rstrip() for line in lines[start:end]).strip("\n"):
            name = slug(redact(title)) or "general"
            names[name] += 1
            path = " > ".join(title for _, title in above if title)
            yield (name if names[name] == 1 else f"{name}_{names[name]}"), f"{path}\n{body}".lstrip("\n")


def _set(job: Job, space: str, key: str, text: str) -> None:
    memory, report = job.memory, job.report
    last = next(iter(memory.fact_history(key, count=1)), None)
    if last and last["text"] == text:
        report.known += 1
    elif last and last.get("agent") != AGENT:
        report.known += 1
        report.remarks.append(f"Left {key} as it is, because it was changed or deleted here.")
    elif not last and _was_forgotten(job, key):
        report.known += 1
        report.remarks.append(f"Left out {key}, because it was forgotten.")
    else:
        if not job.dry_run:
            memory.fact_set(key, text, if_rev=last["rev"] if last and last["text"] else 0, agent=AGENT)
        report.added[space, "rule"] += 1
        report.remarks.append(f"Rule {key}")


def _was_forgotten(job: Job, key: str) -> bool:
    """Only a tombstone keeps out an ancient revision of a key that has none."""
    ancient = {"type": "fact", "id": "0" * 20, "version": _OLDEST_VERSION, "at": 0, "key": key, "text": key}
    return job.memory.merge_many([ancient], dry_run=True) == [0]
