"""Queries as people ask them: about a time or open work, as a paste or a path, or half typed."""

import time
from datetime import datetime

import pytest

from atticd.engine.search.query import Query
from atticd.engine.search.words.completion import complete
from support.searching import SPACE, days_ago

ERROR = "sqlalchemy.exc.TimeoutError: QueuePool limit of size 5 overflow 10 reached"
LESSON = f"`{ERROR}` means that a view leaked its session"


def at(written):
    return int(datetime.fromisoformat(f"2026-{written}+00:00").timestamp() * 1000)


@pytest.fixture
def wednesday(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: at("09-16 15:00") / 1000)


def noise(lines, start=0):
    def word(number):
        return "".join(chr(97 + int(digit)) for digit in f"{number:04}")

    numbers = range(start, start + lines)
    return "".join(
        f'  File "/app/{word(n)}.py", line {n}, in {word(n)}\n    run_{word(n)}(x)\n' for n in numbers
    )


def test_a_question_about_a_time_alone_lists_that_period(library, wednesday):
    older = library.add("Chose Stripe", kind="decision", at=at("09-08 10:00"))
    summary = library.add("Rebuilt the cart", kind="summary", at=at("09-15 09:00"))
    decision = library.add("Prices are cents", kind="decision", at=at("09-15 10:00"))
    turn = library.add("run it again", kind="turn", at=at("09-15 11:00"))
    library.add("Yesterday was long", at=at("02-01 10:00"))
    told = library.add("The disk filled up yesterday", at=at("09-16 08:00"))
    for step in (lambda: None, library.index):
        step()
        for query, expected in {
            "what did we do yesterday": [summary, decision, turn, told],
            "last week": [older],
            "what did we deploy last week?": [older],
            "what did we decide since Monday?": [decision],
            "what happened between September 7 and Sept 9": [older],
            "what happened in April": [],
            "what happened from Monday to Friday": [older],
            "what did we decide from Monday until Friday": [older],
            "where did we leave off": [summary, told, decision, older],
        }.items():
            assert library.ids(query, zone="UTC", count=4) == expected, query
    assert library.ids("yesterday", zone="UTC", kinds=("turn",)) == [turn]
    assert library.ids("what did we do today", zone="+1400") == []
    assert library.ids("what did we do two days ago", zone="-1100", kinds=("summary",)) == [summary]


def test_beside_a_subject_a_time_is_favoured_and_nothing_is_lost(library, wednesday):
    for number in range(150):
        library.add(f"deploy {number}", at=at("08-01 10:00"))
    inside = library.add("The deploy needs a new token for the registry", at=at("03-10 10:00"))
    library.add("Bought a plant", at=at("03-11 10:00"))
    telling = library.add("The deploy in March lost the cache", at=at("06-01 10:00"))
    library.index()
    found = library.ids("deploy in March", count=200)
    assert set(found[:2]) == {inside, telling} and len(found) == len(set(found)) == 152
    assert [
        id for offset in range(0, 160, 40) for id in library.ids("deploy in March", count=40, offset=offset)
    ] == found
    assert library.ids("the deploy 27 weeks ago")[0] == inside
    assert telling in library.ids("what happened in March")
    assert library.ids("walrus in March") == [telling]


def test_what_is_left_to_do_gives_the_open_tasks(library):
    urgent = library.add("Rotate the keys", kind="task", importance=5, at=days_ago(9))
    bug = library.add("The cart drops an item", kind="bug", at=days_ago(2))
    task = library.add("Translate the cart", kind="task")
    library.memory.update_note(library.add("Paint the cart", kind="task"), state="done")
    disk = library.add("No space left on device")
    for query in ("what is left to do", "What's left?", "open tasks", "what should I work on next?", "todo"):
        assert library.ids(query) == [urgent, task, bug], query
    assert library.ids("any open bugs?") == [bug]
    assert set(library.ids("what is left to do on the cart")[:2]) == {task, bug}
    assert library.ids("no space left") == [disk]
    assert library.ids("open tasks and bugs") == [urgent, task, bug]
    debugger = library.add("Attach the debugger", kind="task", at=days_ago(1))
    library.add("The debugger", kind="note")
    assert library.ids("what is left to do on the debugger")[0] == debugger


def test_words_for_open_work_still_find_the_notes_that_have_them(library):
    notes = {
        "backlog": library.add("The listen backlog is 4096"),
        "next steps": library.add("Next steps: measure it again", kind="summary"),
        "where do we track open issues?": library.add("Open issues live in Linear"),
    }
    library.add("what are the next steps?", kind="turn")
    assert library.ids("backlog") == [notes["backlog"]]
    task = library.add("Translate the cart", kind="task")
    for query, note in notes.items():
        assert note in library.ids(query), query
    assert library.ids("next steps") == [task, notes["next steps"]]


