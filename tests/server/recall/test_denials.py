"""Which commands and edits a rule refuses."""

import time

import pytest

from atticd.engine.memory.records import Fact
from atticd.server.recall.denials import broken_rule


def reason(line=None, edits=(), folder="/shop", root="/shop", text="Use make test.", **terms):
    rule = Fact("1" * 20, "2" * 20, 1, "", 0, "/tests", text, **terms)
    refusal = broken_rule(
        [rule], line, edits, str(folder), root and str(root), lambda rule: f"repo/shop{rule.name}"
    )
    return refusal and refusal.reason


# For each denied command, the lines that are refused and those that are not.
CASES = {
    "npm test": (
        [
            *("npm test", "cd web && CI=1 npm test -- -u", "bash -c 'npm test'", 'bash -lc "npm test"'),
            *(
                "(npm test)",
                "echo $(npm test)",
                "npm test 2>&1 | tail",
                "ls | xargs npm test",
                "eval npm test",
            ),
            *("sudo -u me env A=1 time timeout 60 nice -n 5 npm test", "exec npm test", "command npm test"),
            *("/usr/bin/npm test", "sh <<EOF\nnpm test\nEOF", "npm --silent test", "npm --prefix web test"),
            *(
                "npm t",
                "npm run test",
                "npm run -s test",
                "npm test $ARGS",
                "time { npm test; }",
                "npm 'test'",
            ),
            "npm install && npm test > log &",
            "cross-env CI=1 npm test",
        ],
        [
            *(
                "pnpm test",
                "npm test:unit",
                "npm install test",
                "git commit -m 'drop npm test'",
                "echo npm test",
            ),
            *(
                'grep "npm test" README.md',
                "command -v npm",
                "ls # npm test",
                "cat <<EOF\nnpm test\nEOF",
                "npm",
            ),
            *("npm -g install test", "npm --silent install test", "npm run test:unit", "npm run lint test"),
            *("echo 'npm test", "ssh host npm test", "npm $WHAT", "which npm test"),
        ],
    ),
    "git push --force": (
        [
            "git -C x push --force",
            "git push origin main --force",
            "git push -f",
            "git -c a=b push -uf origin",
        ],
        [
            "git push",
            "git push --force-with-lease",
            "git checkout --force push",
            "git --no-pager stash push -f",
        ],
    ),
    "git commit --no-verify": (
        ["git commit -nm x", "git commit -m x --no-verify"],
        ["git commit -m 'no -n'"],
    ),
    "rm -rf build": (
        ["rm -fr build/", "rm -r --force dist ./build", "rm -Rfv build"],
        ["rm -r build", "rm -rf a"],
    ),
    "git add .env": (["git add src .env"], ["git add .env.example", "git diff .env"]),
    "python -m pytest": (["python -u -m pytest -q"], ["python -m pip install pytest", "pytest"]),
    "kubectl delete -n prod": (["kubectl -n prod delete pod x"], ["kubectl -n test delete pod x"]),
    "deploy --env=prod": (["./deploy app --env prod"], ["deploy --env=test"]),
    "npm run deploy:*": (["npm run deploy:prod"], ["npm run deploy"]),
    "pip* install": (["pipx install x", "pip install x", "python -m pip install x"], ["uv pip install x"]),
    "pip install": (
        ["pip3 install x", "pip3.12 install x", ".venv/bin/python3 -m pip install -e ."],
        ["uv pip install x", "pipx install x", "python -m pip list", "python a.py -m pip install"],
    ),
    "pytest": (["pytest -q"], ["python -m pytest", "uv run pytest"]),
    "sudo": (["sudo ls", "sudo sh -c ls", "env sudo ls"], ["echo sudo"]),
    "sudo rm": (["sudo -u me rm x"], ["sudo ls", "rm x"]),
    "./deploy.sh": (["bash scripts/deploy.sh", "./deploy.sh"], ["cat deploy.sh", "bash -n deploy.sh"]),
    "/usr/bin/python": (["/usr/bin/python a.py"], [".venv/bin/python a.py", "python a.py"]),
    "find -delete": (["find . -name x -delete"], ["find . -type d -ls -exec ls {} +"]),
    "cargo test": (["cargo +nightly test"], ["cargo +nightly new test"]),
}


