import random
import re
import runpy
from pathlib import Path

from atticd.engine.base.redact import scan
from atticd.engine.base.redact.cues import LONG_WORD, Cues

FORMS = runpy.run_path(Path(__file__).parents[3] / "bench" / "secrets_forms.py")


def test_it_finds_just_what_a_search_for_each_cue_finds():
    draw = random.Random(1)

    def letters(alphabet, most):
        return bytes(draw.choices(alphabet, k=draw.randint(1, most)))

    for _ in range(100):
        groups = [{letters(b"abc ", 6) for _ in range(3)} for _ in range(7)]
        cues = Cues([*map(b"|".join, groups)], b"abcABC", 8)
        for text in (letters(b"abcABC \xff", 40) for _ in range(20)):
            found = sum(1 << n for n, group in enumerate(groups) if any(cue in text.lower() for cue in group))
            assert cues.found_in(text) == found + LONG_WORD * bool(re.search(b"[a-cA-C]{8}", text))


def test_every_stem_has_its_cue():
    """The texts are the patterns' own pieces, joined at random, so that each branch of each is reached."""
    draw = random.Random(1)
    for bit, stem in scan._STEMS:
        words = re.findall(rb"[a-z]+|[ (._-]", stem.pattern)
        pieces = [*words, *(word[:-1] for word in words), *(word[1:] for word in words)]
        texts = (b"".join(draw.choices(pieces, k=3)) for _ in range(20_000))
        matched = [text for text in texts if stem.search(text)]
        assert matched and all(scan._CUES.found_in(text) & bit for text in matched)


def test_the_quick_way_finds_what_the_long_way_does(monkeypatch):
    monkeypatch.setattr(scan, "COMPILED", True)
    for _, _, text in FORMS["filled"](FORMS["ALL"], 1):
        long_way = scan._secrets(text, text.encode("ascii", "replace"), -1)
        assert scan.secrets(text) == long_way, text
