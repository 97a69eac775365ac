"""Finds secrets by the name before them: a label, then a link such as `=` or "is", then a fitting value."""

import re
import string
from bisect import bisect_left

from atticd.engine.base.redact import values
from atticd.engine.base.redact.labels import Label, Place, is_about_a_secret, label_of
from atticd.engine.base.redact.looks import (
    JUDGED_CHARACTERS_MAX,
    VALUE_CHARACTERS_MIN,
    Look,
    is_code,
    is_generated,
    is_lookalike,
    is_made_of_words,
    is_random,
    is_surely_code,
    look,
)
from atticd.engine.base.redact.values import MARK, Spans, Value

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_LINE_CHARACTERS_MAX = 120  # looked at before a name

_QUOTE = r"""(?:\\{0,3}["'`]|&quot;|[“”‘’])"""
_STRING = rf"(?=(?:[bru@LNE]|br|rb)?{_QUOTE})"
_GAP = r"[ \t]{0,40}+"
_BREAK = rf"{_GAP}\r?\n[ \t]{{0,40}}+"
_ASSIGN = r"(?:[:?|]{0,2}=(?:=?=|>)?+|:(?!:)|<-|：|→|(?<= )->)"
_WRAPPER = (  # SecretStr("…"), []byte("…") or ["…"]
    rf"(?:(?:new )?[\w.:\[\]]{{0,24}}(?:Str|String|Secret|[bB]ytes?|Some|from|of|Text|decode)\({_STRING}"
    rf"|[\[(]\s{{0,40}}{_STRING})"
)
_SCHEME = r"(?:(?i:bearer|token|basic|apikey|api-key|bot|key|ssws|oauth|jwt) (?=[^\s=]{8}))"
_VALUE_FIELD = r"(?i:(?:parameter|string|secret-?)?value|default|content|secret-string|body)"
_FIELD = r"""["']?[\w-]{1,20}+["']? ?[=:] ?"""
_SUBJECT = (
    r"(?:[ ](?:for|of|on|to|in|at|from|that|we|I|you|they|used|has|had|will|should|got|was|is|here|\(\w))"
)

_NOT_A_PLAIN_WORD = r"(?=\S{6})(?![a-z]{1,11}\b[ ,.])"

