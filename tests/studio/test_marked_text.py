from hypothesis import given
from hypothesis import strategies as st

from atticd.studio.marked_text import diff

texts = st.lists(st.sampled_from(["a", "bc", " ", "\n", ".", "连"]), max_size=30).map("".join)


@given(texts, texts)
def test_a_diff_holds_both_texts(old, new):
    changes = diff(old, new)
    assert "".join(text for role, text in changes if role != "added") == old
    assert "".join(text for role, text in changes if role != "removed") == new


def test_a_changed_phrase_is_one_change():
    assert diff("Use npm test here", "Use make check here") == [
        ("same", "Use "),
        ("removed", "npm test"),
        ("added", "make check"),
        ("same", " here"),
    ]


def test_one_word_changed_in_a_long_text_is_found():
    around = "word " * 50_000
    changes = diff(f"{around}old {around}", f"{around}new {around}")
    assert changes[1:3] == [("removed", "old"), ("added", "new")]
    assert sum(len(text) for _, text in changes) < 1000
