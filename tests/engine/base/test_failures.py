import time

import pytest

from atticd.engine.base.failures import errors_in, reads_as_failed
from atticd.engine.base.work import work_in

PYTEST = """\
    def test_total():
>       raise ValueError("not this one")
E       KeyError: 'currency'

tests/test_cart.py:14: KeyError
FAILED tests/test_cart.py::test_total - KeyError: 'currency'
1 failed, 3 passed in 0.12s"""
NODE = """\
node:internal/modules/cjs/loader:1228
  throw err;
  ^

\x1b[31mError: Cannot find module 'left-pad'\x1b[0m
    at Module._load (node:internal/modules/cjs/loader:1051:27)
  code: 'MODULE_NOT_FOUND',

Node.js v22.1.0"""
CHAINED = """\
Traceback (most recent call last):
KeyError: 'first'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
app.config.Unset: STRIPE_URL must be given"""
SIGNATURES = {
    PYTEST: "keyerror currency",
    NODE: "cannot find module left pad",
    CHAINED: "app config unset stripe_url must be given",
    "src/a.ts(3,9): error TS2304: Cannot find name 'Cart'.": "error ts2304 cannot find name cart",
    "error[E0432]: unresolved import `serde`\nerror: could not compile `shop`": "error e0432 unresolved import serde",
    "# shop\n./main.go:9:2: undefined: Total": "undefined total",
    "/usr/bin/ld: cannot find -lpq\nmake: *** [Makefile:4: all] Error 1": "cannot find lpq",
    'npm error Missing script: "lint"\nnpm error A complete log of this run can be found in: /x': "missing script lint",
    "Error: Cannot find module '@acme/ui'": "cannot find module acme ui",
    "fatal: not a git repository (or any of the parent directories): .git": (
        "not a git repository or any of the parent directories git"
    ),
}


@pytest.mark.parametrize("output", SIGNATURES, ids=SIGNATURES.values())
def test_the_line_that_says_why_is_found(output):
    error = errors_in(output)[0]
    assert (error.signature, error.is_generic, reads_as_failed(output)) == (SIGNATURES[output], False, True)


@pytest.mark.parametrize(
    "outputs",
    [
        ("bash: line 1: pnpm: command not found", "zsh: command not found: pnpm", "sh: 1: pnpm: not found"),
        ("/usr/bin/python: No module named pytest", "ModuleNotFoundError: No module named 'pytest'"),
        ("bash: cd: web: No such file or directory", "(eval):cd:1: no such file or directory: web"),
        (
            "Error: job 7f3a9c21 (pid 41) lost its lock on /tmp/a/db.lock after 1.5s",
            "2026-01-01T10:00Z Error: job 0b1e44d0-1c2d-4e5f-8a9b-aabbccddeeff (pid 9) lost its lock on C:\\ after 2s",
        ),
    ],
)
def test_one_error_has_one_signature_wherever_it_comes(outputs):
    assert len({errors_in(output)[0].signature for output in outputs}) == 1


def test_errors_about_other_things_differ():
    outputs = [f"ImportError: No module named {name}" for name in ("jinja2", "jinja", "psycopg2", "a.b")]
    assert len({errors_in(output)[0].signature for output in outputs}) == len(outputs)


def test_an_error_that_names_no_cause_is_none_or_generic():
    for output in ("", "AssertionError", "Error: exit code 1", "1 failed", "make: *** [test] Error 2"):
        assert errors_in(output) == []
    for output in (
        "SyntaxError: invalid syntax",
        "AssertionError: expected 3 to equal 4",
        "Error: Cannot find module './a'",
    ):
        assert errors_in(output)[0].is_generic


@pytest.mark.parametrize(
    "output",
    [
        "ValueError: bad price\n4 passed in 0.1s",
        "test_errors.py::test_not_found PASSED",
        "warning: unused import: cannot be helped",
        "Checked 4 files, and 0 errors were found",
        "The cache could not be read, so it was rebuilt",
    ],
)
def test_output_that_only_mentions_errors_is_no_failure(output):
    assert not reads_as_failed(output)


@pytest.mark.parametrize(
    "piece", ["a", "a.", "Error: ", "Error: x\n", "1a", "/", "\x1b[", "E   a.b1" * 49 + "\n"]
)
def test_a_megabyte_takes_little_time(piece):
    output, started = "Error: " + piece * (1_000_000 // len(piece)), time.thread_time()
    errors_in(output), reads_as_failed(output)
    assert time.thread_time() - started < 0.2


@pytest.mark.parametrize(
    ("failed", "later", "is_same"),
    [
        ("cd web && python t.py", "python3 /shop/web/t.py | tail", True),
        ("python -m pytest tests", "CI=1 uv run pytest -q tests/", True),
        ("npm test", "docker compose up -d && pnpm run test", True),
        ("cargo build", "cargo build --features tls", True),
        ("pytest", "pytest tests/test_one.py", False),
        ("pytest", "pytest -q tests/test_one.py", False),
        ("pytest a.py", "pytest a.py -k one", False),
        ("pytest -v a.py", "pytest -v b.py", False),
        ("python a.py", "black a.py", False),
        ("npm test", "npm install", False),
        ("python -c 'import a'", "python -c 'print(1)'", False),
    ],
)
def test_the_same_work_is_known_in_other_words(failed, later, is_same):
    assert any(map(work_in(failed)[-1].is_redone_by, work_in(later))) == is_same
