"""What a chat is told when a command fails."""

import itertools
import json

import pytest

from atticd.agent.chat import start_block
from atticd.client.commands import options
from atticd.engine.base.kinds import FIX
from support.transcripts import append, claude_code_work, edited, ran

NO_YAML = "Traceback (most recent call last):\n  File \"/a/b.py\", line 3\nModuleNotFoundError: No module named 'yaml'"
SYNTAX = "SyntaxError: invalid syntax"


@pytest.fixture
def learn(cli, shop, tmp_path):
    """Imports a chat with these steps."""
    numbers = itertools.count()

    def learn(*steps, folder=shop):
        name = f"chat-{next(numbers)}"
        lines = claude_code_work([("user", "Go on"), *steps], folder, name)
        cli("import", append(tmp_path / f"{name}.jsonl", lines))

    return learn


@pytest.fixture
def told(memory, shop):
    """The items that a new chat is given after this command."""
    numbers = itertools.count()

    def told(command, output, failed=True, space="repo/shop", folder=shop):
        event = options(
            space=space, root=str(shop), command=command, after=True, output=output, failed=failed
        )
        reply = json.loads(memory.execute("RECALL", "MOMENT", f"new-{next(numbers)}", str(folder), *event))
        return [line for line in reply.get("text", "").splitlines() if line.startswith("- ")]

    return told


def overcome(remedy, error=NO_YAML, command="pytest"):
    return ran(command, error, 1), ran(remedy), ran(command)


def test_an_error_that_comes_again_gets_what_ended_it_in_that_project_alone(learn, told, memory, shop, cli):
    learn(*overcome("pip install pyyaml"))
    elsewhere = NO_YAML.replace("/a/b.py", "/c/d.py")
    (item,) = told("python app.py", elsewhere)
    assert "It passed after running `pip install pyyaml`. That ended this error once." in item
    assert (
        told("pytest", NO_YAML.replace("yaml", "toml")) == told("pytest", NO_YAML, space="repo/other") == []
    )
    assert "pyyaml" not in start_block(memory, shop)
    cli("forget", "chat", "chat-0", "--yes")
    assert told("pytest", NO_YAML) == []


def test_the_remedy_that_held_most_often_is_told_with_its_record(learn, told, memory):
    for _ in range(3):
        learn(*overcome("pip install pyyaml"))
    learn(ran("pytest", NO_YAML, 1), ran("pip3 install -q pyyaml"), *overcome("uv sync"))
    (item,) = told("pytest", NO_YAML)
    assert "`pip install pyyaml`. That ended this error 3 times, and once it did not." in item
    for note in memory.latest("repo/shop", kind=FIX):
        if "uv sync" not in note["text"]:
            memory.note_update(note["id"], state="archived")
    assert "after running `uv sync`" in told("pytest", NO_YAML)[0]


def test_with_no_exit_code_the_output_decides(learn, told):
    learn(*overcome("pip install pyyaml"))
    assert told("pytest", "noise\n" * 200_000 + NO_YAML, failed=False)
    assert told("pytest", f"{NO_YAML}\n3 passed", failed=False) == []
    for command in ("cat test.log", "grep -r Error . | tail", "docker compose logs web", "gh run view --log"):
        assert told(command, NO_YAML, failed=False) == []


def test_a_generic_error_gets_no_unrelated_fix(learn, told, shop):
    learn(ran("python a.py", SYNTAX, 1), ran("python3 a.py"))
    learn(*overcome("make clean", "Error: unexpected token", "make site"))
    learn(ran("pytest", "E   AssertionError\n1 failed", 1), edited(shop / "cart.py"), ran("pytest"))
    assert "as `python3 a.py`" in told("python b.py", SYNTAX)[0]
    assert "make clean" in told("make site", "Error: unexpected token")[0]
    assert told("python3 b.py", SYNTAX) == told("npm run build", "Error: unexpected token") == []
    assert told("pytest", "E   AssertionError\n1 failed") == []


def test_a_change_of_the_line_is_told_only_where_it_could_help(learn, told, shop):
    no_web, no_openmp = (
        "bash: cd: web: No such file or directory",
        "clang: error: unsupported option '-fopenmp'",
    )
    learn(ran("cd web && npm test", no_web, 1), ran("npm test"), folder=shop / "web")
    learn(ran("make", no_openmp, 1), ran("NO_OPENMP=1 make"))
    assert told("cd web && npm start", no_web, folder=shop / "web")
    assert told("make all", no_openmp)
    assert told("cd web && npm start", no_web) == told("NO_OPENMP=1 make", no_openmp) == []


def test_a_wrong_path_or_an_edit_of_the_script_is_told_only_for_the_like(learn, told, shop):
    absent = "python: can't open file '{}': [Errno 2] No such file or directory".format
    learn(ran("python old/a.py", absent("old/a.py"), 2), ran("python new/a.py"))
    learn(ran("python a.py", "KeyError: 'currency'", 1), edited(shop / "a.py"), ran("python a.py"))
    learn(ran("python c.py", absent("c.py"), 2), ran("cd tools && python3 c.py"))
    assert "cd tools" in told("python c.py", absent("c.py"))[0]
    assert "as `python new/a.py`" in told("python old/b.py", absent("old/b.py"))[0]
    assert "after editing a.py" in told("python a.py", "KeyError: 'currency'")[0]
    assert told("python b.py", absent("b.py")) == told("python b.py", "KeyError: 'currency'") == []


def test_a_port_tells_two_services_apart(learn, told):
    refused = "Error: connect ECONNREFUSED 127.0.0.1:{}".format
    learn(*overcome("docker start db", refused(5432)))
    learn(*overcome("docker start cache", refused(6379)))
    assert "start db" in told("pytest", refused(5432))[0]
    assert "start cache" in told("pytest", refused(6379))[0]


def test_a_note_that_quotes_the_error_is_told_and_one_that_shares_its_words_is_not(told, memory):
    cases = {
        NO_YAML: ("user", "No module named yaml means that the venv is not active"),
        "ImportError: libpq.so.5: cannot open shared object file": ("repo/shop", 'For "open shared object", see apt'),
        "Error: listen EADDRINUSE: address already in use :::3000": ("repo/shop", "On EADDRINUSE, stop storybook"),
        SYNTAX: ("repo/shop", "If pytest says SyntaxError: invalid syntax, it ran under Python 2"),
    }  # fmt: skip
    for space, text in cases.values():
        memory.note_add(space, text, kind="lesson")
    memory.note_add("repo/shop", "The module named cart reads yaml, and no other does")
    memory.note_add("repo/shop", "Why is there No module named yaml?", kind="turn")
    memory.note_add("repo/other", "No module named yaml: run make deps")
    memory.note_add(
        "repo/shop", "Not from capture", kind=FIX, meta={"fix": {"error": "no module named yaml"}}
    )
    for output, (_, text) in cases.items():
        (item,) = told("pytest", output)
        assert json.dumps(text) in item
    assert told("pytest", "No module named toml") == told("node a.js", SYNTAX) == []
