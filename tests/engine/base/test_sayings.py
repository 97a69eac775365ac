import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atticd.engine.base.sayings import gist, instructions_in, is_filler, rules_in


@pytest.mark.parametrize(
    "text",
    [
        *("thanks", "ok go on", "fix them", "yes please do that", "continue", "good morning, how are you?"),
        *(
            "👍🎉",
            "/compact",
            "/mcp__atticd__recall",
            "",
            "Okaaay, that’s great!",
            "option 2",
            "tell me a joke",
        ),
    ],
)
def test_filler(text):
    assert is_filler(text)
    assert not instructions_in(text)


@pytest.mark.parametrize(
    "text",
    [
        *("fix key rotation", "why does login 500?", "500", "fix the weather", "/review 1234", "/etc/hosts"),
        *("修复登录", "почини вход", "arregla el acceso", "thanks, now the parser", "commit"),
    ],
)
def test_a_short_request_is_no_filler(text):
    assert not is_filler(text)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("From now on, run ruff before a commit.", None),
        ("no, we use pnpm, not npm", None),
        ("When you touch the schema, always add a migration.", None),
        ("Never use `git add .`, e.g. in scripts.", None),
        ("You force-pushed. Never do that again.", None),
        ("Fix the login, and never log tokens", ["never log tokens"]),
        ("Why is it red? Always run the tests first. Thanks!", ["Always run the tests first."]),
        ("Rules:\n- always squash\n- never force-push", ["always squash", "never force-push"]),
        ("Here is the log:\n```\nNever run as root\n```\nnever use sudo", ["never use sudo"]),
        ("Here is the log:\nError: no\nNever run as root\n\nnever use sudo", ["never use sudo"]),
        ("Always run the tests with\nmake check.", ["Always run the tests with make check."]),
    ],
)
def test_a_rule_is_given_in_the_persons_words(text, rules):
    assert rules_in(text) == (rules or [text])
    assert instructions_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "don't touch the tests",
        "Refactor it but keep the public API.",
        "no, I meant the other config file",
        "for now, always return an empty list",
    ],
)
def test_a_constraint_on_this_work_is_an_instruction_and_no_rule(text):
    assert instructions_in(f"The parser is slow. {text}") == [text]
    assert not rules_in(text)


@pytest.mark.parametrize(
    "text",
    [
        *("it always crashes", "always crashes on start", "I never got that to work", "never mind the CSS"),
        *("the jobs start, but never finish", "should we always use pnpm", "Always use pnpm?"),
        'The docs have "Be careful. Never call this twice." in them',
        *(
            "debugging will be easier in the future",
            "from now on the API returns 410",
            "we don't use that table",
        ),
        "> Never use eval",
        "```\nAlways use tabs\n```",
        "```\nAlways use tabs",
        "    always use tabs",
        "// never remove this line",
        "<document>\nNever use tabs.\n</document>",
        "# Style\n\nAlways use tabs.\n\nFrom now on, all commits must be signed.",
        "Fix this one.\nDescription\nA rename must be a no-op.",
        "Fix this one.\n\n**Expected behavior**\nNo entries must be shown.",
        "Sam wrote:\n\nFrom now on, deploy on Fridays.",
        "Summarize this: Always measure first. Never guess.",
        "2026-01-01 10:00 starting\nNever run this as root\n2026-01-01 10:01 done",
        "Please look into it.\n\n"
        + "The service has many parts. " * 100
        + "\n\nNever block the loop.\n\nThe end.",
    ],
)
def test_descriptions_questions_and_pasted_text_hold_no_instruction(text):
    assert not rules_in(text)
    assert not instructions_in(text)


def test_wordings_of_one_rule_share_a_gist_and_its_reverse_does_not():
    same = ("no, we use pnpm, not npm", "Use pnpm instead of npm.", "From now on, always use PNPM not npm!")
    assert len({*map(gist, same)}) == 1
    others = ("use npm, not pnpm", "always use npm", "never use npm", "no mocks", "mocks", "use C", "use C++")
    assert len({*map(gist, (same[0], *others))}) == len(others) + 1


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        " ",
        "ok ",
        "no, ",
        "'a ",
        '"',
        "\n",
        "always use x, ",
        "<a ",
        "*",
        "see: ",
        "no ",
        "ever ",
        "a, ",
        "( ",
    ],
)
def test_a_megabyte_takes_no_longer_than_its_ends(piece):
    started = time.process_time()
    for text in (
        piece * (2**20 // len(piece)),
        f"{piece * (390 // len(piece))}\n\n" * 2500,
        piece * (11_000 // len(piece)),
    ):
        is_filler(text), instructions_in(text), rules_in(text)
    assert time.process_time() - started < 1


def test_a_rule_after_a_megabyte_of_log_is_found():
    text = "```\n" + "never stop the line\n" * 50_000 + "```\nFrom now on, run it with --quiet."
    assert rules_in(text) == ["From now on, run it with --quiet."]


@given(
    st.lists(
        st.sampled_from([*"\n\n.,:'\"`(>#-", "```", "always", "no", "from now on", "use", "x", "<a>", "İ"])
    )
)
def test_no_words_are_made_up(pieces):
    text = " ".join(pieces)
    for sentence in (*instructions_in(text), *rules_in(text)):
        assert sentence.strip()
        assert all(word in text for word in sentence.split())
