"""What pyproject.toml asks for, on each platform. `make check-wheels` checks that it can be had."""

import ast
import json
import os
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from atticd.client import Client
from atticd.engine.base.search_settings import NO_RUNTIME
from support.server import atticd, wait_until

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = [Requirement(line) for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["team"]]


def test_every_library_that_is_imported_is_declared():
    imported = set()
    for file in (
        file for folder in ("atticd", "engine", "protocol") for file in (ROOT / folder).rglob("*.py")
    ):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                imported.add(node.module.partition(".")[0])
    owners = packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"atticd"}
    needed = {canonicalize_name(owners.get(name, [name])[0]) for name in libraries}
    assert "anyio" in needed
    assert needed - {canonicalize_name(requirement.name) for requirement in REQUIRED} == set()


@pytest.mark.parametrize(
    ("machine", "darwin", "last_python"),
    [
        ("x86_64", None, 14),
        ("aarch64", None, 14),
        ("arm64", 25, 14),
        ("arm64", 22, 13),
        ("x86_64", 24, 13),
        ("x86_64", 21, 0),
        ("x86_64", 19, 0),
    ],
)
def test_the_models_runtime_is_asked_for_just_where_it_has_a_wheel(machine, darwin, last_python):
    (runtime,) = (requirement for requirement in REQUIRED if requirement.name == "onnxruntime")
    system = {
        "sys_platform": "darwin" if darwin else "linux",
        "platform_machine": machine,
        "platform_version": f"Darwin Kernel Version {darwin}.6.0: root:xnu" if darwin else "#1 SMP Debian",
    }
    for minor in range(11, 17):
        assert runtime.marker.evaluate({**system, "python_version": f"3.{minor}"}) == (minor <= last_python)


def test_without_the_runtime_search_goes_by_words_and_doctor_and_status_say_why(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys; sys.modules.update(onnxruntime=None, numkong=None)"
    )
    environment = {name: value for name, value in os.environ.items() if name != "ATTICD_MODEL"}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (str(tmp_path), os.environ.get("PYTHONPATH"))))
    environment["HF_HOME"] = str(tmp_path / "hub")
    environment["PATH"] = str(tmp_path)

    def run(*arguments):
        done = atticd(*arguments, "--dir", tmp_path / "store", env=environment, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    try:
        (search,) = (check for check in json.loads(run("doctor", "--json")) if check["subject"] == "search")
        assert search["status"] == "warn" and f"{NO_RUNTIME} (no onnxruntime or numkong" in search["message"]
        with Client(tmp_path / "store", start=False) as client:
            client.note_add("user", "Users log in through Clerk")
            assert [hit["text"] for hit in client.search("clerk")] == ["Users log in through Clerk"]
            wait_until(lambda: client.info()["model"] == "unavailable")
        assert NO_RUNTIME in run("status")
        assert not (tmp_path / "hub").exists(), "a model that cannot be run is not downloaded"
    finally:
        run("stop")