@pytest.mark.parametrize("store", ["library", "learned"])
def test_a_paste_is_searched_by_its_telling_lines(store, request):
    library = request.getfixturevalue(store)
    lesson, remark = library.add(LESSON), library.add("`lease lost for shard` is harmless after a resize")
    asked = library.add("Invoices are numbered without gaps")
    for number in range(12):
        library.add(f"The app has a file that we run, with a line for step {number}")
    library.index()
    for paste, expected in (
        (f"Traceback (most recent call last):\n{noise(300)}{ERROR}", lesson),
        (f"{noise(900)}{ERROR}\n{noise(900, 900)}", lesson),
        (f"{noise(200)}2026-03-14 10:22:01 INFO lease lost for shard 7", remark),
        (f"{noise(200)}INFO lease lost for shard 7\n{noise(200, 200)}", remark),
        (f"{noise(200)}are invoices numbered with gaps?", asked),
        (" ".join(noise(200).split()) + f" {ERROR}", lesson),
    ):
        assert library.ids(paste)[0] == expected, paste[-80:]
    assert library.ids(f"look\n{noise(50)}{ERROR}\n{noise(50, 50)}thanks", clear=True, patient=False) == [
        lesson
    ]
    assert library.ids(f"fix this\n{noise(50)}KeyError: 'x'\nthanks", clear=True, patient=False) == []


def test_what_every_traceback_says_finds_nothing(library):
    library.add("The most recent call wins")
    assert library.ids(f"Traceback (most recent call last):\n{noise(30)}ZebraError: stripes missing") == []
    assert len(library.ids("Traceback (most recent call last):\n" * 30)) == 1  # it has nothing else to go by


def test_a_file_name_alone_finds_what_is_tied_to_it(learned):
    tied = learned.add("Prices are whole cents", files=["src/auth/login.py"])
    learned.add("Users log in with a password, on a login page in Python")
    node = learned.add("We pin Node.js 22")
    learned.add("Formatted on save", files=["**/*.js"])
    assert (learned.ids("login.py")[0], learned.ids("Node.js")[0]) == (tied, node)


def test_a_path_finds_what_is_tied_to_it(library):
    for number in range(15):
        library.add(f"Ada keeps code for the shop at home, in src, {number}")
    tied = library.add("Tokens expire at midnight", files=["src/auth/login.py"], at=1)
    folder, glob = (
        library.add("Owned by Bo", files=["src/auth/"]),
        library.add("Typed", files=["src/**/*.py"]),
    )
    library.add("Another one", files=["login.py"])
    library.memory.set_fact(f"{SPACE}/care", "Ask first", paths=["src/auth/**"])
    library.store.log.commit()
    rule = library.memory.fact(f"{SPACE}/care").id
    for path in (
        "/home/ada/code/shop/src/auth/login.py",
        r"C:\shop\src\auth\login.py:12",
        "src/auth/login.py",
    ):
        assert library.ids(path, count=4) == [tied, folder, rule, glob], path
    assert library.ids("why do tokens expire in `/home/ada/code/shop/src/auth/login.py`?")[0] == tied
    grouped = library.add("Rendered once", files=["app/(auth)/in/page.tsx"], at=1)
    library.add("The auth page of the shop app is a tsx page", files=["app/(cart)/in/page.tsx"])
    assert library.ids("/srv/shop/app/(auth)/in/page.tsx")[0] == grouped
    recent = library.add("Refresh is off", files=["src/auth/login.py"], at=days_ago(3), importance=1)
    assert library.ids("src/auth/login.py three days ago")[0] == recent


def test_a_match_on_a_superseded_note_gives_its_successor(library):
    old = library.add("Tests run through tox", kind="decision")
    between = library.add("Tests run through nox", supersedes=[old])
    new = library.add("CI calls pytest directly", kind="decision", supersedes=[between])
    library.memory.update_note(library.add("tox is slow"), state="superseded")
    for step in (lambda: None, library.index):
        step()
        (hit,) = library.search("why did we stop using tox?")
        assert hit["id"] == new and (hit["instead_of"]["id"], hit["instead_of"]["text"]) == (
            old,
            "Tests run through tox",
        )
    assert library.ids("tests pytest") == library.ids("tox", states=("open",)) == [new]
    assert library.ids("tox", states=("done",)) == library.ids("nox", kinds=("note",)) == []
    assert old in library.ids("tox", states=("superseded",))


@pytest.mark.parametrize("indexed", [False, True])
def test_a_half_typed_word_is_found_and_completed(library, indexed):
    whole = {"authe": "Authentication", "getUse": "getUserById", "résu": "Résumé", "post": "Postgres"}
    whole |= {"get_use": "getUserById", "resu": "Résumé", "authenticati": "Authentication"}
    ids = {word: library.add(f"About {word}") for word in set(whole.values())}
    library.add("The auth team posted a flush")
    if indexed:
        library.index()
    for start, word in whole.items():
        assert ids[word] in library.ids(start), start
        everywhere = library.searcher.filter(Query(""))
        completed = complete(library.searcher.words, start, everywhere)
        assert completed is None if start == "post" else completed.lower() == word.lower()
    assert complete(library.searcher.words, "auth", everywhere) is None
    assert library.ids("postg ") == library.ids("symptoms of flu") == []
