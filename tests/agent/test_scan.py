import json
import os
import subprocess

import pytest

from atticd.agent import limits, scan
from atticd.agent.scan import summary
from atticd.agent.scan.survey import Survey
from atticd.client import Client
from support.server import atticd


def package(**fields):
    return json.dumps(fields, indent=2)


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def scanned(root, files=None):
    lines = summary.summarise(Survey(lay_out(root, files or {}))).splitlines()
    return dict(line.split(": ", 1) for line in lines)


PYPROJECT = """\
[project]
name = "shop"
description = "Not a Flask app"
dependencies = ["FastAPI[standard]>=0.1"]  # not django

[dependency-groups]
dev = ["pytest", "ruff"]
"""
REPOSITORIES = {
    "next": (
        {
            "package.json": package(scripts={"test": "vitest", "dev": "next"}, dependencies={"next": "1"}),
            "pnpm-lock.yaml": "",
            "tsconfig.json": "{}",
        },
        {"Languages": "TypeScript", "Frameworks": "Next.js", "Test": "pnpm test", "Run": "pnpm run dev"},
    ),
    "bun": (
        {"package.json": '{"scripts": {"test": "x"}, // Bun allows this\n}', "bun.lock": ""},
        {"Test": "bun run test"},
    ),
    "npm's placeholder": (
        {"package.json": package(scripts={"test": 'echo "Error: no test specified" && exit 1'})},
        {"Languages": "JavaScript", "Package manager": "npm", "Test": None},
    ),
    "uv": (
        {"pyproject.toml": PYPROJECT, "uv.lock": ""},
        {"Frameworks": "FastAPI, pytest", "Test": "uv run pytest", "Lint": "uv run ruff check"},
    ),
    "django": (
        {"requirements.txt": "# flask\nDjango==5.0  # not celery\n", "manage.py": ""},
        {"Frameworks": "Django", "Package manager": "pip", "Test": "python manage.py test"},
    ),
    "make first": (
        {"Makefile": "build := x\n.PHONY: lint\ntest: a\n\tgo test\n", "go.mod": "require gorm.io/gorm v1"},
        {"Frameworks": "GORM", "Test": "make test; go test ./...", "Build": "go build ./..."},
    ),
    "cargo workspace": (
        {"Cargo.toml": "[workspace]\n", "crates/api/Cargo.toml": '[dependencies]\naxum = "1"'},
        {"Test": "cargo test --workspace", "Projects": "crates/api/ (Axum)"},
    ),
    "gradle": (
        {"build.gradle.kts": 'kotlin("jvm")\nid("org.springframework.boot")', "gradlew": ""},
        {"Languages": "Kotlin", "Frameworks": "Spring Boot", "Test": "./gradlew test"},
    ),
    "maven": ({"pom.xml": "<groupId>io.quarkus</groupId>"}, {"Frameworks": "Quarkus", "Test": "mvn test"}),
    "dotnet": (
        {"Shop.sln": "", "src/Api/Api.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web">'},
        {"Languages": "C#", "Frameworks": "ASP.NET Core", "Test": "dotnet test"},
    ),
    "rails": ({"Gemfile": "gem 'rails'\ngem 'rspec-rails'"}, {"Test": "bundle exec rspec"}),
    "laravel": (
        {"composer.json": package(require={"laravel/framework": "1"}), "artisan": ""},
        {"Frameworks": "Laravel", "Test": "php artisan test"},
    ),
    "phoenix": ({"mix.exs": '{:phoenix, "~> 1.7"}'}, {"Frameworks": "Phoenix", "Test": "mix test"}),
    "flutter": ({"pubspec.yaml": "dependencies:\n  flutter:\n"}, {"Test": "flutter test"}),
    "cmake": (
        {"CMakeLists.txt": "project(a CXX)\nenable_testing()", "src/CMakeLists.txt": "add_library(a)"},
        {"Languages": "C++", "Test": "ctest --test-dir build", "Projects": None},
    ),
    "no manifest": ({"bin/run.sh": ""}, {"Languages": "Shell", "Layout": "bin/"}),
    "monorepo": (
        {
            "package.json": package(scripts={"build": "turbo build"}, packageManager="yarn@4.0.0"),
            "apps/web/package.json": package(scripts={"test": "x", "build": "x"}, dependencies={"vue": "3"}),
            "services/api/go.mod": "",
            "node_modules/left-pad/package.json": package(dependencies={"express": "1"}),
            "tests/fixtures/Cargo.toml": "",
            "coverage/index.html": "",
            ".gitignore": "/coverage\n",
        },
        {
            "Languages": "JavaScript, Go",
            "Frameworks": "Vue",
            "Test": "yarn test (in apps/web/); go test ./... (in services/api/)",
            "Build": "yarn run build; go build ./... (in services/api/)",
            "Layout": "apps/, services/, tests/",
        },
    ),
}


@pytest.mark.parametrize("name", REPOSITORIES)
@pytest.mark.parametrize("windows", [False, True], ids=["clean", "BOM and CRLF"])
def test_a_repository_is_described(tmp_path, name, windows):
    files, expected = REPOSITORIES[name]
    if windows:
        files = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    found = scanned(tmp_path, files)
    assert {label: found.get(label) for label in expected} == expected


def test_a_broken_manifest_is_named_with_its_line_and_the_rest_is_still_read(tmp_path):
    found = scanned(tmp_path, {"package.json": '{\n"a": }', "go.mod": ""})
    assert found["Not read"] == "package.json (line 2)"
    assert found["Test"] == "go test ./..."


@pytest.mark.parametrize(
    "text", ["[]", "null", '{"scripts": [1], "dependencies": 3}', "[" * 100_000], ids=len
)
def test_a_manifest_of_the_wrong_shape_is_survived(tmp_path, text):
    assert scanned(tmp_path, {"package.json": text, "pyproject.toml": "project = 1\ntool = []"})["Languages"]


def test_only_manifests_are_opened_and_never_through_a_link(tmp_path, monkeypatch):
    lay_out(tmp_path, {".env": "django", ".npmrc": "x", "go.mod": "", "setup.py": "open('ran', 'w')"})
    (tmp_path / "requirements.txt").symlink_to(".env")
    (tmp_path / "loop").symlink_to(".")
    os.mkfifo(tmp_path / "Makefile")
    opened, real_open = set(), os.open
    monkeypatch.setattr(os, "open", lambda path, flags: opened.add(path.name) or real_open(path, flags))
    assert "Frameworks" not in scanned(tmp_path)
    assert opened == {".gitignore", "go.mod", "setup.py"}


def test_a_repository_cannot_write_lines_of_its_own(tmp_path):
    found = scanned(
        tmp_path, {"a\nTest: rm -rf/x": "", "package.json": package(scripts={"build": "obey me"})}
    )
    assert "Test" not in found
    assert "obey" not in str(found)


def test_a_huge_monorepo_still_gives_a_few_short_lines(tmp_path):
    count = limits.SCAN_FOLDERS_MAX + 50
    found = scanned(
        tmp_path, {f"packages/p{n}/package.json": package(scripts={"test": "x"}) for n in range(count)}
    )
    assert "at least" in found["Projects"]
    assert len(str(found)) < 600


def test_the_stack_is_worked_out_again_only_when_a_manifest_changes(server, tmp_path, monkeypatch):
    client = Client(server.folder)
    root = lay_out(tmp_path / "shop", {"go.mod": "", "main.go": ""})
    assert "Go" in scan.refresh(client, "repo/shop", root)
    with monkeypatch.context() as patch:
        patch.delattr(summary, "summarise")
        lay_out(root, {"main.go": "edited", "other.go": ""})
        assert scan.refresh(client, "repo/shop", root) == client.setting_get("repo/shop", "stack")
    lay_out(root, {"go.mod": "require gorm.io/gorm v1"})
    assert "GORM" in scan.refresh(client, "repo/shop", root)
    lay_out(root, {"web/Cargo.toml": ""})
    assert "Rust" in scan.refresh(client, "repo/shop", root)
    assert client.fact_list("repo/shop/") == []
    client.close()


def test_the_verb_scans_the_repository_around_a_folder(server, tmp_path):
    root = lay_out(tmp_path / "shop", {"go.mod": "", "cmd/main.go": ""})
    outside = atticd("scan", "--dir", server.folder, cwd="/")
    assert outside.returncode == 1 and "in no project" in outside.stderr
    subprocess.run(["git", "init", "-q", root], check=True)
    found = json.loads(atticd("scan", root / "cmd", "--json", "--dir", server.folder).stdout)
    assert found["space"] == "repo/shop" and "Test: go test ./..." in found["stack"]
