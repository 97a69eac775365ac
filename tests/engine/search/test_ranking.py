import pytest

from atticd.engine.base.errors import Refused
from atticd.engine.base.search_settings import SearchSettings
from atticd.engine.search.indexing.hints import Use
from support.searching import SPACE, days_ago

NEAR_DUPLICATES = [
    ("which port does the API listen on?", "The API listens on 8443", "The API listens on 9443"),
    ("how do I run the tests?", "Use make test, never npm test", "Use npm test, never make test"),
    ("may we deploy on Friday?", "Deploy on Fridays", "Never deploy on Fridays"),
    ("timeout", "Timeout 30s", "Timeout: 90s, 120s"),
    ("database for orders", "Use Postgres, not MongoDB, for orders", "Use MongoDB, not Postgres, for orders"),
    (
        "cache lifetime",
        "The cache lifetime is 5 minutes",
        "The cache lifetime is now 10 minutes on every host",
    ),
]


@pytest.mark.parametrize("store", ["library", "learned"])
def test_the_newer_of_two_near_duplicates_comes_first(store, request):
    library = request.getfixturevalue(store)
    cases = [(query, *pair) for query, one, other in NEAR_DUPLICATES for pair in ((one, other), (other, one))]
    for number, (_, older, newer) in enumerate(cases):
        library.add(older, str(number), importance=5)
        library.add(newer, str(number))
    for step in (lambda: None, library.index):
        step()
        for number, (query, older, newer) in enumerate(cases):
            assert library.texts(query, spaces=(str(number),)) == [newer, older]


def test_the_last_of_many_values_comes_first(learned):
    for port in (80, 8080, 443, 8443, 3000, 5000, 8000, 8888, 9000, 4000, 8081, 8001, 22, 21, 25, 7391):
        learned.add(f"The API listens on port {port}")
    assert learned.texts("which port?")[0].endswith("7391")


def test_a_newer_near_duplicate_does_not_answer_for_another_subject(learned):
    clerk, old_port = learned.add("The web app uses Clerk for login"), learned.add("The API listens on 8443")
    learned.add("The web app uses Tailwind for layout")
    learned.add("The API listens on 9443")
    assert learned.ids("web app authentication")[0] == clerk
    assert learned.ids("API on 8443")[0] == old_port


def test_importance_recency_and_use_settle_ties(library):
    def order(first, second, word):
        one, other = library.add(f"{word} red", **first), library.add(f"{word} blue", **second)
        return one, other

    important = order({"importance": 4, "at": 1}, {"at": 1}, "walrus")
    recent = order({"at": days_ago(1)}, {"at": days_ago(100)}, "penguin")
    used = order({"at": 1}, {"at": 1}, "otter")
    library.searcher.uses = {used[0]: Use(2, 0)}
    for word, expected in (("walrus", important), ("penguin", recent), ("otter", used)):
        hits = library.search(word)
        assert tuple(hit["id"] for hit in hits) == expected
        assert hits[0]["score"] > hits[1]["score"]


def test_they_never_bury_a_clearly_better_match(library):
    better = library.add("The webhook retries forever", at=1, importance=1)
    library.memory.update_note(better, state="archived")
    favourite = library.add("The webhook secret rotates", importance=5)
    library.searcher.uses = {favourite: Use(1000, 0)}
    assert library.ids("webhook retries") == [better, favourite]


def test_recency_halves_as_set_and_rules_do_not_decay(library, monkeypatch):
    def recency():
        parts = {hit["type"]: hit["explain"] for hit in library.search("walrus", explain=True)}
        return [round(parts[kind]["recency"] / parts[kind]["words"] / 0.05, 1) for kind in ("note", "fact")]

    library.add("walrus", at=days_ago(69))
    long_ago = days_ago(1000)
    with monkeypatch.context() as past:
        past.setattr("atticd.engine.base.names.now_ms", lambda: long_ago)
        library.memory.set_fact(f"{SPACE}/animal", "walrus")
    assert recency() == [0.5, 1]
    monkeypatch.setenv("ATTICD_HALF_LIFE_DAYS", " 23 ")
    library.restart(half_life_days=SearchSettings.from_environment().half_life_days)
    assert recency() == [0.1, 1]


@pytest.mark.parametrize("given", ["0", "-1", "soon", "nan"])
def test_a_bad_half_life_is_named(given, monkeypatch):
    monkeypatch.setenv("ATTICD_HALF_LIFE_DAYS", given)
    with pytest.raises(Refused, match="ATTICD_HALF_LIFE_DAYS"):
        SearchSettings.from_environment()


def test_an_answer_is_lifted_by_the_turn_that_asked(library):
    library.add("Which broker does the queue need?", kind="turn", session="a")
    answer = library.add("RabbitMQ, because a queue there survives restarts", kind="turn", session="a")
    library.add("The queue is long", kind="turn", session="b")
    assert library.ids("queue broker")[1] == answer


@pytest.mark.parametrize("store", ["library", "learned"])
def test_turns_never_crowd_out_rules_decisions_and_lessons(store, request):
    library = request.getfixturevalue(store)
    library.memory.set_fact(f"{SPACE}/schema", "Never edit a database migration once it has been merged")
    library.add(
        "Every database migration is written with Alembic, and reviewed by two", kind="decision", at=1
    )
    library.add("A migration that adds a column locks the whole table in production", kind="lesson", at=1)
    for number in range(400):
        library.add(f"run database migration {number}", kind="turn", session=str(number // 20))
    library.index()
    hits = library.search("database migration", explain=True)
    assert {hit.get("kind", "rule") for hit in hits} == {"rule", "decision", "lesson", "turn"}
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    for hit in hits:
        parts = [value for name, value in hit["explain"].items() if name not in ("bm25", "cosine")]
        assert sum(parts) == pytest.approx(hit["score"], abs=1e-3)
