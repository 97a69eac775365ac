import base64
import gzip
import html
import json
import pickle
import zlib
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atticd.engine.base.needle import Needle

TEXTS = ["José García", 'pa/ss"wo\\rd&100%41', "one\ntwo 🔑", "C:\\new\\table", "пароль <секрет>"]
ENCODINGS = {
    "JSON": json.dumps,
    "JSON, upper-case hex": lambda text: "".join(f"\\u{unit:04X}" for unit in utf16_units(text)),
    "JSON, escaped slashes": lambda text: json.dumps(text).replace("/", "\\/"),
    "JSON three times": lambda text: json.dumps(json.dumps({"a": json.dumps(text)})),
    "Python": ascii,
    "Python bytes": lambda text: repr(text.encode()),
    "octal": lambda text: "".join(f"\\{byte:03o}" for byte in text.encode()),
    "JavaScript": lambda text: "".join(f"\\u{{{ord(each):x}}}" for each in text),
    "URL": lambda text: quote(text, safe=""),
    "URL twice": lambda text: quote(quote(text)),
    "form": lambda text: urlencode({"q": text, "page": 2}),
    "JSON in a URL in JSON": lambda text: json.dumps(f"https://example.com/?q={quote(json.dumps(text))}"),
    "HTML": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace"),
    "hex": lambda text: text.encode().hex().upper(),
    "base64": lambda text: base64.b64encode(text.encode()),
    "base64 for URLs": lambda text: base64.urlsafe_b64encode(text.encode()).rstrip(b"="),
    "JSON in base64": lambda text: base64.b64encode(json.dumps({"n": text}).encode()),
    "gzip in base64": lambda text: base64.b64encode(gzip.compress(text.encode())),
    "JSON in zlib in base64 in JSON": lambda text: json.dumps(
        {"body": base64.urlsafe_b64encode(zlib.compress(json.dumps(text).encode())).decode().rstrip("=")}
    ),
    "wrapped base64": lambda text: base64.encodebytes(b"\xff" * 52 + text.encode()),
    "wrapped base64 of JSON, in JSON, with CRLF": lambda text: json.dumps(
        base64.encodebytes(json.dumps("x" * 52 + text).encode()).decode().replace("\n", "\r\n")
    ),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 BE": lambda text: text.encode("utf-16-be"),
    "pickle": pickle.dumps,
    "gzip": lambda text: gzip.compress(json.dumps(text).encode()),
    "zlib": lambda text: zlib.compress(text.encode()),
}


def utf16_units(text):
    data = text.encode("utf-16-be")
    return [int.from_bytes(data[start : start + 2]) for start in range(0, len(data), 2)]


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_a_text_is_found_however_it_is_encoded_and_its_neighbour_is_not(encode):
    for text in TEXTS:
        for before, after in (("", ""), ("a", " and"), ("ab", "!"), ("abc", "")):
            assert Needle(text).excerpt(encode(before + text + after)), text
            assert Needle(text).excerpt(encode(f"{before}{text[:-1]}#{after}")) is None, text


def test_an_escaped_text_is_found_in_any_case_and_shown_decoded():
    assert Needle("JOSÉ").excerpt(b'{"name": "Jose\\u0301"}')
    assert Needle("josé").excerpt(b'{"name": "Jos\\u00c9"}') == '{"name": "JosÉ"}'
    assert Needle("José").excerpt("José".encode("latin-1")) == "José"


def test_code_and_chance_are_not_taken_for_an_encoding():
    assert Needle("a b").excerpt("total = a+b") is None
    assert Needle("abc").excerpt("commit 616263 and YWJj") is None


@given(st.lists(st.sampled_from([*"\\uUx{}%&#;+=d8f09 ", "\\ud800", "\\u{d800}", "\\U001fffff", "&#55296;"])))
def test_broken_escapes_are_read_past(pieces):
    assert Needle("é!").excerpt("".join(pieces) + " \\u00e9!").encode()
