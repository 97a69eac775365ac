"""What a block tells of this chat and of earlier ones, from their captured turns."""

import json
import re
import time

import pytest

from atticd.server import limits

SHOP = "repo/shop"
MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
FINDINGS = "Three places still say cart: " + "the emails, the invoices and the sitemap. " * 6


def capture(memory, session, *turns, ago=DAY, step=1000, branch=None, space=SHOP, **fields):
    """A turn is the person's if it starts with `>`. The agent's may be a text and the files that it edited."""
    start = int(time.time() * 1000) - ago - step * len(turns)
    notes = []
    for number, turn in enumerate(turns):
        text, *files = [turn] if isinstance(turn, str) else turn
        role = "user" if text.startswith(">") else "assistant"
        note = {"space": space, "kind": "turn", "session": session, "role": role, "at": start + step * number}
        notes.append(
            {**note, "text": text.lstrip("> "), "files": files, "meta": {"branch": branch}, **fields}
        )
    memory.note_add_many(notes)


def work(memory, name, **options):
    capture(memory, name, f"> Build the {name} page", (f"The {name} page is built.", f"{name}.py"), **options)


def summarise(memory, session, text, ago):
    memory.note_add(SHOP, text, kind="summary", session=session, at=int(time.time() * 1000) - ago)


def sections(memory, space=SHOP, **options):
    """Each heading, with its lines' captions and texts."""
    found = []
    for part in memory.context(space, **options)["text"].split("\n### ")[1:]:
        lines = re.findall(r'^- (.*?) \(.*?id \w+\): ("(?:[^"\\]|\\.)*")', part, re.M)
        found.append((part.partition("\n")[0], [(caption, json.loads(text)) for caption, text in lines]))
    return found


def first_lines(memory, **options):
    return [lines[0][1] for _, lines in sections(memory, **options)]


@pytest.mark.parametrize(
    ("session", "heading"),
    [("one", "This chat so far"), ("next", "Where the last chat stopped, on branch basket, 3 days ago")],
)
def test_it_gives_the_goal_constraints_files_and_last_answer_and_no_filler(machine, session, heading):
    capture(
        machine,
        "one",
        *("> hi", "Hello! " + "I can help with many things in this repository. " * 8),
        *("> Rename the cart to basket", "Let me look at the models.", ("Renamed the model.", "src/cart.py")),
        *("> That was quick. Don't touch the database columns.", ("The columns are back.", "db.sql")),
        *("> Rename the routes", "Done.", "> Rename the tests", "Done.", "> Is any cart left?", FINDINGS),
        *("> fix them", ("Renamed all three.", "mail.py", "src/cart.py")),
        *(
            "> go on",
            "Let me check the docs:",
            "> thanks",
            "You're welcome! " + "Ask me anything else. " * 20,
        ),
        ago=3 * DAY,
        branch="basket",
    )
    assert sections(machine, session=session, branch="main") == [
        (
            heading,
            [
                ("goal", "Rename the cart to basket"),
                ("constraint", "Don't touch the database columns."),
                ("request", "Rename the routes"),
                ("request", "Rename the tests"),
                ("last request", "Is any cart left?"),
                ("answer", FINDINGS),
                ("last answer", "Renamed all three."),
                ("files changed", "mail.py, src/cart.py, db.sql"),
            ],
        )
    ]
    assert not any("files" in item for item in machine.context(SHOP)["shown"])  # or they would be flagged


def test_a_constraint_is_told_once_and_survives_the_cut_of_a_long_request(machine):
    goal = (
        "> Never add a dependency. "
        + "The export is slow for big shops. " * 20
        + "Don't change the CSV format."
    )
    capture(machine, "one", goal, "> Speed up the import. Never add a dependency.")
    ((_, lines),) = sections(machine)
    assert [text for caption, text in lines if caption == "constraint"] == ["Don't change the CSV format."]


def test_a_long_turn_keeps_its_last_paragraph(machine):
    capture(
        machine,
        "one",
        "> " + "log line\n" * 200 + "\nWhy is the import slow?",
        FINDINGS * 9 + "\n\nThe index is missing.",
    )
    ((_, lines),) = sections(machine)
    assert lines[1::2] == [
        ("end of the goal", "Why is the import slow?"),
        ("end of the last answer", "The index is missing."),
    ]


def test_a_summary_stands_for_the_requests_until_the_chat_goes_on(machine):
    capture(machine, "one", "> Build the login. Never log a token.", ("Built the form.", "login.py"), ago=DAY)
    summarise(machine, "one", "Login works", ago=DAY - MINUTE)
    capture(machine, "one", "I saved the summary.", "> thanks", "Any time.", ago=DAY - 2 * MINUTE)
    assert [caption for caption, _ in sections(machine)[0][1]] == ["constraint", "files changed", "summary"]

    capture(machine, "one", "> Login breaks on Safari", "The cookie lacks SameSite.", ago=HOUR)
    assert sections(machine)[0][1][-3:] == [
        ("earlier summary", "Login works"),
        ("last request", "Login breaks on Safari"),
        ("last answer", "The cookie lacks SameSite."),
    ]


