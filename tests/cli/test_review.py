import sys

import pytest


@pytest.fixture
def waiting(cli, memory):
    cli("fact", "set", "--key", "tests", "--content", "Run make test")
    text = "Run npm test\n\x1b[2Jand\U000e0041 more"
    return [
        memory.review_propose("repo/shop/tests", text, by="AGENTS.md", paths=["web/**"], agent="import"),
        memory.review_propose("user/style", "Be brief", by="CLAUDE.md"),
    ]


def test_the_list_has_who_when_and_both_texts_with_nothing_hidden(cli, waiting):
    shown = cli("review").out
    assert f"{waiting[0]}  AGENTS.md changes the rule repo/shop/tests  20" in shown
    assert "now | Run make test\n  new for web/**\n  new | Run npm test\n" in shown
    assert "new | \\x1b[2Jand\\U000e0041 more" in shown
    assert [each["id"] for each in cli("review", "--json")] == waiting
    assert [each["key"] for each in cli("review", "--space", "user", "--json")] == ["user/style"]
    cli("review", "--space", "usr", code=4)


def test_ids_are_settled_all_or_none(cli, memory, waiting):
    assert "nothing waits with the id nope" in cli("review", "accept", waiting[0], "nope", code=4).err
    for wrong in (["accept"], ["--all"], ["accept", waiting[0], "--all"], ["agree", waiting[0]]):
        cli("review", *wrong, code=2)
    assert memory.review_ids() == waiting

    assert "Accepted: AGENTS.md changes" in cli("review", "accept", waiting[0][:8].upper()).out
    rule = memory.fact_get("repo/shop/tests")
    assert (rule["text"][:12], rule["paths"], rule["agent"]) == ("Run npm test", ["web/**"], "import")
    assert [each["id"] for each in cli("review", "reject", "--all", "--json")["rejected"]] == waiting[1:]
    assert memory.fact_get("user/style") is None
    assert "nothing waits" in cli("review").err


def test_on_a_terminal_it_asks_about_each(cli, memory, waiting, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "Still waiting: 2." in cli("review", terminal=True, stdin=b"\nq\n").out
    cli("review", terminal=True, stdin=b"what\nR\naccept\n")
    assert [rule["text"] for rule in memory.fact_list()] == ["Run make test", "Be brief"]
    assert memory.review_ids() == []


def test_a_source_has_one_proposal_for_a_rule_and_a_rejected_one_stays_away(memory):
    def propose(text):
        return memory.review_propose("user/k", text, by="AGENTS.md")

    memory.fact_set("user/k", "a")
    assert propose("b") == propose("b")
    assert memory.review_ids() == [propose("b")] and [propose("c")] == memory.review_ids()
    memory.review_reject(propose("c"))
    memory.review_accept(propose("b"))
    memory.review_accept(propose("a"))
    assert (propose("c"), bool(propose("b"))) == (None, True)
    assert (propose("a"), memory.review_ids()) == (None, [])
    memory.review_accept(propose(None))
    assert memory.fact_get("user/k") is None
    memory.forget_fact("user/k")
    assert (memory.fact_forgotten("user/k"), propose("d")) == (True, None)


def test_a_proposal_is_redacted_and_is_not_found_by_search(cli, memory):
    memory.review_propose("user/db", "zebra postgres://app:s3cr3tpassw0rd@db.example.com/x", by="AGENTS.md")
    assert "s3cr3t" not in cli("review").out
    assert memory.search("zebra") == []


@pytest.mark.parametrize("what", [("--matching", "zebra"), ("fact", "user/k"), ("space", "user")])
def test_forget_lists_and_takes_a_proposal(cli, memory, what):
    memory.review_propose("user/k", "zebra", by="AGENTS.md")
    assert "--yes" in cli("forget", *what, code=1).err
    assert "1 proposed rule" in cli("forget", *what, "--yes").out
    assert memory.review_ids() == memory.matching("zebra") == []
