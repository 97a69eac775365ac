"""Text to terms, the way programmers write. The index, the scan and queries all go through here.

Case and accents fold and words stem. `getUserById` gives its parts and itself whole, `3.11.7` stays one
term, and scripts written without spaces give overlapping pairs of characters.
"""

import re
import unicodedata
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import NamedTuple

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from atticd.engine import limits

VERSION = 1  # raise it with any change to what `terms` gives, and indexes are made again

_UNSPACED = (  # Thai and Lao, Hangul, kana, Han
    "\u0e01-\u0eff\u1100-\u11ff\uac00-\ud7af\u3005\u3041-\u3096\u30a1-\u30fa\u30fc-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003ffff"
)
_DOTTED_NUMBER = r"\d{1,20}(?:\.\d{1,20}){1,7}"
# `\w` leaves out the vowel signs of Indic scripts.
_LETTER = rf"(?:(?!{_DOTTED_NUMBER})[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_WORD = re.compile(
    rf"(?P<unspaced>[{_UNSPACED}]+)|[vV]?(?P<number>{_DOTTED_NUMBER})"
    rf"|(?P<language>[A-Za-z]{{1,5}}\+\+|[CcFf]#)(?![A-Za-z])|{_LETTER}+(?:(?:_+|[.-]){_LETTER}+)*"
)
_PLAIN_NAME = re.compile(r"[A-Za-z]++(?:[_.-][A-Za-z]++)*+")
_PART_BOUNDARY = re.compile(
    r"[._-]+|(?<=[a-zа-я])(?=[A-ZА-Я])|(?<=[A-Z\d])(?=[A-Z][a-z])(?![A-Z]s(?![a-z]))"  # but not UR|Ls
)
_NAME = re.compile(r"\w+")
_JOINT = re.compile("[._-]")
_NAME_AND_NUMBER = re.compile(r"([^\W\d]+)(\d+)|(\d+)([^\W\d]+)")
_ACCENT = re.compile("(?<![иИ])[\u0300-\u036f]|[\u064b-\u065f\u00ad]")  # й is a letter of its own
_CYRILLIC = re.compile("[а-я]")
_CHUNK_BYTES = bytes(c if c > 127 or chr(c).isalnum() or chr(c) in "._-+#" else 32 for c in range(256))
_TOKEN = re.compile(r"[^\x00-\x22\x24-\x2a,/:-@\[-^`{-\x7f]+")  # what `_CHUNK_BYTES` keeps together

_COMMON_WORDS = """a about again also am an and any are aren as at be been being both but by can could couldn
d did didn do does doesn doing don each for from had has have having he her here hers him his how i if in into
is isn it its just ll m me might must my no nor not of on or our ours re s shall she should shouldn so some
such t than that the their theirs them then there these they this those to too us ve very was wasn we were
what when where which while who whom whose why will with would wouldn you your yours"""
_COMMON = frozenset(_COMMON_WORDS.split())


def _stemmer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.raw())
    return builder.filter(Filter.ascii_fold()).filter(Filter.stemmer(language)).build()


_ENGLISH, _RUSSIAN = _stemmer("english"), _stemmer("russian")


class Word(NamedTuple):
    """One word of a query. A text holds it if it has all the parts, or the whole."""

    parts: tuple[str, ...]
    whole: str | None = None
    common: bool = False  # "the", "how": it says nothing about the subject

    @property
    def terms(self) -> tuple[str, ...]:
        return (*self.parts, self.whole) if self.whole else self.parts

    def is_in(self, held: Container[str]) -> bool:
        return self.whole in held or all(part in held for part in self.parts)


def terms(text: str) -> str:
    """All that the text can be found by, with a space before and after each term."""
    return "".join(map(_known.__getitem__, text.encode().translate(_CHUNK_BYTES).split()))


def forget_known() -> None:
    """Gives back the memory of the words seen so far."""
    _known.clear()
    _stem.cache_clear()


def length(terms: str) -> int:
    return terms.count(" ") // 2


def query_words(query: str) -> list[Word]:
    """The query's distinct words, in order."""
    words: list[Word] = []
    for match in _WORD.finditer(_fold(query)):
        if run := match["unspaced"]:
            words += (Word((pair,)) for pair in _pairs(run) or [run])
        elif match.lastgroup:
            words.append(Word((match[match.lastgroup].lower(),)))
        else:
            parts = _PART_BOUNDARY.split(match[0])
            if len(parts) == 1:
                words.append(Word((_stem(match[0]),), common=match[0].lower() in _COMMON))
            else:
                telling = [part for part in parts if part.lower() not in _COMMON] or parts
                words.append(Word(tuple(dict.fromkeys(map(_stem, telling))), _stem("".join(parts))))
    return list(dict.fromkeys(words))


