"""One reader for each ecosystem. To add one, write its function and list its manifests in `survey`."""

import re
from collections.abc import Callable, Iterator

from atticd.agent.scan import frameworks
from atticd.agent.scan.project import Finding, Project, commands, known, names_in, table

Findings = Iterator[Finding]


def task_runners(project: Project) -> Findings:
    for runner, files, target in (
        ("make", ("Makefile", "makefile", "GNUmakefile"), r"^([\w -]+)::?(?![:=])"),
        ("just", ("justfile", "Justfile"), r"^@?([\w-]+)(?: [^:\n]*)?:(?!=)"),
        ("task", ("Taskfile.yml", "Taskfile.yaml"), r"^ {2,4}([\w-]+):"),
    ):
        if project.has(*files):
            targets = " ".join(re.findall(target, project.text(*files), re.MULTILINE))
            yield Finding(**commands(runner, targets.split()))


def node(project: Project) -> Findings:
    if project.has("deno.json", "deno.jsonc"):
        yield Finding("TypeScript", "Deno", test="deno test", lint="deno lint")
    if not project.has("package.json"):
        return
    package = project.json("package.json")
    needs = {*table(package, "dependencies"), *table(package, "devDependencies")}
    manager = _node_manager(project)
    scripts = [
        name for name, body in table(package, "scripts").items() if "no test specified" not in str(body)
    ]
    found = commands(f"{manager} run", scripts)
    if "test" in scripts and manager != "bun":  # `bun test` is Bun's own runner, not the script
        found["test"] = f"{manager} test"
    tools = _present(project, {"turbo.json": "Turborepo", "nx.json": "Nx", "lerna.json": "Lerna"})
    if "workspaces" in package or project.has("pnpm-workspace.yaml"):
        tools.append(f"{manager} workspaces")
    language = "TypeScript" if "typescript" in needs or project.inherits("tsconfig.json") else "JavaScript"
    yield Finding(language, manager, known(needs, frameworks.NODE), tools=tools, **found)


def _node_manager(project: Project) -> str:
    locks = {
        "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
        "yarn": ("yarn.lock",),
        "bun": ("bun.lock", "bun.lockb"),
        "npm": ("package-lock.json",),
    }
    named = str(project.json("package.json").get("packageManager")).partition("@")[0]
    found = [named] if named in locks else [name for name, files in locks.items() if project.has(*files)]
    above = project.above()
    return found[0] if found else _node_manager(above) if above else "npm"


def python(project: Project) -> Findings:
    lists = (
        "requirements.txt",
        "requirements-dev.txt",
        "requirements-test.txt",
        "Pipfile",
        "environment.yml",
    )
    if not project.has("pyproject.toml", "setup.py", "manage.py", *lists):
        return
    manifest = project.toml("pyproject.toml")
    tool, poetry = table(manifest, "tool"), table(manifest, "tool", "poetry")
    declared = [
        *(table(manifest, "project").get(key) for key in ("dependencies", "optional-dependencies")),
        *(poetry.get(key) for key in ("dependencies", "dev-dependencies", "group")),
        *(table(tool, name).get("dev-dependencies") for name in ("uv", "pdm")),
        manifest.get("dependency-groups"),
    ]
    needs = names_in(f"{declared}\n{project.text('setup.py', 'setup.cfg', *lists)}")
    signs = {
        "uv": project.inherits("uv.lock") or "uv" in tool,
        "poetry": project.has("poetry.lock") or "poetry" in tool,
        "pdm": project.has("pdm.lock"),
        "pipenv": project.has("Pipfile"),
        "conda": project.has("environment.yml"),
    }
    manager = next((name for name, present in signs.items() if present), "pip")
    run = "" if manager in ("pip", "conda") else f"{manager} run "
    used = known(needs, frameworks.PYTHON)
    tests = {
        f"{run}pytest": "pytest" in used or "pytest" in tool or project.has("pytest.ini", "conftest.py"),
        f"{run}python manage.py test": project.has("manage.py"),
        "tox": project.has("tox.ini") or "tox" in tool,
        "nox": project.has("noxfile.py"),
    }
    builder = manager if manager in ("uv", "poetry", "pdm") else "python -m"
    yield Finding(
        "Python",
        manager,
        used,
        test=next((command for command, present in tests.items() if present), None),
        build=f"{builder} build" if "build-system" in manifest else None,
        lint=f"{run}ruff check" if "ruff" in {*tool, *needs} or project.has("ruff.toml") else None,
        run=f"{run}python manage.py runserver" if project.has("manage.py") else None,
        tools=["uv workspace"] if "workspace" in table(tool, "uv") else [],
    )


def rust(project: Project) -> Findings:
    if project.has("Cargo.toml"):
        manifest = project.toml("Cargo.toml")
        needs = {*table(manifest, "dependencies"), *table(manifest, "workspace", "dependencies")}
        scope = " --workspace" if "workspace" in manifest else ""
        actions = (f"cargo {action}{scope}" for action in ("test", "build", "clippy"))
        finding = Finding("Rust", "Cargo", known(needs, frameworks.RUST), *actions)
        yield finding._replace(tools=["Cargo workspace"] if scope else [])


def go(project: Project) -> Findings:
    if project.has("go.work"):
        yield Finding(tools=["Go workspace"])
    if project.has("go.mod"):
        direct = [line for line in project.text("go.mod").splitlines() if "// indirect" not in line]
        used = known(names_in("\n".join(direct)), frameworks.GO)
        yield Finding("Go", "Go modules", used, "go test ./...", "go build ./...", "go vet ./...")


