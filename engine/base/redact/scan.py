"""Picks out the few places in a text that could hold a secret, and hands each to the finder for its kind.

This runs on every write, and a general pattern costs ten times as much per byte as a search for fixed
characters. Every finder looks only a bounded distance around its place, which keeps the time linear.
"""

import re
import string

from atticd.engine.base.redact import addresses, commands, forms, tables
from atticd.engine.base.redact.cues import COMPILED, LONG_WORD, Cues
from atticd.engine.base.redact.labels import label_of
from atticd.engine.base.redact.looks import is_code, look
from atticd.engine.base.redact.named import named

_WORD_CHARACTERS = (string.ascii_letters + string.digits + "_-+/.").encode()
_SHAPE = bytes(ord("w" if byte in _WORD_CHARACTERS else " ") for byte in range(256))
_LONG_WORD = b"w" * forms.KEY_CHARACTERS_MIN
_TEXT_CHARACTERS_MIN = 10
_PGPASS_COLONS = 4
# A text of nothing but these, in short words, has no room for a secret.
_PROSE_CHARACTERS = (string.ascii_letters + " \n.,;()-/").encode()
_UNUSUAL_WORD = b"w" * 12

# Parts of the words that label a secret, and of the commands that take one. Each pattern starts with one
# fixed letter, which the matcher skips to quickly. Its key lists cues, one of which every match needs.
_STEM_PATTERNS = {
    b"key|token|cookie": rb"k(?:ey(?!word|board)|en(?<=token)(?!iz)|ie(?<=cookie))",
    b"pass|pw|psk|phrase|pdo(": rb"p(?:asswd -(?<=htpasswd -)|ass(?!e[sd]|ing|ive)|w|sk|hrase|do\()",
    b"cret|cred|echo |ctl |curestring|c alias|connect(|connection(|mnemonic": (
        rb"c(?:re[td]|ho(?<=echo) |tl |urestring| alias|onnect(?:ion)?\(|(?<=mnemonic))"
    ),
    b"auth": rb"uth(?<=auth)(?!or[^i]|enticat(?:ion |ed))",
    b"login|log in|logged in|sign in|gnin(|gn_in(|jwt.sign(": (
        rb"g(?:in(?<=login)| in(?<=log in)|ged in(?<=logged in)|n in(?<=sign in)|n_?in\(|n\((?<=jwt\.sign\())"
    ),
    b"identified ": rb"fied(?<=identified) ",
    b"bearer": rb"bearer",
}
_STEMS = [(1 << number, re.compile(pattern)) for number, pattern in enumerate(_STEM_PATTERNS.values())]
_CUES = Cues([*_STEM_PATTERNS], _WORD_CHARACTERS, forms.KEY_CHARACTERS_MIN)
_EVERY_CUE = -1
# These label only long values, so they are looked for only before a long word.
_RARE_STEM = re.compile(rb"sess|sid\b|sig\b|salt|pepper|private\b|jwt|pat\b")
_RARE_STEM_REACH = 40
_FOREIGN_STEMS = ("ontraseña", "ароль", "密码", "密钥", "パスワード", "비밀번호")
_FOREIGN_STEM = re.compile("|".join(_FOREIGN_STEMS))


def has_unmistakable_secret(text: str) -> bool:
    """Whether it has one that is known by its form alone, or a password in a URL."""
    if "@" in text and any(addresses.in_urls(text)):
        return True
    if len(text) < forms.KEY_CHARACTERS_MIN:
        return False
    words = _long_words(text.encode("ascii", "replace").translate(_SHAPE))
    return bool(words and _by_form(text, words))


def places(text: str) -> int:
    """Roughly how many places `secrets` has to judge. Where they are many, nearly all its time goes to them."""
    lowered = text.encode("ascii", "replace").lower()
    stems = sum(len(stem.findall(lowered)) for _, stem in _STEMS)
    return stems + sum(map(text.count, ("@", " -", " /", *_FOREIGN_STEMS)))


def _long_words(shape: bytes) -> list[tuple[int, int]]:
    words, end = [], 0
    while (start := shape.find(_LONG_WORD, end)) >= 0:
        end = shape.find(b" ", start)
        end = len(shape) if end < 0 else end
        words.append((start, end))
    return words


def _by_form(text: str, words: list[tuple[int, int]]) -> list[tuple[int, int]]:
    spans = [span for start, end in words for span in forms.keys(text, start, end)]
    return [*spans, *forms.private_keys(text)] if "V" in text and "PRIVATE KEY" in text else spans


def secrets(text: str) -> list[tuple[int, int]]:
    """Where each secret starts and ends. They come in no order, and may overlap."""
    if len(text) < _TEXT_CHARACTERS_MIN:
        return []
    encoded = text.encode("ascii", "replace")  # one byte a character, so offsets agree
    cued = _CUES.found_in(encoded) if COMPILED else _EVERY_CUE  # interpreted, that costs more than it saves
    return _secrets(text, encoded, cued) if cued or _may_have_uncued(text) else []


def _may_have_uncued(text: str) -> bool:
    """Whether it has what one of the finders needs that go by no cue."""
    if _has_foreign_stem(text):
        return True
    if "@" in text or (":" in text and (text.count(":") >= _PGPASS_COLONS or " /u" in text)):
        return True
    return "-" in text and commands.OPTION.search(text) is not None


def _has_foreign_stem(text: str) -> bool:
    return not text.isascii() and any(map(text.__contains__, _FOREIGN_STEMS))


def _secrets(text: str, encoded: bytes, cued: int) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    shape, signs = encoded.translate(_SHAPE), encoded.translate(None, _PROSE_CHARACTERS)
    if signs in (b"", b"'") and shape.find(_UNUSUAL_WORD) < 0:
        return spans
    lowered = encoded.lower()
    stems: list[tuple[int, int]] = []
    for bit, stem in _STEMS:
        if cued & bit:
            stems += map(re.Match.span, stem.finditer(lowered))
    if cued & LONG_WORD and (words := _long_words(shape)):
        spans += _by_form(text, words)
        for start, _ in words:
            stems += map(re.Match.span, _RARE_STEM.finditer(lowered, max(0, start - _RARE_STEM_REACH), start))
    if _has_foreign_stem(text):
        stems += map(re.Match.span, _FOREIGN_STEM.finditer(text))
    if stems:
        stems.sort()
        spans += named(text, stems)
        spans += commands.after_phrases(text, lowered, stems)
        if "\n" in text:
            spans += tables.in_tables(text, stems)
        if "'" in text or '"' in text:
            spans += commands.in_calls(text)
            spans += tables.in_inserts(text) if b"values" in lowered else ()
        if "=" in text and b"cookie" in lowered:
            spans += addresses.in_cookies(text)
    # Looking for one character is several times quicker than looking for a few.
    if "@" in text:
        spans += addresses.in_urls(text)
        spans += addresses.before_hosts(text)
    if ":" in text and signs.count(b":") >= _PGPASS_COLONS:
        spans += addresses.in_pgpass(text)
    if ":" in text and "/" in text and " /u" in text:
        spans += commands.in_switches(text)
    if "-" in text and commands.OPTION.search(text):
        spans += commands.in_options(text)
    if stems or spans:  # so that the verdicts keep no piece of this text in memory
        for judge in (label_of, look, is_code):
            judge.cache_clear()
    return spans