# What may stand between a name and its value. The first that fits is taken.
_LINKS = {
    # name="password" value="…", or <key>Password</key> <string>…
    "pair": rf"{_QUOTE}?(?:[,;]| \{{)?\s{{0,40}}+(?:{_FIELD}\S{{1,30}}+\s{{1,40}}+){{0,2}}?"
    rf"(?:--{_VALUE_FIELD} |(?:--|\w{{1,10}}:)?{_QUOTE}?{_VALUE_FIELD}(?:{_QUOTE}?{_GAP}[:=]{_GAP}| {_STRING}))"
    r"""|(?:"[^<>\n]{0,60}>|</(?:key|name|[\w-]{1,12}-name|td|th)>)\s{0,40}+<(?:string|[\w-]{0,12}value|td)>""",
    # <password>…</password>
    "tag": rf"""(?:{_QUOTE}| [\w:]{{1,20}}="[^"<>\n]{{0,60}}")?>\s{{0,40}}+(?:<!\[CDATA\[)?"""
    r"(?=(?:[^\s<]|<(?![/\w]{4})){6,512}+\s{0,40}</)",
    # password = …, ["password"] => …, or password: str = "…". The value may be on the next line.
    "assigned": rf"{_QUOTE}?(?:\]|\[\d{{0,4}}\]|\*\*| \([\w ]{{1,30}}\)| \{{[a-z; ]{{4,24}}\}})?"
    rf"(?:(?:: ?| )[&\w][\w.\[\]<>|?' ]{{0,30}}?(?= = {_STRING}))?{_GAP}"
    rf"(?P<sign>%3[Dd]|:-(?=[^\s}}]{{1,128}}\}})|{_ASSIGN})(?:\*\*(?=\s))?{_GAP}"
    rf"(?:(?:[|>][+-]?|\\)?(?:{_BREAK}){{1,2}}(?:- |```\w{{0,10}}{_BREAK})?"
    rf"(?={_STRING}|\S{{1,4096}}+{_GAP}(?:\r?\n|\Z)))?{_WRAPPER}?",
    # env.PASSWORD || "…"
    "fallback": rf"{_QUOTE}?[\])]? ?(?:\|\||\?\?|\?:| or |, default=) ?{_STRING}",
    # setPassword("…")
    "call": rf"\({_STRING}",
    # getenv("PASSWORD", "…")
    "listed": rf"{_QUOTE},{_GAP}{_STRING}",
    # | Password | … |
    "cell": rf"[`*]{{0,2}}{_GAP}\|{_GAP}(?=\S{{6,512}}{_GAP}\|)",
    # the password for staging is …
    "said": rf"{_QUOTE}?\*{{0,2}}(?:{_SUBJECT}[^\s:=]{{0,20}}+(?: [^\s:=]{{1,40}}+(?<![.;!?])){{0,7}}?)??"
    r"(?:(?: (?:is|was|are|be|to|as|now|reads|remains|ist|es|est|[-–—])|['’]s| ?[:=])"
    rf"(?: (?:now|still|just|currently|set to))?:?\s{{1,4}}+|[是为は][:：]? ?){_NOT_A_PLAIN_WORD}",
    # --password …
    "spaced": rf"{_QUOTE}?,?[ \t]{{1,40}}+{_NOT_A_PLAIN_WORD}",
}
_LINK = re.compile(
    r"(?P<rest>[A-Za-z\d_-]{0,40}+(?:\.(?:value|prod|production|dev|staging)\b)?)"  # of the name
    f"(?:{'|'.join(f'(?P<{kind}>{link})' for kind, link in _LINKS.items())})"
    f"(?P<scheme>{_QUOTE}?{_SCHEME})?"
)
# Most stems are in prose, with no value in reach. This is far quicker to see than that no link fits.
_PLAIN_WORD = r"(?:,? [A-Za-z][a-z]{0,10}+(?=[ ,]|\.\s|\.?\Z))"
_PROSE = re.compile(rf"[a-z]{{0,12}}+(?:{_PLAIN_WORD}{{10}}|{_PLAIN_WORD}{{0,9}}+(?:\.\s|\.?\Z))")
_NAMES_IN_A_VALUE_MAX = 3
_BETWEEN = r"(?:[^\w\n/.,;]|,|\.(?<![a-z]\.)(?=[a-z])|/(?<=</))"  # which stays in one line and one sentence
_IN_A_VALUE = r"""[^\s"'`<>(){},;]"""
_NEARBY = re.compile(
    r"(?P<rest>[\w-]{0,40}+)"
    rf"(?P<between>(?:{_BETWEEN}{{1,12}}+(?:[A-Za-z]{{1,10}}+(?![\w@#$%^*+/~-])|\d(?= ))){{0,4}}?"
    rf"""{_BETWEEN}{{0,8}}?(?:[ \t"'`{{>=]|:(?!/)|:\r?\n[ -]{{1,12}}))"""
    rf"(?![=:]|[A-Za-z_-]{{4,40}}[:=])(?P<value>{_IN_A_VALUE}{{12,{JUDGED_CHARACTERS_MAX}}}+)(?!\()"
)
_DIGIT_OR_CAPITALS = re.compile(r"\d|[a-z][A-Z]{2}")
_CHOSEN = re.compile(
    r"(?!.*[.:/]\d+\Z|[a-z]+_[a-z_]+\d+\Z)(?=.*[a-z])(?:.*\d\d[!#$*]?\Z|.*[!#$].*\d)"
)  # as people's passwords end
_NOT_ITS_SUBJECT = re.compile(
    r"\b(?:commit|id|hash|sha|name[ds]?|file|path|version|called|stored|format|type|fingerprint|digest|etag|public)\b"
)
# A hash after a preposition says where something happened. In "the token fix", the subject is the fix.
_WHERE = re.compile(r"\b(?:in|by|from|at|since|after|before|until|see|of|on|with|via)\W+\Z")
_ANOTHER_NOUN = re.compile(rf"(?!{_SUBJECT}\b| (?:value|and|now|below)\b) [A-Za-z]{{2,12}}\b")
_COMMIT_CHARACTERS = 40
_SHORT_HASH = re.compile(r"[\da-f]+")
_POINTED_AT = re.compile(r"\b(?i:this|my|our|your) \Z")
_CODE_AFTER = re.compile(r"[,;](?:\r?\n|\Z| \w+:)| ?[=|)\]}({]")
_CHANGED = re.compile(r"(?i:set|chang|updat|rotat|switch|default)")
_VERB = re.compile(r"(?:\A|[a-z](?=P))(?:[pP]ass|PASS)\Z")
_SETTING_NAME = re.compile(r"[A-Z\d_]+|--?[\w.-]+")
_NOT_A_QUALIFIER = frozenset(["the", "a", "const", "let", "var", "val", "this", "and", "with"])
_WORD_BEFORE = re.compile(r"(?<![\w.])[A-Za-z]{1,20} \Z")
_REST = re.compile(r"\w{0,20}")
_BACKWARDS = re.compile(
    r""" (?:as|is|for) (?:the|my|our|its|their|your) |["'],? ?["']?(?:name|key)["']?[:=] ?["']"""
)
_BACKWARDS_REACH = 40
_VALUE_FIRST = re.compile(
    r"""(?:(?<!\S)(?=\S{8,128}+ (?:as|is|for) \w+ (?:[\w-]{1,20} ){0,2}\Z)"""
    r"""|value["']?[:=] ?(?=["'][^\s"']{8,128}["'],? ?["']?(?:name|key)["']?[:=] ?["']\Z))"""
)
_LINE_END = re.compile(r"[ \t]{0,40}(?:\r?\n|\Z|#)")
_PLAIN_SCALAR = re.compile(r"[a-z]{16,}|[A-Za-z]+(?:-[A-Za-z]+){3,}")
_NUMBERED_WORD = re.compile(r"[A-Za-z]*\d[A-Za-z\d]*")
_PARAMETER = re.compile(r"""[^&#\s"'<>]*""")
_CALLED = re.compile(
    r"(?:.*\.)?(?:(?i:set|with)\w+|auth|[a-z]*(?i:password|secret|token|api_?key|secret_?key))"
)
_BRACKET = re.compile(r"[()\[\]{};,|]")


