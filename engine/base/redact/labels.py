"""Says what a name, such as `DB_PASSWORD` or `token_url`, promises about the value that it labels."""

import re
from enum import Enum
from functools import lru_cache

from atticd.engine.base.redact.looks import (
    JUDGED_CHARACTERS_MAX,
    VERDICTS_MAX,
    Look,
    is_code,
    is_generated,
    is_lookalike,
    is_made_of_words,
    look,
)

NAME_CHARACTERS_MAX = 64


class Place(Enum):
    """How surely the syntax around a value makes it the value of that name."""

    SETTING = 0  # DB_PASSWORD=…, --password=…
    STRING = 1  # password = "…"
    LOOSE = 2  # the password is …


class Label(Enum):
    """For each place, the least that a value must look like to be taken for the secret."""

    PASSWORD = (Look.WORDS, Look.WORDS, Look.NUMBERED)  # people choose these
    TOKEN = (Look.WORDS, Look.NUMBERED, Look.NUMBERED)
    KEY = (Look.NUMBERED, Look.SPICED, Look.HEX)  # stripe_key, but also storage_key
    DOUBTFUL = (Look.RANDOM, Look.RANDOM, Look.RANDOM)  # key, session, token_for_bob

    def is_met_by(self, value: str, place: Place) -> bool:
        if self is Label.DOUBTFUL:
            return len(value) >= 16 and is_generated(value)
        if self is not Label.PASSWORD and len(value) < 12:
            return False
        seen, judged = look(value), value[:JUDGED_CHARACTERS_MAX]
        if seen < self.value[place.value]:
            is_chosen = is_made_of_words if place is Place.LOOSE else is_lookalike
            return self is Label.PASSWORD and is_chosen(judged)
        if place is Place.LOOSE and _QUANTITY.fullmatch(value):
            return False
        if self is Label.PASSWORD:
            if seen > Look.WORDS:
                return place is not Place.LOOSE or len(value) >= 7
            return len(value) >= (8 if place is Place.SETTING else 12)
        if self is Label.KEY and seen is Look.NUMBERED:
            return value.isalnum()
        return place is not Place.LOOSE or not _SNAKE_CASE.fullmatch(value)

    def is_met_by_word(self, value: str) -> bool:
        """For a value that may as well be a piece of code or prose."""
        judged = value[:JUDGED_CHARACTERS_MAX]
        return self.is_met_by(value, Place.LOOSE) and (not is_code(judged) or is_made_of_words(judged))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_QUANTITY = re.compile(
    r"\d{1,4}[+-]?[a-z]{1,12}(?:-[a-z]{1,12})*|[a-z_-]{1,60}\d{1,6}[_-](?:bit|byte|char|second|minute|hour|day)s?"
)
_SNAKE_CASE = re.compile(r"(?:[a-z]{2,12}_){1,4}\d{1,4}(?:_[a-z]{2,12}){1,4}")

_WORD = re.compile(r"[A-Z]?[a-zñ]+|[A-Z]+(?![a-z])|[^\W\da-zA-Z_]+")
_PASSWORD = re.compile(
    r".*(?:pass(?:w(?:or)?d|wort|phrase|code)|pwd|secret|psk)|(?:db|pg|key|store|ssh|require|user|admin|root"
    r"|smtp|mail|ftp|sql|mysql|redis|bind)?(?:pass|pw)|masterauth|.?ontraseña|.?ароль|passe"
    r"|.*(?:密码|密钥|パスワード)|비밀번호"
)
_TOKEN = re.compile(
    r".*token|(?:api|access|secret|private|app|auth|license|master)key|creds?|credentials?|bearer"
)
_TOPIC = re.compile(
    r"(?:basic)?auth|authorization|jwt|pat|tokens|secrets|passwords|[a-z]+sess(?:ion)?id"
)  # as often a subject or a pattern
_DOUBTFUL = re.compile(r".*(?:key|keys|cookie|session|sessionid|sessid)|sid|sig|salt|pepper|private")
_SECRET_KEY = _words("api secret private signing encryption master license licence auth shared")
# Before the word, these make it something that is safe to show.
_PUBLIC = _words(
    "public pub publishable site cache primary foreign sort partition range idempotency object row index "
    "lookup map hash hashed host gpg pgp ssh page next continuation cancellation pagination sync lock "
    "routing dedup request starting change update creation sequence action websocket socket resource "
    "debug storage translation project issue field registry hot short first second last render compiler "
    "by device import export product unit tag blob design color theme"
)
_OWNERS = _words("ssh gpg pgp registry project storage site host cache device product")  # but only of a key
# After the word, these only say which one it is, or how it is written.
_WHICH = _words(
    "prod production dev development staging stage test live local qa ci old new current primary "
    "secondary base value val string str text plain plaintext raw hex b data bytes confirmation confirm "
    "default v key admin ro rw"
)
# After the word, these name something about the secret.
_ABOUT = _words(
    "md id ids name names file path dir url uri arn ref hash hashed digest sha fingerprint checksum type "
    "kind length len size prefix pattern regex re chars characters alphabet format field header version "
    "env var endpoint label policy encrypted enc public pub identifier error code map column flag selector input "
    "variable algorithm"
)


def _label_of_words(words: tuple[str, ...]) -> Label | None:
    for index in reversed(range(len(words))):
        if label := _label_of_word(words[index], words[index - 1] if index else ""):
            after = words[index + 1 :]
            if label is not Label.PASSWORD and words[0] in ("public", "next") and "auth" not in words:
                return None
            if _WHICH.issuperset(after):
                return label
            return Label.DOUBTFUL if _ABOUT.isdisjoint(after) else None
    return None


def _label_of_word(word: str, before: str) -> Label | None:
    if word == "key" and before:
        if before in _SECRET_KEY:
            return Label.PASSWORD if before == "secret" else Label.TOKEN
        return None if before in _PUBLIC else Label.KEY
    if _PASSWORD.fullmatch(word):
        is_a_run = word == "pass" and before in _PUBLIC and before not in _OWNERS  # first_pass
        return None if is_a_run else Label.PASSWORD
    if (before in _PUBLIC and before not in _OWNERS) or word.startswith("pub"):
        return None
    if (before, word) == ("client", "token"):  # more often the id of a request
        return Label.DOUBTFUL
    if _TOKEN.fullmatch(word):
        return Label.TOKEN
    if _TOPIC.fullmatch(word):
        return Label.KEY
    return Label.DOUBTFUL if _DOUBTFUL.fullmatch(word) else None


def is_about_a_secret(words: str) -> bool:
    """Whether these words, after a secret's name, make it that of something else, as in "password field"."""
    return not _ABOUT.isdisjoint(words.lower().split()[:1])


@lru_cache(VERDICTS_MAX)
def label_of(name: str) -> Label | None:
    return _label_of_words(tuple(map(str.lower, _WORD.findall(name[-NAME_CHARACTERS_MAX:]))))