def jvm(project: Project) -> Findings:
    gradle = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
    for manager, files, program, wrapper, build in (
        ("Maven", ("pom.xml",), "mvn", "mvnw", "package"),
        ("Gradle", gradle, "gradle", "gradlew", "build"),
    ):
        if project.has(*files):
            needs = names_in(project.text(*files))
            language = "Kotlin" if any("kotlin" in name for name in needs) else "Java"
            run = f"./{wrapper}" if project.has(wrapper) else program
            yield Finding(language, manager, known(needs, frameworks.JVM), f"{run} test", f"{run} {build}")


def dotnet(project: Project) -> Findings:
    if project.has("*.csproj", "*.fsproj", "*.sln", "*.slnx"):
        language = "F#" if project.has("*.fsproj") else "C#" if project.has("*.csproj") else None
        used = known(names_in(project.text("*.csproj", "*.fsproj")), frameworks.DOTNET)
        yield Finding(language, "NuGet", used, "dotnet test", "dotnet build")


def ruby(project: Project) -> Findings:
    if project.has("Gemfile", "*.gemspec"):
        needs = names_in(project.text("Gemfile", "*.gemspec"))
        used = known(needs, frameworks.RUBY)
        tests = {
            "bundle exec rspec": "RSpec" in used or project.has(".rspec"),
            "bin/rails test": "Rails" in used,
            "bundle exec rake test": project.has("Rakefile") and project.has_folder("test"),
        }
        yield Finding(
            "Ruby",
            "Bundler",
            used,
            test=next((command for command, present in tests.items() if present), None),
            lint="bundle exec rubocop" if known(needs, {"rubocop*": "RuboCop"}) else None,
            run="bin/rails server" if "Rails" in used else None,
        )


def php(project: Project) -> Findings:
    if project.has("composer.json"):
        manifest = project.json("composer.json")
        needs = {*table(manifest, "require"), *table(manifest, "require-dev")}
        found = commands("composer run", table(manifest, "scripts"))
        runners = known(needs, {"pestphp/pest": "vendor/bin/pest", "phpunit/phpunit": "vendor/bin/phpunit"})
        tests = (found["test"], project.has("artisan") and "php artisan test", *runners)
        found["test"] = next(filter(None, tests), None)
        yield Finding("PHP", "Composer", known(needs, frameworks.PHP), **found)


def dart(project: Project) -> Findings:
    if project.has("pubspec.yaml"):
        flutter = "flutter" in names_in(project.text("pubspec.yaml"))
        tool = "flutter" if flutter else "dart"
        yield Finding("Dart", "pub", ["Flutter"] if flutter else [], f"{tool} test", lint=f"{tool} analyze")


def native(project: Project) -> Findings:
    if not project.has("CMakeLists.txt", "meson.build"):
        return
    needs = names_in(project.text("CMakeLists.txt", "meson.build"))
    language = "C++" if needs & {"cxx", "cpp", "cmake_cxx_standard"} or project.has_sources("C++") else "C"
    finding = Finding(language, None, known(needs, frameworks.NATIVE))
    if "project" not in needs:  # only a part of the build above it
        return
    if project.has("CMakeLists.txt"):
        test = "ctest --test-dir build" if needs & {"enable_testing", "ctest"} else None
        yield finding._replace(test=test, build="cmake -B build && cmake --build build", tools=["CMake"])
    else:
        build = "meson setup build && meson compile -C build"
        yield finding._replace(test="meson test -C build", build=build, tools=["Meson"])


# Ecosystems that need only a manifest's name: what it means, and the frameworks to look for in it.
_BY_NAME: dict[tuple[str, ...], tuple[Finding, dict[str, str]]] = {
    ("mix.exs",): (Finding("Elixir", "Mix", (), "mix test", "mix compile"), frameworks.ELIXIR),
    ("Package.swift",): (Finding("Swift", "SwiftPM", (), "swift test", "swift build"), frameworks.SWIFT),
    ("Podfile",): (Finding(None, "CocoaPods"), {}),
    ("build.sbt",): (Finding("Scala", "sbt", (), "sbt test", "sbt compile"), frameworks.JVM),
    ("project.clj",): (Finding("Clojure", "Leiningen", (), "lein test"), {}),
    ("deps.edn",): (Finding("Clojure", "Clojure CLI"), {}),
    ("build.zig",): (Finding("Zig", None, (), "zig build test", "zig build"), {}),
    ("stack.yaml",): (Finding("Haskell", "Stack", (), "stack test", "stack build"), {}),
    ("*.cabal",): (Finding("Haskell", "Cabal", (), "cabal test", "cabal build"), {}),
    ("dune-project",): (Finding("OCaml", "Dune", (), "dune test", "dune build"), {}),
    ("MODULE.bazel", "WORKSPACE"): (Finding(test="bazel test //...", build="bazel build //..."), {}),
    ("Dockerfile",): (Finding(tools=["Docker"]), {}),
    ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"): (
        Finding(tools=["Docker Compose"]),
        {},
    ),
    ("main.tf",): (Finding(tools=["Terraform"]), {}),
    ("Chart.yaml",): (Finding(tools=["Helm"]), {}),
    ("flake.nix",): (Finding(tools=["Nix"]), {}),
}


def by_name(project: Project) -> Findings:
    for files, (finding, titles) in _BY_NAME.items():
        if project.has(*files):
            yield finding._replace(frameworks=known(names_in(project.text(*files)), titles) if titles else ())


def _present(project: Project, titles: dict[str, str]) -> list[str]:
    return [title for name, title in titles.items() if project.has(name)]


# A task runner comes first, since a project that has one means it to be used.
READERS: tuple[Callable[[Project], Findings], ...] = (
    task_runners, node, python, rust, go, jvm, dotnet, ruby, php, dart, native, by_name,
)  # fmt: skip