def named(text: str, stems: list[tuple[int, int]]) -> Spans:
    """`stems` are the spans of words such as "pass" or "key", in order."""
    done = 0
    for index, (stem_start, stem_end) in enumerate(stems):
        if stem_start < done:
            continue
        span, is_prose = None, _PROSE.match(text, stem_end)
        if not is_prose and (link := _LINK.match(text, stem_end)):
            done, value = link.end("rest"), values.read(text, link.end())
            is_long = value.end - value.start >= VALUE_CHARACTERS_MIN
            if (
                is_long
                and text[value.start : value.end] != MARK
                and not _is_run_of_names(value, stems, index)
            ):
                span = _after_link(text, *_split_name(text, stem_start, done), link, value)
        if not span and not is_prose and not _is_crowded(stems, index):
            span = _nearby(text, stem_start, stem_end)
        if not span and _BACKWARDS.search(text, max(0, stem_start - _BACKWARDS_REACH), stem_start):
            span = _before_name(text, stem_start, stem_end)
        if span:
            done = max(done, span[1])
            yield span


def _is_crowded(stems: list[tuple[int, int]], index: int) -> bool:
    """Whether several more names follow at once, of which the last are nearer to any value."""
    ahead = index + _NAMES_IN_A_VALUE_MAX
    return ahead < len(stems) and stems[ahead][0] < stems[index][0] + JUDGED_CHARACTERS_MAX


def _is_run_of_names(value: Value, stems: list[tuple[int, int]], index: int) -> bool:
    """As in key=key=key=…, which would be slow to judge again for each of its names."""
    index = bisect_left(stems, (value.start, 0), index) + _NAMES_IN_A_VALUE_MAX
    return index < len(stems) and stems[index][0] < min(value.end, value.start + JUDGED_CHARACTERS_MAX)


