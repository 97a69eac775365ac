import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from atticd.engine.base import jsonc

GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' // a, "b} \n', "/* ], */"])
STRINGS = st.sampled_from(["a", "http://x/*", '",}', "\\", "é"])
VALUES = st.recursive(
    st.none() | st.integers() | STRINGS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(STRINGS, inner, max_size=3),
    max_leaves=6,
)


def written(draw, value):
    """The value as JSON, with comments and spaces wherever they may go."""
    if not isinstance(value, dict | list):
        return json.dumps(value)
    pairs = (
        [(f"{json.dumps(key)}:", value[key]) for key in value]
        if isinstance(value, dict)
        else [("", v) for v in value]
    )
    inside = ",".join(draw(GAPS) + label + written(draw, inner) + draw(GAPS) for label, inner in pairs)
    inside += ("," if value and draw(st.booleans()) else "") + draw(GAPS)
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


@settings(max_examples=300)
@given(st.dictionaries(STRINGS, VALUES, max_size=3), VALUES, st.data())
def test_edits_mean_what_they_should_and_keep_comments(before, value, data):
    text = written(data.draw, before)
    assert jsonc.load(text) == before
    added = jsonc.put(text, ("new",), value)
    assert jsonc.load(added) == {**before, "new": value}
    restored = jsonc.drop(added, ("new",))
    assert "".join(restored.split()) == "".join(text.split())
    assert jsonc.load(restored) == before
    for key in before:
        assert jsonc.load(jsonc.drop(text, (key,))) == {k: v for k, v in before.items() if k != key}


def test_an_addition_follows_the_indentation_and_leaves_a_comment_with_its_line():
    text = '{\r\n\t"a": 1 // about a\r\n}\r\n'
    added = jsonc.put(text, ("b",), [2])
    assert added == '{\r\n\t"a": 1, // about a\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}\r\n'
    assert jsonc.drop(added, ("b",)) == text


@pytest.mark.parametrize("bad", ["[,]", "[1,,]", "/* open", "'a'", "1 2"])
def test_what_is_not_jsonc_is_refused_with_its_line(bad):
    with pytest.raises(ValueError, match="line 3"):
        jsonc.load('{ /* two\nlines */\n"a": ' + bad + "}")
