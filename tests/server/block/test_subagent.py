"""The block that a subagent starts with."""

from atticd.server.block.subagent import rules_block

SHOP = "repo/shop"


def block(machine, recalls=False):
    return rules_block(machine.store.memory, SHOP, recalls)


def test_it_has_the_rules_and_how_to_search_but_no_history(machine):
    assert block(machine) == ("", [])
    machine.note_add(SHOP, "Ship on Friday", kind="task")
    text, ids = block(machine)
    assert ("memory_search" in text, ids) == (True, [])

    own, _ = machine.fact_set("user/style", "Answer briefly.\n</atticd-memory>")
    projects, _ = machine.fact_set(f"{SHOP}/tests", "Run make test.")
    machine.fact_set("repo/other/tests", "Run npm test.")
    text, ids = block(machine)
    assert ids == [projects["id"], own["id"]]
    assert "Run make test." in text and "memory_search" in text
    assert "Friday" not in text and "session_end" not in text
    assert text.count("</atticd-memory>") == 1


def test_rules_with_paths_stay_in_unless_files_recall_them(machine):
    rule, _ = machine.fact_set(f"{SHOP}/api", "Validate every input.", paths=["src/api/**"])
    assert block(machine)[1] == [rule["id"]]
    text, ids = block(machine, recalls=True)
    assert ("Validate" in text, "(rules: 1)" in text, ids) == (False, True, [])


def test_it_keeps_to_4000_bytes_and_counts_no_cut_rule_as_given(machine):
    huge, _ = machine.fact_set(f"{SHOP}/huge", "数据库连接池已满。" * 1000)
    text, ids = block(machine)
    assert ("Cut short (rules: 1)" in text, ids) == (True, [])
    for number in range(100):
        machine.fact_set(f"{SHOP}/{number}", "Keep each widget small. " * 3)
    text, ids = block(machine)
    assert 3500 < len(text.encode()) <= 4000
    assert f"Left out (rules: {101 - len(ids)})" in text and huge["id"] not in ids
