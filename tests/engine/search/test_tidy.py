"""Plans and close notes. Carrying plans out is tested through the command line."""

import time

import pytest

from atticd.engine import limits
from atticd.engine.memory import views
from atticd.engine.memory.merge import merge
from atticd.engine.search.indexing.hints import Use
from atticd.engine.search.likeness.related import related
from atticd.engine.search.likeness.tidy import Planner
from support.searching import SPACE, days_ago


def plan(library):
    library.store.log.commit()
    return Planner(library.searcher, SPACE).plan(90, 2)


def changed(changes):
    return [change["note"]["id"] for change in changes]


def grouped(groups):
    return [[note["id"] for note in group] for group in groups]


def test_only_old_unused_notes_of_low_importance_are_archived(library):
    old = {"at": days_ago(100), "importance": 2}
    idle, once_used, used, edited = (
        library.add(word, **old) for word in ("walrus", "otter", "seal", "whale")
    )
    library.add("young", at=days_ago(80), importance=1)
    library.add("important", at=1, importance=3)
    library.add("a turn", kind="turn", **old)
    library.add("elsewhere", "user", **old)
    library.memory.update_note(edited, text="narwhal")
    theirs = {**library.memory.view(library.memory.note(idle)), "id": "f" * 20, "author": "ada"}
    merge(library.memory, views.encode(theirs))
    library.searcher.uses = {once_used: Use(9, days_ago(95)), used: Use(1, days_ago(5))}
    found = plan(library)
    assert (changed(found["archive"]), found["fold"]) == ([once_used, idle], [])


def test_only_exact_copies_are_folded_and_into_one_that_has_all_they_have(library):
    kept = library.add("Use pnpm", importance=4, tags=["js"], at=1)
    copies = [library.add("Use pnpm"), library.add("Use pnpm", tags=["js"])]
    library.add("Use pnpm", files=["package.json"])
    library.add("Use pnpm", kind="decision")
    library.add("Use pnpm.")
    for _ in range(2):
        library.add("ok", kind="turn")
    assert {(change["note"]["id"], change["by"]) for change in plan(library)["fold"]} == {
        (c, kept) for c in copies
    }


def test_the_note_that_stays_is_not_archived_while_a_copy_is_in_use(library):
    library.add("walrus", at=1, importance=2)
    copy = library.add("walrus", importance=1)
    found = plan(library)
    assert (changed(found["fold"]), found["archive"]) == ([copy], [])


def test_a_run_is_bounded_and_says_what_it_left(library, monkeypatch):
    monkeypatch.setattr(limits, "TIDY_CHANGES_MAX", 3)
    for number in range(7):
        library.add(f"walrus {max(number, 1)}", at=1, importance=1)
    found = plan(library)
    assert (len(found["fold"]), len(found["archive"]), found["left"]) == (1, 2, 4)


@pytest.mark.parametrize("store", ["library", "learned"])
def test_near_duplicates_are_listed_and_never_changed(store, request):
    library = request.getfixturevalue(store)
    ports = [library.add(f"The API listens on {port}", kind="decision") for port in (8443, 9443)]
    tasks = [
        library.add(text, kind="task") for text in ("Fix the login redirect", "Fix login redirect in Safari")
    ]
    for text in ("Prices are stored as cents", "数据库连接池已满", "今天下午部署新版本"):
        library.add(text)
    library.add("Translate the storefront", kind="task")
    library.index()
    found = plan(library)
    assert (grouped(found["contradictions"]), grouped(found["tasks"])) == ([ports[::-1]], [tasks[::-1]])
    assert found["fold"] == found["archive"] == []


def test_the_model_groups_notes_that_share_no_phrase(learned):
    tasks = [learned.add(text, kind="task") for text in ("Add dark mode to settings", "Support a dark theme")]
    assert grouped(plan(learned)["tasks"]) == [tasks[::-1]]


def test_related_notes_are_open_ones_of_the_same_space(library):
    alike, looser = library.add("Use make test, never npm test"), library.add("The test database is SQLite")
    library.memory.update_note(library.add("Use make test"), state="done")
    library.add("Use make test, never npm test", "user")
    library.add("Use make test, never npm test", kind="turn")
    library.memory.set_fact(f"{SPACE}/tests", "Use make test, never npm test")
    note = library.add("Use npm test, never make test")
    library.store.log.commit()
    for close, expected in ((False, [alike, looser]), (True, [alike])):
        assert [
            hit["id"] for hit in related(library.searcher, note, 5, close, time.monotonic() + 60)
        ] == expected


def test_a_reworded_reversal_is_offered_found_first_and_listed(learned):
    old = learned.add("Sessions live in cookies", kind="decision", at=days_ago(30))
    beside = learned.add("Sessions expire after 30 idle days", kind="decision", at=days_ago(20))
    new = learned.add("Sessions move to Valkey", kind="decision", at=days_ago(10))
    learned.index()
    assert old in [hit["id"] for hit in related(learned.searcher, new, 5, True, time.monotonic() + 60)]
    assert learned.ids("where do sessions live?")[:2] == learned.ids("cookies")[:2] == [new, old]
    assert learned.ids("when do sessions expire?")[0] == beside
    assert learned.ids("cookies", until=days_ago(15))[0] == old
    assert grouped(plan(learned)["contradictions"]) == [[new, old]]
    learned.memory.update_note(new, state="archived")
    assert learned.ids("cookies")[0] == old


@pytest.mark.parametrize("store", ["library", "learned"])
def test_a_change_to_something_else_on_the_subject_does_not_come_first(store, request):
    library = request.getfixturevalue(store)
    old = library.add("Product images are stored on the web server's disk", at=days_ago(9))
    library.add("Product images no longer keep their EXIF data")
    assert library.ids("where are product images stored?")[0] == old
    assert plan(library)["contradictions"] == []


def test_lines_of_a_changelog_contradict_nothing(learned):
    for line in ("Fixed a crash when the {} is empty", "feat: share the {}", "v2.1: the {} has a counter"):
        for page in ("cart", "wishlist"):
            learned.add(line.format(page))
    for version in (20, 22):
        learned.add(f"Upgraded Node to {version} in the build image")
    assert plan(learned)["contradictions"] == []