def telling_words(query: str) -> list[Word]:
    """The words to rank by: common ones count only where the query has no others."""
    words = query_words(query)
    return [word for word in words if not word.common] or words


def occurrences(text: str, wanted: frozenset[str]) -> Iterator[tuple[int, int, frozenset[str]]]:
    """Start, end and terms of each place in the text that holds a wanted term."""
    for token in _TOKEN.finditer(text):
        if wanted.isdisjoint(_known[token[0].encode()].split()):
            continue
        start, end = token.span()
        pieces = [(start + m.start(), start + m.end(), m.lastgroup) for m in _WORD.finditer(token[0])]
        spans = [
            span
            for first, last, script in pieces
            for span in (_short_spans(text, first, last, wanted) if script == "unspaced" else [(first, last)])
        ]
        found = [(*span, wanted.intersection(terms(text[span[0] : span[1]]).split())) for span in spans]
        whole_token = (start, end, wanted.intersection(terms(token[0]).split()))
        yield from [place for place in found if place[2]] or [whole_token]


def squeezed(word: str) -> str:
    """Without case, accents and joints, so that `get_use` begins `getUserById`."""
    return _JOINT.sub("", _fold(word).casefold())


def words_starting(text: str, start: str) -> list[str]:
    """The text's distinct names that begin so, whole and in parts. A plain word is given in lower case."""
    begun = squeezed(start)
    found: dict[str, None] = {}
    if begun not in squeezed(text):
        return []
    for name in dict.fromkeys(_NAME.findall(unicodedata.normalize("NFC", text))):
        if begun in squeezed(name):
            parts = _PART_BOUNDARY.split(name)
            words = [part.lower() for part in parts if squeezed(part).startswith(begun)]
            found |= dict.fromkeys(words or [name] * squeezed(name).startswith(begun))
    return [*found]


def has_word(text: str, word: str) -> bool:
    """As it is written, and not only by its stem."""
    return re.search(rf"(?<![^\W_])(?i:{re.escape(word)})(?![a-z])", text) is not None


def _short_spans(text: str, start: int, end: int, wanted: frozenset[str]) -> Iterator[tuple[int, int]]:
    for at in range(start, end):
        if at + 1 < end and _fold(text[at : at + 2]) in wanted:
            yield at, at + 2
        elif _fold(text[at]) in wanted:
            yield at, at + 1


def _fold(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


@lru_cache(limits.KNOWN_WORDS_MAX // 2)
def _stem(word: str) -> str:
    word = word.casefold()[: limits.TERM_CHARACTERS_MAX]
    stemmer = _RUSSIAN if not word.isascii() and _CYRILLIC.search(word) else _ENGLISH
    return stemmer.analyze(word)[0]


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _chunk_terms(chunk: str) -> Iterator[str]:
    if _PLAIN_NAME.fullmatch(chunk):  # most chunks, and far quicker to recognise
        yield from _compound_terms(chunk)
        return
    for match in _WORD.finditer(_fold(chunk)):
        if run := match["unspaced"]:
            yield from run
            yield from _pairs(run)
        elif number := match["number"]:  # 3.11.7 is also found as 3.11
            fields = number.split(".")
            yield from (".".join(fields[:count]) for count in range(1, len(fields) + 1))
        elif match["language"]:
            yield match[0].lower()
        else:
            yield from _compound_terms(match[0])


def _compound_terms(compound: str) -> Iterator[str]:
    pieces = [_PART_BOUNDARY.split(piece) for piece in compound.split(".")]
    for parts in pieces:
        for part in parts:
            yield _stem(part)
            if halves := _NAME_AND_NUMBER.fullmatch(part):  # TS2345 is also found as 2345
                yield from (_stem(half) for half in halves.groups() if half and len(half) > 1)
        if len(parts) > 1:
            yield _stem("".join(parts))
    if len(pieces) == 2:  # a file name, or Node.js; longer chains are found by their parts
        yield _stem("".join(pieces[0] + pieces[1]))


class _KnownChunks(dict[bytes, str]):
    """Most chunks of real text have been seen before, so the interpreter only handles the new ones."""

    def __missing__(self, chunk: bytes) -> str:
        found = "".join([f" {term} " for term in _chunk_terms(chunk.decode())])
        if len(chunk) <= limits.TERM_CHARACTERS_MAX:
            if len(self) >= limits.KNOWN_WORDS_MAX:
                self.clear()
            self[chunk] = found
        return found


_known = _KnownChunks()