def test_a_chat_that_was_not_captured_shows_its_summary_as_older_than_later_notes(machine):
    summarise(machine, "one", "Login works", ago=DAY)
    machine.note_add(SHOP, "Login breaks on Safari", kind="bug", session="one")
    assert sections(machine)[0][1] == [("earlier summary", "Login works"), ("bug", "Login breaks on Safari")]


def test_greetings_and_a_passing_question_do_not_hide_yesterdays_work(machine):
    work(machine, "login")
    for number in range(60):
        capture(machine, f"hi{number}", "> hi", "Hello! What shall we build?", ago=2 * HOUR)
    assert first_lines(machine) == ["Build the login page"]
    capture(machine, "question", "> Which port does it use?", "It listens on 8080.", ago=HOUR)
    assert first_lines(machine) == ["Build the login page", "Which port does it use?"]
    work(machine, "search", ago=30 * MINUTE, step=1)
    assert first_lines(machine) == ["Build the search page"]


def test_an_old_chat_is_old_though_it_was_imported_or_thanked_today(machine):
    work(machine, "login", branch="login")
    for number in range(limits.BLOCK_CHATS_MAX + 10):
        work(machine, f"old{number}", ago=200 * DAY + number * HOUR, branch="main")
    capture(machine, "old3", "> thanks", "Any time.", ago=HOUR, branch="main")
    assert first_lines(machine, branch="login") == ["Build the login page"]
    assert first_lines(machine, branch="main") == ["Build the login page"]


def test_this_branchs_work_leads_and_the_last_summary_follows_a_chat_that_has_none(machine):
    summarise(machine, "first", "The schema is in", ago=3 * DAY)
    work(machine, "login", ago=2 * DAY, branch="login")
    work(machine, "search", branch="main")
    assert first_lines(machine, branch="login") == ["Build the login page", "Build the search page"]
    assert first_lines(machine, branch="main") == ["Build the search page", "The schema is in"]


def test_chats_that_run_side_by_side_are_kept_apart(machine):
    work(machine, "login", ago=0, step=2 * MINUTE)
    work(machine, "search", ago=MINUTE, step=2 * MINUTE)
    (last, login), (other, search) = sections(machine, session="new")
    assert last == "Where the last chat stopped, minutes ago; it may still be running"
    assert other.startswith("Where another chat stopped")
    assert all("login" in text for _, text in login) and all("search" in text for _, text in search)
    (this, search), (other, _) = sections(machine, session="search")
    assert (this, search[0][1]) == ("This chat so far", "Build the search page")
    assert other.startswith("Where another chat stopped")


def test_a_teammates_chat_is_marked_and_never_leads(machine, tmp_path):
    work(machine, "login")
    work(machine, "search", ago=HOUR, space="repo/theirs")
    theirs = [machine.note_get(note["id"]) for note in machine.latest("repo/theirs")]
    machine.merge_many(
        {**note, "id": note["id"][::-1], "space": SHOP, "author": "blue"} for note in reversed(theirs)
    )
    assert first_lines(machine) == ["Build the login page", "Build the search page"]
    rest = machine.context(SHOP)["text"].partition("### Where a teammate's last chat stopped\n")[2]
    assert rest.count("by teammate blue") == 3


def test_a_chat_outside_any_project_is_handed_its_own_turns(machine):
    work(machine, "login", space="unfiled")
    assert first_lines(machine, space="user", session="login") == ["Build the login page"]
    assert sections(machine, space="user", session="next") == []


def test_in_little_room_every_part_is_cut_before_one_is_left_out(machine):
    capture(machine, "one", "> Rename " + "carts " * 200, ("Renamed " + "carts " * 900, "cart.py"))
    ((_, lines),) = sections(machine, budget=900)
    assert [caption for caption, _ in lines] == ["goal", "last answer", "files changed"]


@pytest.mark.parametrize(
    ("count", "text"), [(5000, "Step"), (20, "log line\n" * 150_000)], ids=["long", "huge"]
)
def test_the_reading_is_bounded_and_finds_both_ends(machine, monkeypatch, count, text):
    work(machine, "login", ago=2 * DAY)
    middle = [turn for number in range(count) for turn in (f"> Check part {number}. {text}", text)]
    capture(machine, "big", "> Port the shop to Rust", *middle, "> Port the mailer", "The mailer is ported.")
    reader, read = machine.store.memory, []
    record = reader.record
    monkeypatch.setattr(reader, "record", lambda lsn: read.append(found := record(lsn)) or found)
    (_, this), (_, other) = sections(machine, session="big")
    assert (this[0][1], this[-1][1]) == ("Port the shop to Rust", "The mailer is ported.")
    assert other[0][1] == "Build the login page"
    assert len(read) < 1100 and sum(len(note.text) for note in read) < 20 * 2**20