def _split_name(text: str, stem_start: int, name_end: int) -> tuple[str, str]:
    """What its line has before the name, and the name."""
    line = text[max(0, stem_start - _LINE_CHARACTERS_MAX) : stem_start].rpartition("\n")[2]
    before = line.rstrip(_NAME_CHARACTERS)
    return before, line[len(before) :] + text[stem_start:name_end]


def _nearby(text: str, stem_start: int, stem_end: int) -> tuple[int, int] | None:
    """For any other syntax: a value that is surely generated, with only a few short words before it."""
    near = _NEARBY.match(text, stem_end)
    if (
        not near
        or not _DIGIT_OR_CAPITALS.search(near["value"])
        or _NOT_ITS_SUBJECT.search(near["between"].lower())
    ):
        return None
    before, name = _split_name(text, stem_start, near.end("rest"))
    label, written = _label(before, name), near["value"].rstrip(".:")
    if (
        label is None
        or _VERB.search(name)
        or is_random(name)
        or _is_in_another_name(text, before, near.end("rest"))
    ):
        return None
    seen = look(written)
    if seen is Look.HEX or (_SHORT_HASH.fullmatch(written) and _WHERE.search(near["between"])):
        is_commit = len(written) == _COMMIT_CHARACTERS and _ANOTHER_NOUN.match(near["between"])
        is_hash = is_commit or _WHERE.search(near["between"])
        is_sure = label is not Label.DOUBTFUL and len(written) >= 32 and not is_hash
    elif seen < Look.RANDOM and is_about_a_secret(near["between"]):
        is_sure = False
    elif label is Label.PASSWORD:
        is_sure = seen >= Look.NUMBERED and bool(_CHOSEN.match(written) or is_generated(written))
    else:
        is_named = label is not Label.DOUBTFUL or (name == "key" and bool(_POINTED_AT.search(before)))
        is_sure = is_named and len(written) >= 16 and is_generated(written)
    if not is_sure or is_code(written):
        return None
    return values.whole(text, Value(near.start("value"), near.start("value") + len(written), False))


def _is_in_another_name(text: str, before: str, name_end: int) -> bool:
    """A part of an ARN or of a type's name labels nothing."""
    if before.endswith("::"):
        return text.startswith(("'", '"'), name_end)
    return before.endswith(":") and "arn:" in before


def _before_name(text: str, stem_start: int, stem_end: int) -> tuple[int, int] | None:
    """As in "use … as the password", or in a pair of fields whose value comes first."""
    rest = _REST.match(text, stem_end)
    name_end = rest.end() if rest else stem_end
    before, name = _split_name(text, stem_start, name_end)
    if not (first := _VALUE_FIRST.search(before)) or not (label := _label(before, name)):
        return None
    value = values.read(text, name_end - len(name) - len(before) + first.end())
    written = text[value.start : value.end]
    if look(written) in (Look.WORDS, Look.HEX) and _ANOTHER_NOUN.match(text, name_end):
        return None
    return (value.start, value.end) if label.is_met_by_word(written) else None


def _label(before: str, name: str) -> Label | None:
    """In prose a name is two words, as in "API key" and "cache key"."""
    word = _WORD_BEFORE.search(before[-22:]) if name.lower() in ("key", "token", "pass", "passe") else None
    if word and word[0].strip().lower() not in _NOT_A_QUALIFIER:
        return label_of(word[0] + name)
    return label_of(name)


def _after_link(
    text: str, before: str, name: str, link: re.Match[str], value: Value
) -> tuple[int, int] | None:
    label = _label(before, name)
    if label is None or _is_in_another_name(text, before, link.end("rest")):
        return None
    if link["sign"] == "=" and not value.quoted and "?" in before.rpartition(" ")[2]:
        parameter = _PARAMETER.match(text, value.start, value.end)
        if parameter and parameter.end() < value.end:
            value = Value(value.start, parameter.end(), False)
    written = text[value.start : min(value.end, value.start + JUDGED_CHARACTERS_MAX)]
    if len(written) < VALUE_CHARACTERS_MIN:
        return None
    if link["scheme"] or (link["call"] and name.endswith(".auth")):
        label = Label.TOKEN
    return values.whole(text, value) if _is_secret(text, before, name, label, link, value, written) else None