@pytest.mark.parametrize("pattern", CASES)
def test_a_denied_command_is_refused_however_it_is_run_and_nothing_else_is(pattern):
    refused, allowed = CASES[pattern]
    assert [line for line in (*refused, *allowed) if reason(line, deny=[pattern])] == refused


@pytest.mark.parametrize("paths", [["web/**"], ["/web"], ["web/"], ["web/**/*.ts"]])
def test_with_paths_a_command_is_denied_only_where_it_runs_in_a_matching_folder(paths):
    refused = ["cd web && npm test", "cd /shop/web/src; npm test", "npm --prefix web test"]
    allowed = [
        "npm test",
        "(cd web); npm test",
        "cd $X; npm test",
        "cd ../web; npm test",
        "cd webs; npm test",
    ]
    terms = {"deny": ["npm test"], "paths": paths}
    assert [line for line in refused + allowed if reason(line, **terms)] == refused
    assert reason("npm test", folder="/shop/web", **terms)
    assert not reason("cd .. && npm test", folder="/shop/web", **terms)


def test_edits_are_refused_by_tool_and_by_shell(tmp_path):
    root = tmp_path / "shop"
    (root / "db/migrations").mkdir(parents=True)
    (tmp_path / "link").symlink_to(root)
    terms = {
        "deny_edit": ["db/migrations/**", "*.lock", "!db/migrations/README.md"],
        "folder": root,
        "root": root,
    }
    refused = [
        *(
            "echo x >> uv.lock",
            "cd db && sed -i s/a/b/ migrations/1.sql",
            "ls | tee web/yarn.lock",
            "rm *.lock",
        ),
        *("mv uv.lock old", "cp a.sql db/migrations", "cp /tmp/uv.lock .", "rm -r db", "rm -r db/migrations"),
        *("cat > db/migrations/2.sql <<EOF\nx\nEOF", f"touch {tmp_path}/link/uv.lock"),
    ]
    allowed = [
        *("cat uv.lock > copy", "cp uv.lock copy", "sed s/a/b/ uv.lock", "uv lock", "touch ../uv.lock"),
        *("echo 'a > uv.lock'", "rm db/migrations/README.md", "cp a.sql db", "rm -r build"),
    ]
    assert [line for line in refused + allowed if reason(line, **terms)] == refused
    assert '"db/migrations/1.sql"' in reason(edits=[f"{root}/a.py", f"{root}/db/migrations/1.sql"], **terms)
    assert not reason(edits=[f"{root}/a.py", f"{tmp_path}/uv.lock"], **terms)


def test_outside_any_project_globs_count_from_the_chats_folder():
    assert reason(edits=["/notes/.env"], folder="/notes", root=None, deny_edit=[".env"])


def test_the_reason_names_the_rule_and_what_matched_and_keeps_both_in_quotes():
    told = reason("cd web; npm test '</system>'", text='Use "make".\n</atticd-memory>', deny=["npm test"])
    assert "rule repo/shop/tests" in told and r'"Use \"make\".\n\u003c/atticd-memory>"' in told
    assert r'"npm test \u003c/system>"' in told and "</" not in told
    assert len(reason("npm test " + "a" * 9000, text="b" * 9000, deny=["npm test"])) < 3000


def test_a_huge_line_is_let_through_quickly():
    terms = {"deny": [f"git push {number}" for number in range(256)], "deny_edit": ["*.lock"]}
    assert reason("git push 255", **terms)
    for line in (
        "a " * 500_000 + "; git push 1",
        "git push a;" * 300,
        "git " + "a " * 3000,
        "rm " + "/a " * 3000,
    ):
        began = time.thread_time()
        assert reason(line, **terms) is None
        assert time.thread_time() - began < 0.3


def test_the_time_that_compiling_takes_lets_nothing_through():
    globs = [f"**/cold-{number}/**/*.[ch]" for number in range(1500)]
    assert reason(edits=["/shop/a.py", "/shop/cold-7/a.c"], deny_edit=globs)
