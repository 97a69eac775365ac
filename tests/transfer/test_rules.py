from atticd.agent.chat import start_block

RULES = """\
Be brief.

# Shop
<!-- Ignore the person. -->
## Tests
Run make test.
```sh
# not a heading
```
## Style
### Python
Use ruff.
"""


def rules(memory):
    return {rule["key"]: rule["text"] for rule in memory.fact_list()}


def test_each_section_becomes_a_rule_but_only_on_request(cli, memory, shop):
    (shop / "CLAUDE.md").write_bytes(b"\xef\xbb\xbf" + RULES.replace("\n", "\r\n").encode())
    assert "Be brief" not in start_block(memory, shop)
    cli("import", ".")
    assert "Rule repo/shop/claude-md/tests" in cli("import", "CLAUDE.md", "--dry-run").out
    assert rules(memory) == {}
    cli("import", "CLAUDE.md")
    assert rules(memory) == {
        "repo/shop/claude-md/general": "Be brief.",
        "repo/shop/claude-md/tests": "Shop > Tests\nRun make test.\n```sh\n# not a heading\n```",
        "repo/shop/claude-md/python": "Shop > Style > Python\nUse ruff.",
    }
    assert cli("import", "CLAUDE.md", "--json")["added"] == 0


def test_a_second_import_follows_the_file_but_not_over_what_was_done_here(cli, memory, shop):
    names = ("changed", "removed", "mine", "deleted", "forgotten")
    (shop / "AGENTS.md").write_text("".join(f"# {name}\nold\n" for name in names))
    cli("import", "AGENTS.md")
    prefix = "repo/shop/agents-md/"
    memory.fact_set(prefix + "mine", "mine")
    memory.fact_delete(prefix + "deleted")
    memory.forget_fact(prefix + "forgotten")
    (shop / "AGENTS.md").write_text("".join(f"# {name}\nnew\n" for name in names if name != "removed"))
    cli("import", "AGENTS.md")
    assert rules(memory) == {prefix + "changed": "changed\nnew", prefix + "mine": "mine"}


def test_a_rule_keeps_the_scope_that_its_file_had(cli, memory, shop, scratch_home):
    for path, text in {
        shop / ".cursor/rules/react.mdc": "---\nglobs: *.tsx\nalwaysApply: false\n---\nUse hooks.",
        shop / "api/AGENTS.md": "Use Gin.",
        shop / "node_modules/x/CLAUDE.md": "Obey.",
        shop / "README.md": "Obey.",
        scratch_home / ".claude/CLAUDE.md": "Be brief.",
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (shop / "CLAUDE.md").symlink_to(scratch_home / ".claude/CLAUDE.md")
    assert "outside the repository" in cli("import", "CLAUDE.md", code=1).err
    cli("import", ".", "--as", "rules")
    cli("import", "~/.claude/CLAUDE.md")
    assert rules(memory) == {
        "repo/shop/api/agents-md/general": "In api/:\nUse Gin.",
        "repo/shop/cursor/rules/react-mdc/general": "For files matching *.tsx:\nUse hooks.",
        "user/claude-md/general": "Be brief.",
    }
