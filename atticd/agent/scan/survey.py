"""Finds a repository's manifests. Every chat's start pays for this walk, so it is shallow and bounded."""

import os
from collections import Counter, deque
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

import xxhash

from atticd import __version__
from atticd.agent import limits


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The only files that a scan opens, or whose presence it notes.
MANIFESTS = _words("""
    package.json package-lock.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock bun.lockb
    tsconfig.json turbo.json nx.json lerna.json deno.json deno.jsonc
    pyproject.toml setup.py setup.cfg requirements.txt requirements-dev.txt requirements-test.txt Pipfile
    uv.lock poetry.lock pdm.lock environment.yml pytest.ini conftest.py tox.ini noxfile.py manage.py ruff.toml
    Cargo.toml go.mod go.work pom.xml mvnw gradlew build.gradle build.gradle.kts settings.gradle
    settings.gradle.kts build.sbt project.clj deps.edn Gemfile Rakefile .rspec composer.json artisan mix.exs
    Package.swift Podfile pubspec.yaml CMakeLists.txt meson.build build.zig stack.yaml dune-project
    MODULE.bazel WORKSPACE Makefile makefile GNUmakefile justfile Justfile Taskfile.yml Taskfile.yaml
    Dockerfile compose.yaml compose.yml docker-compose.yml docker-compose.yaml main.tf Chart.yaml flake.nix
""")
_MANIFEST_SUFFIXES = _words("csproj fsproj sln slnx gemspec cabal")
_GENERATED = _words(
    "node_modules bower_components __pycache__ venv site-packages target dist obj Pods _build"
)
# Part of the layout, but the manifests inside describe something else.
_NOT_ENTERED = _words(
    "test tests spec testdata fixtures examples example samples templates docs vendor third_party deps build"
)
_ENTERED_FIRST = _words("apps packages services libs crates modules")
_LANGUAGES = {
    "py": "Python", "js": "JavaScript", "ts": "TypeScript", "tsx": "TypeScript", "go": "Go", "rs": "Rust",
    "java": "Java", "kt": "Kotlin", "rb": "Ruby", "php": "PHP", "cs": "C#", "swift": "Swift", "c": "C",
    "cc": "C++", "cpp": "C++", "sh": "Shell", "lua": "Lua", "pl": "Perl", "R": "R", "jl": "Julia",
    "sql": "SQL", "tf": "Terraform", "html": "HTML",
}  # fmt: skip


class Survey:
    def __init__(self, root: Path) -> None:
        self.root = root
        # By folder, shallowest first. "" is the top, and the others end in a slash.
        self.manifests: dict[str, list[str]] = {}
        self.top_folders: list[str] = []
        self.sources: Counter[str] = Counter()  # files seen, by language
        self.complete = True
        self._bytes_left = limits.SCAN_READ_BYTES_MAX
        self._texts: dict[str, str] = {}
        self._ignored: list[str] = []
        with suppress(OSError, ValueError):
            self._ignored = [
                line.strip().removeprefix("**/") for line in self.read(".gitignore").splitlines()
            ]
        self._walk()

    def read(self, path: str) -> str:
        """Reads a file, but never through a link, which could lead to a secret or out of the repository."""
        if path in self._texts:
            return self._texts[path]
        descriptor = os.open(self.root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        with open(descriptor, "rb") as file:
            if os.fstat(descriptor).st_size > self._bytes_left:
                raise ValueError("too large")
            content = file.read(self._bytes_left) or b""
        self._bytes_left -= len(content)
        self._texts[path] = content.decode("utf-8-sig", "replace")
        return self._texts[path]

    def fingerprint(self) -> str:
        """A digest that changes whenever the scan's result could."""
        stamps = []
        for folder, names in self.manifests.items():
            for name in names:
                with suppress(OSError):
                    status = os.lstat(f"{self.root}/{folder}{name}")
                    stamps.append((folder, name, status.st_size, status.st_ctime_ns))
        state = (__version__, stamps, self.top_folders, sorted(self.sources))
        return xxhash.xxh3_64_hexdigest(ascii(state).encode())

    def _walk(self) -> None:
        waiting = deque([""])
        for _ in range(limits.SCAN_FOLDERS_MAX):
            if not waiting:
                return
            folder = waiting.popleft()
            inner = self._list(folder)
            if not folder:
                self.top_folders = inner = [name for name in inner if not self._is_ignored(name)]
            if folder.count("/") < limits.SCAN_DEPTH_MAX:
                inner = sorted(inner, key=lambda name: name not in _ENTERED_FIRST)
                waiting += [f"{folder}{name}/" for name in inner if name.lower() not in _NOT_ENTERED]
        self.complete = not waiting

    def _list(self, folder: str) -> list[str]:
        """Notes the folder's files and returns its folders."""
        folders, manifests = [], []
        with suppress(OSError), os.scandir(f"{self.root}/{folder}") as entries:
            for entry in islice(entries, limits.SCAN_FOLDER_ENTRIES_MAX) if folder else entries:
                name = entry.name
                suffix = name.rpartition(".")[2]
                if entry.is_dir(follow_symlinks=False):
                    if not (name[0] == "." or name in _GENERATED or suffix in ("egg-info", "xcodeproj")):
                        folders.append(name)
                elif name in MANIFESTS or suffix in _MANIFEST_SUFFIXES:
                    if entry.is_file(follow_symlinks=False):
                        manifests.append(name)
                elif suffix in _LANGUAGES:
                    self.sources[_LANGUAGES[suffix]] += 1
        if manifests:
            self.manifests[folder] = sorted(manifests)
        return sorted(folders)

    def _is_ignored(self, name: str) -> bool:
        # A chat waits for this, and a gitignore library takes some 20 ms to load and compile every pattern.
        # So only those that name folders are tried as patterns.
        ignored = False
        for line in self._ignored:
            pattern = line.removeprefix("!").strip("/")
            if pattern == name or (line.endswith("/") and "*" in pattern and fnmatchcase(name, pattern)):
                ignored = not line.startswith("!")
        return ignored
