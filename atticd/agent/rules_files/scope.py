"""When a rules file applies, as its front matter says.

Cursor writes globs unquoted, which is not YAML, so the few fields that matter are read line by line.
"""

import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from atticd.agent import limits
from atticd.agent.rules_files import kinds
from atticd.engine.base import limits as base_limits
from atticd.engine.base.errors import Refused

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:.*\n)*?)[ \t]*---[ \t]*(?:\n|$)")
_FIELD = re.compile(r"""([ \t]*)["']?([\w-]+)["']?[ \t]*:(.*)""")
_QUOTED = r""""[^"\n]*"|'[^'\n]*'"""
_COMMENT = re.compile(rf"({_QUOTED})|(?<!\S)#.*")
_OUTER_COMMA = re.compile(r",(?![^{]*\})")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_GLOB_FIELDS = ("paths", "globs", "applyto", "filematchpattern")
_KNOWN_FIELDS = (*_GLOB_FIELDS, "alwaysapply", "description", "trigger", "inclusion", "name")
_EVERYTHING = {"*", "**", "**/*", "**/**", "**/*.*"}


class Scope(NamedTuple):
    globs: Sequence[str] = ()  # from the folder that the file speaks for; none means all of it
    when: str = ""  # the description by which an agent decides that it applies
    is_manual: bool = False  # it applies only when the person names it in a chat
    lines: int = 0  # that the front matter takes
    ignored: Sequence[int] = ()  # the numbers of its lines that say something else

    @property
    def is_always(self) -> bool:
        return not (self.globs or self.when or self.is_manual)


def read_scope(path: Path, text: str) -> Scope:
    front = _FRONT_MATTER.match(text)
    found = _fields(front[1], text.count("\n", 0, front.start(1)) + 1) if front else None
    if not front or found is None:
        return Scope(is_manual=kinds.attaches_on_request(path))
    fields, ignored = found
    scope = Scope(lines=front[0].rstrip("\n").count("\n") + 1, ignored=ignored)
    always = _scalar(fields.get("alwaysapply", [])).lower()
    trigger = _scalar(fields.get("trigger") or fields.get("inclusion", [])).lower()  # Windsurf's, or Kiro's
    if always in ("true", "yes") or trigger in ("always_on", "always"):
        return scope
    if trigger == "manual":
        return scope._replace(is_manual=True)
    if globs := [glob for name in _GLOB_FIELDS for glob in _globs(fields.get(name, []))]:
        return scope._replace(globs=() if _EVERYTHING.issuperset(globs) else globs)
    if trigger or kinds.attaches_on_request(path) or always in ("false", "no"):
        when = _scalar(fields.get("description", []), comments=False)
        return scope._replace(when=when, is_manual=not when)
    # For Cline, an empty list of paths turns a rule off.
    return scope._replace(is_manual="paths" in fields and "/.cline" in path.as_posix())


def paths_from_top(folder: str, globs: Sequence[str]) -> list[str]:
    """The globs of a file that speaks for the folder, in gitignore's style and from the repository's top."""
    top = re.sub(r"[\\*?\[\]]|^[!#]", r"\\\g<0>", folder)
    if not top or not globs:
        return [f"{top}**"] if top else list(globs)
    paths = []
    for glob in globs:
        negation, glob = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
        if glob.startswith(folder):  # people often write these from the top all the same
            glob = f"/{glob.removeprefix(folder)}"
        paths.append(f"{negation}{top}{glob.lstrip('/') if '/' in glob.rstrip('/') else f'**/{glob}'}")
    return paths


def _fields(front_matter: str, first_line: int) -> tuple[dict[str, list[str]], list[int]] | None:
    """Each known field's lines, and the numbers of the other lines. None for text between two ruled lines."""
    fields: dict[str, list[str]] = {}
    ignored, name, indent = [], None, None
    for number, line in enumerate(front_matter.split("\n"), first_line):
        if not line.strip():
            continue
        field = _FIELD.match(line)
        if field and (indent is None or len(field[1]) <= indent):
            name, line, indent = field[2].lower(), field[3], len(field[1])
        elif line.lstrip().startswith("#"):
            ignored.append(number)
            continue
        elif indent is None:
            return None
        elif not line.startswith((" ", "\t", "-", "]")):
            name = None
        if name in _KNOWN_FIELDS:
            fields.setdefault(name, []).append(line)
        else:
            ignored.append(number)
    # Lines such as "Note: never push" are the person's words, and not settings.
    is_prose = not fields and any(len(line.split()) > 2 for line in front_matter.split("\n"))
    return None if is_prose else (fields, ignored)


def _scalar(lines: Sequence[str], comments: bool = True) -> str:
    text = " ".join(" ".join(map(_uncommented, lines) if comments else lines).split())
    text = re.sub(r"^[>|][+-]?(?: |$)", "", text)
    return "" if text in ("null", "~") else text[1:-1] if re.fullmatch(_QUOTED, text) else text


def _uncommented(line: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or "", line)


def _globs(lines: Sequence[str]) -> list[str]:
    """Reads globs from a list in either of YAML's forms, or from a text with commas."""
    text = ",".join(re.sub(r"^\s*(?:-\s|[>|][+-]?\s*$)", "", _uncommented(line)).strip() for line in lines)
    if len(text := text.strip(",")) > limits.GLOBS_CHARACTERS_MAX:
        raise Refused(
            f"the globs in its front matter are longer than {limits.GLOBS_CHARACTERS_MAX:,} characters"
        )
    depths = [*accumulate((each == "[") - (each == "]") for each in text)]
    if text.startswith("[") and text.endswith("]") and all(depths[:-1]):  # unlike `[a]/x, y/[b]`
        text = text[1:-1]
    given = (each.strip().strip("\"'").strip() for each in _OUTER_COMMA.split(text))
    waiting = [re.sub(r"^(!?)\./", r"\1/", each) for each in given if each not in ("", "null", "~")]
    globs: list[str] = []
    while waiting:
        if len(globs) + len(waiting) > base_limits.LIST_ITEMS_MAX:
            raise Refused(f"its front matter has more than {base_limits.LIST_ITEMS_MAX} globs")
        glob = waiting.pop(0)
        if braces := _BRACES.search(glob):  # gitignore's globs have none
            before, after = glob[: braces.start()], glob[braces.end() :]
            waiting[:0] = (before + choice.strip() + after for choice in braces[1].split(","))
        else:
            globs.append(re.sub(r"^(!?)/(?=.*/.)", r"\1", glob))  # an inner slash anchors it already
    return list(dict.fromkeys(globs))
