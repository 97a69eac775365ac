import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atticd.engine.search.words import analyser, passages

FOUND = {
    "Run tests with make test. Never npm test.": ["how do I run the tests?", "running", "NPM"],
    "getUserById is slow": ["UserById", "getUserById", "getuserbyid", "get_user_by_id", "user"],
    "see src/user_repo.py:42": ["user repo", "user_repo.py", "src/user_repo.py", "userRepo"],
    "parseHTTPResponse": ["http response", "HTTPResponse"],
    "pass --no-cache-dir": ["--no-cache-dir", "cache"],
    "needs Python v3.11.7": ["3.11.7", "3.11", "v3.11"],
    "error TS2345, then ERR_CONN_RESET": ["ts2345", "2345", "ERR_CONN_RESET"],
    "written in C++": ["C++", "c++"],
    "ported to C#": ["c#"],
    "Node.js 20": ["nodejs", "node.js", "node"],
    "数据库连接池已满": ["连接池", "数据库", "池"],
    "キャッシュ削除スクリプト": ["キャッシュ", "削除", "ｷｬｯｼｭ"],
    "데이터베이스를 백업합니다": ["데이터베이스", "백업"],
    "使用Redis缓存": ["redis", "缓存"],
    "Ошибка подключения к базе": ["ошибки", "БАЗА"],
    "café": ["cafe", "CAFÉ", "cafe\u0301"],
    "Straße": ["STRASSE"],
}
MISSED = [("written in C++", "C#"), ("Python 3.11.7", "3.1"), ("port 5432", "5433"), ("Postgres", "post ")]
ODD_QUERIES = [
    "don't",
    "a/b",
    "status: done",
    '"open',
    "C++",
    "NOT",
    "*",
    "",
    " ",
    "\0",
    "(",
    "a AND",
    "🙂",
    "\u0301",
]


@pytest.mark.parametrize("indexed", [False, True])
def test_words_are_found_as_programmers_write_them(library, indexed):
    for number, text in enumerate([*FOUND, *(text for text, _ in MISSED)]):
        library.add(text, f"space-{number}")
    if indexed:
        library.index()
    for number, (text, queries) in enumerate(FOUND.items()):
        for query in queries:
            for order in ("best", "newest")[: 2 - query.endswith("?")]:
                assert library.texts(query, spaces=(f"space-{number}",), order=order) == [text], query
    for number, (_, query) in enumerate(MISSED, len(FOUND)):
        assert library.texts(query, spaces=(f"space-{number}",)) == [], query


def test_a_whole_identifier_beats_its_parts(library):
    whole = library.add("getUserById returns null")
    library.add("get the id of the user")
    assert library.ids("getUserById")[0] == whole


def test_no_query_is_an_error(learned):
    learned.add("don't set status: done in a/b, NOT in C++")
    learned.index()
    for mode in ("hybrid", "words", "meaning"):
        for order in ("best", "newest"):
            found = {query for query in ODD_QUERIES if learned.search(query, mode=mode, order=order)}
            assert not found & {"*", "(", "🙂"}
            assert mode == "meaning" or found >= {"don't", "a/b", "status: done", "C++", "NOT"}


@settings(max_examples=300)
@given(st.text(max_size=30) | st.text("aBcD_-.+#19 /éİßǅ连池キｷﬁ½\u0301ж", max_size=12))
def test_any_text_is_found_by_itself(text):
    held = set(analyser.terms(text).split())
    assert all(word.is_in(held) for word in analyser.query_words(text))
    assert all(0 <= start < end <= len(text) for start, end in passages.marks(text, frozenset(held)))


def test_a_long_hit_carries_the_passage_that_matched(library):
    text = "Filler about nothing. " * 200 + "The ConnectionPool ran dry at night. " + "More filler. " * 200
    library.add(text)
    (hit,) = library.search("connection pools", highlight=True)
    assert hit["text"] == text
    assert hit["passage"].startswith("The ConnectionPool ran dry")
    assert text[hit["passage_at"] :].startswith(hit["passage"])
    assert [hit["passage"][start:end] for start, end in hit["marks"]] == ["ConnectionPool"]
