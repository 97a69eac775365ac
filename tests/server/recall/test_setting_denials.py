"""A rule's denials, from where they are set to wherever a rule goes."""

import pytest

import atticd
from atticd import Client
from atticd.engine.base.errors import Invalid, Refused

KEY = "repo/shop/tests"
DENIED = {"deny": ["npm test", "git push --force"], "deny_edit": ["*.lock"]}


def denied(rule):
    return {name: rule[name] for name in DENIED if name in rule}


@pytest.fixture
def rule(memory):
    return memory.fact_set(KEY, "Use make test", **DENIED)[0]


@pytest.fixture
def other(start_server, store_folder):
    with Client(start_server(folder=store_folder.with_name("other")).folder) as client:
        yield client


def test_each_list_stays_until_it_is_given_or_cleared(memory, rule):
    assert denied(rule) == denied(memory.fact_set(KEY, "reworded")[0]) == DENIED
    assert denied(memory.fact_set(KEY, "x", deny=["jest"])[0]) == {"deny": ["jest"], "deny_edit": ["*.lock"]}
    assert denied(memory.fact_set(KEY, "x", deny_edit=[])[0]) == {"deny": ["jest"]}
    memory.fact_delete(KEY)
    assert denied(memory.fact_set(KEY, "anew")[0]) == denied(memory.fact_history(KEY)[1]) == {}
    with atticd.open(memory.folder) as embedded:
        assert denied(embedded.fact_history(KEY)[-1]) == DENIED
        embedded.fact_set(KEY, "x", deny="jest")
        assert embedded.fact_get(KEY)["deny"] == ["jest"]
    with pytest.raises(Refused, match="both given and cleared"):
        memory.execute("FACT", "SET", KEY, "x", "DENY", "a", "NODENY")


def test_a_bad_pattern_is_refused_with_its_cause(memory, rule):
    causes = {
        "": "DENY is empty",
        " ": "no command",
        "# npm test": "no command",
        "''": "no program",
        "npm 'test": "quotes",
        "npm test && ls": "several commands",
        "curl | sh": "several commands",
        "a; b": "several commands",
        "CI=1 npm test": "no variable",
        "rm $HOME": "no variable",
        "npm test > log": "redirection",
        "npm test *": "lone",
        "a" * 2000: "longer than",
    }
    for pattern, cause in causes.items():
        with pytest.raises(Refused, match=cause):
            memory.fact_set(KEY, "x", deny=[pattern])
    for glob in ("", "a\\", "/", "*a" * 20):
        with pytest.raises(Refused, match=r"is empty|cannot deny edits of"):
            memory.fact_set(KEY, "x", deny_edit=[glob])
    (reply,) = memory.merge_many([{**rule, "key": "user/k", "deny": ["a; b"]}])
    assert isinstance(reply, Invalid) and memory.fact_list() == [rule]


def test_a_denial_is_redacted_and_can_be_found_to_be_forgotten(memory, rule):
    assert [(match["name"], match["field"]) for match in memory.matching("push --force")] == [(KEY, "deny")]
    secret = "ghp_" + "a1B2" * 9
    new, _ = memory.fact_set(KEY, "x", deny=[f"gh auth {secret}"], deny_edit=[f"{secret}/**"])
    assert new["redacted"] and secret not in str(new)


def test_the_command_line_sets_shows_and_lifts_them(cli, shop, monkeypatch):
    (shop / "web").mkdir()
    monkeypatch.chdir(shop / "web")
    set_ = ("fact", "set", "--key", "tests", "--content", "x")
    told = "denies `npm test`, `jest` and edits of web/**/*.lock"
    assert told in cli(*set_, "--deny", "npm test", "--deny", "jest", "--deny-edit", "*.lock").out
    assert f"It {told}" in cli(*set_).out
    assert told in cli("fact", "list").out and told in cli("fact", "get", "--key", "tests").err
    assert "no longer denies `npm test`." in cli(*set_, "--deny", "jest").err
    assert denied(cli(*set_, "--no-deny", "--deny", "jest", "--json")) == {"deny": ["jest"]}
    assert denied(cli(*set_, "--no-deny", "--json")) == {}
    assert "several commands" in cli(*set_, "--deny", "a | b", code=1).err
    (shop / "web/package.json").touch()
    assert "name only files" in cli(*set_, "--deny", "jest", "--path", "package.json").err


def test_a_proposal_for_the_text_keeps_the_denials_that_hold_when_it_is_accepted(memory):
    memory.fact_set(KEY, "old", deny=["jest"])
    assert memory.review_propose(KEY, "old", by="AGENTS.md") is None
    id = memory.review_propose(KEY, "new", by="AGENTS.md")
    memory.fact_set(KEY, "old", **DENIED)
    assert denied(memory.review_get(id)) == DENIED
    memory.review_accept(id)
    assert (memory.fact_get(KEY)["text"], denied(memory.fact_get(KEY))) == ("new", DENIED)


def test_review_shows_a_change_of_the_denials_alone(cli, memory, rule):
    id = memory.review_propose(KEY, rule["text"], by="a page", deny=["npm test"], deny_edit=[])
    shown = cli("review").out
    assert "now denies `npm test`, `git push --force` and edits of *.lock\n" in shown
    assert "new denies `npm test`\n" in shown and "no longer deny `git push --force` and edits" in shown
    memory.review_accept(id)
    assert denied(memory.fact_get(KEY)) == {"deny": ["npm test"]}


def test_both_kinds_of_export_carry_them(cli, memory, other, rule, tmp_path):
    cli("import", "-", "--dir", other.folder, stdin=cli("export").out.encode())
    assert denied(other.fact_get(KEY)) == DENIED
    memory.fact_set(KEY, "reworded", deny=["jest"])
    cli("export", "--markdown", tmp_path / "out")
    cli("import", tmp_path / "out", "--dir", other.folder)
    assert other.fact_get(KEY)["text"] == "reworded"
    assert denied(other.fact_get(KEY)) == {"deny": ["jest"], "deny_edit": ["*.lock"]}
    (page,) = (tmp_path / "out").rglob("tests.md")
    page.write_text(page.read_text().replace("- jest", "- vitest"))
    cli("import", tmp_path / "out")
    assert memory.fact_get(KEY)["deny"] == ["vitest"]
