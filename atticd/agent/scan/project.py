"""A folder with manifests, and what they say. Every word that is reported is ours, never the repository's."""

import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from atticd.agent.scan.survey import Survey
from atticd.engine.base import jsonc


class Finding(NamedTuple):
    """What one ecosystem's manifests say about one folder."""

    language: str | None = None
    manager: str | None = None
    frameworks: Iterable[str] = ()
    test: str | None = None
    build: str | None = None
    lint: str | None = None
    run: str | None = None
    tools: Iterable[str] = ()


class Project:
    def __init__(self, survey: Survey, folder: str, problems: list[str]) -> None:
        self.folder = folder
        self._survey = survey
        self._problems = problems

    def has(self, *names: str) -> bool:
        """Whether the folder has one of these manifests. `*.sln` stands for any name that ends so."""
        return bool(self._matching(names))

    def inherits(self, *names: str) -> bool:
        """Whether this folder or one above has such a file, as a workspace's members share its lock file."""
        above = self.above()
        return self.has(*names) or bool(above and above.inherits(*names))

    def above(self) -> "Project | None":
        """The nearest folder above that has manifests."""
        folders = [folder for folder in self._lineage()[:-1] if folder in self._survey.manifests]
        return Project(self._survey, folders[-1], self._problems) if folders else None

    def has_sources(self, language: str) -> bool:
        return language in self._survey.sources

    def has_folder(self, name: str) -> bool:
        return (self._survey.root / self.folder / name).is_dir()

    def text(self, *names: str) -> str:
        return "\n".join(self._parse(name, str) or "" for name in self._matching(names))

    def json(self, name: str) -> dict[str, Any]:
        return table(self._parse(name, jsonc.load)) if self.has(name) else {}

    def toml(self, name: str) -> dict[str, Any]:
        return table(self._parse(name, tomllib.loads)) if self.has(name) else {}

    def _matching(self, names: tuple[str, ...]) -> list[str]:
        endings = tuple(name[1:] for name in names if name[0] == "*")
        return [
            name for name in self._survey.manifests[self.folder] if name in names or name.endswith(endings)
        ]

    def _lineage(self) -> list[str]:
        return ["", *(self.folder[: slash.end()] for slash in re.finditer("/", self.folder))]

    def _parse(self, name: str, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(self._survey.read(self.folder + name))
        except OSError as error:
            cause = error.strerror
        except (ValueError, RecursionError) as error:
            place = re.search(r"line \d+|too large", str(error))
            cause = place[0] if place else "does not parse"
        self._problems.append(f"{self.folder}{name} ({cause})")
        return None


def table(value: object, *path: str) -> dict[str, Any]:
    """The table at the path, or an empty one if a manifest has something else there."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def names_in(text: str) -> set[str]:
    """The package-like words of a manifest that is not worth a parser, outside its comments."""
    code = re.sub(r"(?<!\S)(?:#|//|<!--).*", "", text)
    return set(re.findall(r"[\w./-]+", code.lower()))


def known(names: Iterable[str], titles: dict[str, str]) -> list[str]:
    """The titles of those names that are known. A key that ends in `*` is a prefix."""
    present = set(names)
    return [
        title
        for key, title in titles.items()
        if key in present or (key[-1] == "*" and any(name.startswith(key[:-1]) for name in present))
    ]


def commands(runner: str, defined: Iterable[str]) -> dict[str, Any]:
    """The commands that a manifest's scripts or targets give, by purpose."""
    usual = {
        "test": ("test", "tests", "test:unit", "check"),
        "build": ("build", "compile", "all"),
        "lint": ("lint", "typecheck"),
        "run": ("dev", "start", "serve", "run"),
    }
    present = set(defined)
    return {
        purpose: next((f"{runner} {name}" for name in names if name in present), None)
        for purpose, names in usual.items()
    }