def _is_secret(
    text: str, before: str, name: str, label: Label, link: re.Match[str], value: Value, written: str
) -> bool:
    if link["scheme"]:
        return label.is_met_by(written, Place.LOOSE)
    if link["assigned"] is not None:
        if value.quoted:
            return label.is_met_by(written, Place.STRING)
        return _is_bare_secret(text, before, name, label, link, value, written)
    if link["pair"] is not None or link["tag"] is not None or link["fallback"] is not None:
        return label.is_met_by(written, Place.STRING) and (value.quoted or not is_code(written))
    if link["call"] is not None:
        return bool(_CALLED.fullmatch(name)) and label.is_met_by(written, Place.LOOSE)
    if link["listed"] is not None:  # a default or a setter's argument, or else only the next name in a list
        is_a_name = is_made_of_words(written) and name[0].isupper() and not name.isupper()
        return len(written) >= 10 and not is_a_name and label.is_met_by(written, Place.LOOSE)
    if _VERB.search(name) and link["cell"] is None and look(written) < Look.SPICED:
        return " is " in link[0] and label.is_met_by_word(written)
    if link["said"] is not None:
        if _NOT_ITS_SUBJECT.search(link["said"]) or is_about_a_secret(link["said"]):
            return False
        if link["said"].endswith(" to ") and not _CHANGED.search(before + link["said"]):
            return False
        if label is Label.PASSWORD and link["said"].endswith("is ") and _is_passphrase(written, value.quoted):
            return True
    elif link["spaced"] is not None:
        is_option = name.startswith("-") or (name.isupper() and value.quoted)
        if is_option and written[0] != "-" and (value.quoted or not is_code(written)):
            return label.is_met_by(written, Place.STRING if value.quoted else Place.LOOSE)
        if len(written) < 10 or link["spaced"].endswith(", ") or (name.isupper() and "#define" in before):
            return False
        if is_made_of_words(written):  # as in a struct's field and its type
            return False
    return label.is_met_by_word(written)


def _is_passphrase(written: str, quoted: bool) -> bool:
    is_phrase = written.count("-") > 2 or (quoted and written.count(" ") > 2) or len(written) > 19
    return is_phrase and not is_code(written) and Label.PASSWORD.is_met_by(written, Place.STRING)


def _is_bare_secret(
    text: str, before: str, name: str, label: Label, link: re.Match[str], value: Value, written: str
) -> bool:
    """Without quotes, the same characters are a secret in a file of settings and a variable in code."""
    ends_line = bool(_LINE_END.match(text, value.end))
    is_tight = link["assigned"] in ("=", ":-")
    if is_tight and (_SETTING_NAME.fullmatch(name) or before.endswith((";", "; ", "?", "&"))):
        label = Label.KEY if name.lower() == "key" else label
        is_argument = text.startswith((",", ")"), value.end)
        is_variable = is_argument and written.isidentifier() and not _NUMBERED_WORD.fullmatch(written)
        is_sure = label is Label.PASSWORD and name.isupper() and not is_argument
        if not is_variable and not (is_surely_code if is_sure else is_code)(written):
            return label.is_met_by(written, Place.SETTING)
    if label is Label.PASSWORD and (is_made_of_words(written, any_case=True) or is_lookalike(written)):
        if _CODE_AFTER.match(text, value.end) or name.lower() == "pass":
            return look(written) >= Look.NUMBERED and label.is_met_by_word(written)
        if (
            link["sign"] == ":" and ends_line and not name.endswith(("secret", "Secret"))
        ):  # which may name one
            return True
    if ends_line and not before.strip(" \t-") and _PLAIN_SCALAR.fullmatch(written):
        return label.is_met_by(written, Place.STRING)
    if _BRACKET.search(written) and before.endswith(("{", ",", ";", "(", ")", "&", "|")) and not ends_line:
        return False  # minified code
    return label.is_met_by_word(written)
