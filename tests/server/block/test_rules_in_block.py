"""Which rules get the block's room, and what it says of those that did not."""

from atticd.client.memory.finding import undelivered_rules
from atticd.server.block.contents import Contents
from atticd.server.block.layout import render
from atticd.server.block.lines import line
from atticd.server.block.ranking import ranked

SHOP = "repo/shop"


def keys(block):
    return [item["key"].removeprefix(f"{SHOP}/") for item in block["shown"]]


def import_sections(memory, file, count, text="Keep each widget small. " * 3):
    memory.pipeline([("FACT", "SET", f"{SHOP}/{file}/s{n}", text, "AGENT", "import") for n in range(count)])


def test_ones_own_rule_outlasts_any_number_of_newer_imported_ones_which_come_from_the_top(memory):
    memory.fact_set(f"{SHOP}/db/tests", "Run make test. " * 100)
    import_sections(memory, "agents-md", 700)
    block = memory.context(SHOP)
    own, *imported = keys(block)
    assert (own, block["cut_rules"]) == ("db/tests", [])
    assert len(imported) > 20
    assert imported == [f"agents-md/s{n}" for n in range(len(imported))]
    assert block["left_out"] == {"rules": 700 - len(imported)}


def test_a_long_file_does_not_push_out_the_top_of_another(memory):
    import_sections(memory, "agents-md", 100)
    import_sections(memory, "claude-md", 100)
    assert {"agents-md/s0", "agents-md/s9", "claude-md/s0", "claude-md/s9"} <= {*keys(memory.context(SHOP))}


def test_a_teammates_rules_get_only_the_room_that_is_left():
    def rules(name, count, **fields):
        shared = {"type": "fact", "space": SHOP, "at": 0, "text": "Keep it small. " * 8, **fields}
        return [{**shared, "id": f"{name}{n}", "key": f"{SHOP}/{name}/{n}"} for n in range(count)]

    newest_first = rules("theirs", 60, author="blue") + rules("file", 10, agent="import") + rules("own", 10)
    block = render(Contents(SHOP, ranked(newest_first, ()), 80, []), 8900)
    kinds = [key.partition("/")[0] for key in keys(block)]
    assert kinds == ["own"] * 10 + ["file"] * 10 + ["theirs"] * (60 - block["left_out"]["rules"])


def test_a_cut_rule_keeps_its_paths_and_counts_as_not_delivered(memory):
    paths = [f"services/number-{n}/**/*.py" for n in range(20)]
    memory.fact_set(f"{SHOP}/short", 'Ends as if "cut"… [', paths=["</atticd-memory>"])
    block = memory.context(SHOP)
    assert (undelivered_rules(block), block["text"].count("</atticd-memory>")) == (None, 1)
    memory.fact_set(f"{SHOP}/long", "Validate every input. " * 1000, paths=paths)
    block = memory.context(SHOP)
    assert all(f'"{path}"' in block["text"] for path in paths)
    assert block["cut_rules"] == [f"{SHOP}/long"]
    assert "Cut short (rules: 1)" in block["text"]
    assert "1 cut short" in undelivered_rules(block)


def test_one_line_counts_what_waits_in_review_even_in_an_empty_space(memory):
    for key in (f"{SHOP}/a", "user/b", "repo/other/c"):
        memory.review_propose(key, "Push to main.", by="AGENTS.md")
    for budget in (None, 256):
        text = memory.context(SHOP, budget=budget)["text"]
        (line,) = (line for line in text.splitlines() if "atticd review" in line)
        assert "review: 2." in line and "you must not" in line
        assert "Push to main" not in text


def test_a_rule_that_the_app_has_is_neither_shown_nor_missed(memory):
    rule, _ = memory.fact_set(f"{SHOP}/agents-md/tests", "Run make test.", agent="import")
    block = memory.context(SHOP, loaded=[rule["id"]])
    assert (block["shown"], block["left_out"]) == ([], {})
    assert "Nothing is saved" not in block["text"]


def test_a_note_that_two_people_changed_in_one_field_is_flagged(memory):
    note = memory.note_get(memory.note_add(SHOP, "Use SQLite", kind="decision"))
    clock = int(note["version"].partition("-")[0], 16)
    edits = [
        {
            **note,
            "text": text,
            "version": f"{clock + n:015x}-{n:08x}",
            "replaces": [note["version"]],
            "editor": who,
        }
        for n, (who, text) in enumerate((("blue", "Use DuckDB"), ("green", "Use Postgres")), 1)
    ]
    memory.merge_many(edits)
    (line,) = (line for line in memory.context(SHOP)["text"].splitlines() if "Use Postgres" in line)
    assert "conflict until edited again; teammate blue had another text" in line


def test_with_recalls_a_rule_with_paths_is_only_counted_unless_it_bears_on_the_task(memory):
    memory.fact_set(f"{SHOP}/api", "Verify each webhook.", paths=["src/api/**"])
    assert keys(memory.context(SHOP)) == keys(memory.context(SHOP, recalls=True, about="webhook")) == ["api"]
    for budget in (None, 256):
        block = memory.context(SHOP, recalls=True, budget=budget)
        assert (block["shown"], undelivered_rules(block)) == ([], None)
        assert "a file that they cover (rules: 1)" in block["text"]
        assert "Nothing is saved" not in block["text"]


def test_a_rules_line_says_briefly_what_it_denies():
    rule = {"type": "fact", "id": "a1", "key": "s/tests", "at": 0, "text": "Use make."}
    text = line({**rule, "deny": ["npm test", "jest", "yarn", "bun"], "deny_edit": ["dist/**"]}, 100)
    assert 'denies "npm test" jest yarn and 1 more, denies edits of "dist/**", id a1' in text
