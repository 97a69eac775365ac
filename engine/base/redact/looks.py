"""Says how much a value looks like a secret rather than code, a placeholder or prose."""

import re
from enum import IntEnum
from functools import lru_cache

VALUE_CHARACTERS_MIN = 6
JUDGED_CHARACTERS_MAX = 80  # of a value; the rest shares its fate
VERDICTS_MAX = 1024  # remembered, since a log repeats its names and values on every line


class Look(IntEnum):
    """Each is likelier to be a secret than the one before."""

    HARMLESS = 0  # a placeholder, path, address, sentence or the name of a secret
    WORDS = 1  # correct-horse-battery
    NUMBERED = 2  # hunter2
    SPICED = 3  # Summer2024!
    HEX = 4  # as hashes and ids are, too
    RANDOM = 5


# The letters that follow each letter in 97% of English and of identifiers.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvwxy b:aceijlorsuy c:acehiklmoprstuy d:abcdefilnorstuy e:abcdefgiklmnopqrstvwxy "
    "f:adefilorstuy g:aeghilmnorsu h:aeilorstu i:abcdefgklmnoprstvxz j:aeosu k:aeils l:abcdefilnopstuvy "
    "m:abdeilmnopstuvy n:acdefgiklmnoprstuvy o:abcdefgiklmnoprstuvwx p:acdehiloprstuy q:lu "
    "r:abcdefgiklmnoprstuvwy s:acefghiklmnopqrstuwy t:abcdefhilmnoprstuwy u:abcdefgilmnoprst v:aeio "
    "w:adehinors x:aceipt y:eimnopst z:aei"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ODD_PAIR = re.compile("|".join(f"{each[0]}(?=[^{each[2:]} ])" for each in _FOLLOWERS.split()))
_TERM = re.compile(  # whose digits are no sign of a secret
    r"(?i:base|utf-?|sha-?|md|aes-?|rsa-?|ed|x|pkcs-?|pbkdf|argon|oauth|auth|u?int|float|ipv|[her]s|ec|krb)"
    r"(?:0|2|4|5|8|12|16|32|64|128|256|384|509|512|2048|25519)(?!\d)|(?<![A-Za-z\d])[vVsS]\d(?![A-Za-z\d])"
)
_HEX = re.compile(r"(?:0x)?(?=[\d-]*[a-fA-F])(?:[\da-f][\da-f-]{15,}|[\dA-F][\dA-F-]{15,})")
_SPICE = re.compile(r"(?=.*\d).*[!@#$%^&*+?~]|(?=.*[A-Z])(?=.*[a-z]).+[!@#$%]")
_BOTH_CASES = re.compile(r"(?=.*[a-z])(?=.*[A-Z])[\w+/=.~%:!@#$^&*?-]+")
_DIGIT = re.compile(r"\d")

_VARIABLE = r"(?:[A-Z_][A-Z\d_]*|[a-z_][a-z_]*(?:[A-Z][a-z]+)*\d?|(?:[A-Z][a-z]+)+)"
_PLACEHOLDER = re.compile(
    rf"""\\?[$@:&*%!]{{1,2}}{_VARIABLE}[%@!]?\Z|\$env:|\$\d\Z"""
    r"""|.*?(?:\[REDACTED\]|\*\*\*|\.\.\.|…|•|(?i:xxxx)|\{\{(?:[ .]|\w+\W?\}\}|[a-z_]{4})|<%=|%\(\w+\)s|%s\b.*%s\b"""
    rf"""|[$#]\{{{_VARIABLE}[}}:.\[(]|\$\((?:{_VARIABLE}[ )]|[a-z-]{{4}})|\$\{{[a-z]{{4}}"""
    rf"""|\{{(?=\w\w){_VARIABLE}(?:\.\w+)*(?:![rs])?\}}|\$[A-Z]+_[A-Z_]+\b)"""
    r"""|[$#]\{[^{}]*\}\Z|(?:<[\w .:/|'-]*>|\[[A-Za-z _-]*\]|\{[\w ,]*\}|__\w+__)\Z|(.)\1*\Z|ENC[\[(]"""
)
# Numbers, options, releases, markup, formats and regular expressions.
_NOTATION = re.compile(
    r"\A(?:0x[\da-fA-F]{1,16}U?L*\Z|(?:\d:)?\d+\.\d+(?:\Z|[.|+-])|--[a-z][a-z\d-]+(?:=|\Z)|:?(?:[a-z]+:)+`|<[a-z]+:"
    r"|<[\w.]+@|\(?CVE-|\*[\w-]+\*\Z)|\[[^\]]*(?:a-z|A-Z|0-9)|\\x[\da-f]{2}|&#?\w{2,4};&|\(\?[:i]|/\*/"
    r"|(?:\A|[_.-])%[sd](?:\Z|[_.-]|[A-Z][a-z]{3})|\A\{\d?\}|\A-{4}|ABCDEFGHIJKLMNOPQRSTUVWXYZabc|[a-z]@[\^~v]?\d+(?:\.\d|\.x)"
)
# What local databases and brokers come with.
DEFAULTS = re.compile(
    "postgres|root|admin|guest|mysql|mariadb|redis|mongo|rabbitmq|minioadmin|test|dev|changeme|example"
)
_STAND_IN = re.compile(
    r"(?:\b|_)(?:your|here|todo|tbd|insert|enter|replace|fake|mock|invalid|wrong|foo|bar|some)(?:\b|_)"
    r"|\Afake|example|placeholder|change[ _-]?(?:me|it|this)|dummy|redacted|sample"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_SECRET_WORD = r"(?:pass(?:w(?:or)?d|phrase)?|pwd?|secret|token|key|credential|auth)s?"
_NAME_OF_A_SECRET = re.compile(
    rf"(?i:(?:[a-z]+[_.:/ -]){{0,2}}[a-z]{{0,8}}{_SECRET_WORD}\d?|(?:[a-z]+_)+{_SECRET_WORD}(?:_[a-z]+)*\d?"
    rf"|{_SECRET_WORD}[_.-][a-z_.-]+)|(?:V\d)?Secret(?:[A-Z][a-z]+)+"
)
_CONSTANT = re.compile(r"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+")
_TYPE_NAME = re.compile(r"\w*(?:[a-z\d](?:Key|Secret|Token|Password)|_(?i:key|secret|token|password))s?")
_ADDRESS = re.compile(
    r"[a-z][a-z\d+.-]{1,20}://|(?:arn|urn|vault|env|file|ssm|keyring|secretsmanager|sha\d{1,3}|md5):"
    r"|\$(?:2[abxy]|argon2\w{1,2}|[156y]|apr1|pbkdf2[\w-]*|scrypt)\$|pbkdf2_sha|\{S?SHA\}|SCRAM-SHA-\d+\$"
    r"|pk_(?:live|test)_|ssh-(?:rsa|ed25519) |-----BEGIN|\d{4}-\d\d-\d\d(?:T|\Z)|[v^~>=]*\d+(?:\.\d+){2}"
    r"|[\w.+-]+@(?:[a-z\d-]+\.)+[a-z]{2,6}\Z|(?:~|\.\.?|\$[A-Z_]+)/[\w./-]*\Z|[A-Za-z]:\\"
    r"|/(?:etc|run|var|home|usr|opt|tmp|mnt|srv|root|dev|Users|Volumes|path)/"
    r"|[\w./-]+\.(?:pem|key|json|txt|ya?ml|p12|pfx|crt|env|pub|gpg|jks|[ct]?sv|py|[jt]s|md|html|conf)\Z"
)
_PATH = re.compile(r"/?(?:[\w.-]+/)+[\w.-]*|/[a-z_.-]+")

_PHRASE = re.compile(r"[A-Za-z\d!@#$%&*?-]+(?: [A-Za-z\d!@#$%&*?-]+)+")
_GRAMMAR = re.compile(
    r"\b(?:the|an?|is|are|was|be|to|of|for|in|on|or|and|not|no|must|from|with|by|as|if|this|that|see|ask"
    rf"|{_SECRET_WORD})\b",
    re.IGNORECASE,
)

_OPERAND = r"[-!&*@$:(\[{<\\]*+[A-Za-z_$][\w$]*+"
_ATTRIBUTE = r"[?!]?(?:\.|->|::)[A-Za-z_#][\w$]*+"
_CALL = re.compile(rf"{_OPERAND}(?:{_ATTRIBUTE})*+!?(?:::)?[(\[<{{]")
_NUMBER_AFTER_BRACKETS = re.compile(r"[A-Za-z\d]+[(\[][A-Za-z\d]+[)\]][A-Za-z]*\d\d+[!#$]?")
_PLAIN_CALL = re.compile(r"[\w.,:+*()\[\]-]+[)\]]")
_WORD = re.compile(r"[a-z]{4}|[A-Z]{3}_")
_CODE_INSIDE = re.compile(
    r"""[a-z_]{4}\(|\)\.[a-z]{3}|[a-z]{2}->[a-z_{$]|[a-z]["']\)|\$[a-z]{3,}\$[a-z]{3}"""
    r"""|\A\*(?:[>)(]|[A-Z]\w+\Z(?<=[a-z]{3})|\w{8,}\()|\A[A-Z]+_\w+\("""
    r"""|\A(?:[a-z_.]{5,}|[A-Z]+_[A-Z_]+|[A-Z]{6,})=(?!=)|\A(?:qr)?/[\[^]"""
)
_OPERATION = re.compile(
    rf"""{_OPERAND}(?:(?:{_ATTRIBUTE})++(?<!\d\d)[!?]?(?![@#$%^!\d])"""
    rf"""|[,;)\]}}|]|&&|[+=!-]=|[+=][A-Za-z_'"]|(?<!\d)[!?*]\Z)"""
)

# What shows that words stand for a secret, or are its type: they say so, or are those of programs.
_TELLING_WORD = re.compile(
    rf"(?<![a-z])(?:{_SECRET_WORD}|creds?|env|environ|process|self|this|settings?|config|cfg|conf|options?|opts"
    r"|args?|params?|props|req|request|form|data|vars?|vault|get|read|str|string|text|bytes?|buffer|type|optional"
    r"|field|input|value|ref|source|schema|provider|callback|manager|hash|hashed|none|null|empty|error|required"
    r"|not|widget|handler)(?![a-z])|passw|secret"
    r"|\A[a-z]+_[a-z]{2,}(?:ator|izer|[st]ion|ity|[a-z]{2}ing)\Z"  # two words that end as a term does
)
_CAPITALISED_WORDS = re.compile(r"[A-Z][a-z]{2,}+(?:[_.-]?[A-Z][a-z]+\d{0,4}+)+")
_JOINED_WORDS = re.compile(r"[a-z]{2,}+(?:(?:[_.-][a-z]|[A-Z])[a-z]++\d{0,4}+){2,}")
_LOOKALIKE = re.compile(
    rf"(?=.*\d.*\d)(?:{_CONSTANT.pattern}|(?=.*[a-z])(?=.*[A-Z])(?:/[\w/]+|<[A-Za-z\d]+>))"
)
_WHOLE_CALL = re.compile(r""".*(?:[(\[{<][^)\]}>]*\Z|[)\]}]\Z|["'`]|->|::)|[^A-Za-z]""")


@lru_cache(VERDICTS_MAX)
def look(value: str) -> Look:
    value = value[:JUDGED_CHARACTERS_MAX]
    if len(value) < VALUE_CHARACTERS_MIN or DEFAULTS.fullmatch(value):
        return Look.HARMLESS
    if _PLACEHOLDER.match(value) or _ADDRESS.match(value) or _NOTATION.search(value):
        return Look.HARMLESS
    if _HEX.fullmatch(value):
        return Look.HEX
    if " " not in value and _TYPE_NAME.fullmatch(value):
        return Look.HARMLESS
    if " " not in value and is_random(value):
        return Look.RANDOM
    if " " not in value and _SPICE.match(value):
        return Look.SPICED
    if _STAND_IN.search(_WORD_START.sub("_", value).lower()):
        return Look.HARMLESS
    return _look_of_phrase(value) if " " in value else _look_of_words(value)


def _look_of_words(value: str) -> Look:
    plain = _without_terms(value)
    is_name = _NAME_OF_A_SECRET.fullmatch(plain) or _CONSTANT.fullmatch(value)
    if is_name or _PATH.fullmatch(value) or len(set(value)) < 4:
        return Look.HARMLESS
    digits, pieces = len(_DIGIT.findall(plain)), len(_PIECE.findall(plain))
    # One digit among many words is a name's, as in eu-west-1-a.
    if digits > 1 or (digits == 1 and pieces < 4):
        return Look.NUMBERED
    return Look.WORDS if pieces and value.isascii() else Look.HARMLESS


def _without_terms(value: str) -> str:
    return _TERM.sub("", value) if _DIGIT.search(value) else value


def _look_of_phrase(value: str) -> Look:
    """A passphrase is words with no grammar between them."""
    if not _PHRASE.fullmatch(value) or _GRAMMAR.search(value):
        return Look.HARMLESS
    is_label = value.count(" ") < 3 and not _DIGIT.search(value)
    return Look.HARMLESS if is_label else Look.WORDS


def _is_unexplained(value: str) -> bool:
    """Whether it is long enough to count, and nothing in it shows it to be code, a name or an address."""
    words = _WORD_START.sub("_", value).lower()
    return len(value) >= 12 and not (
        _TELLING_WORD.search(words) or _STAND_IN.search(words) or _ADDRESS.match(value)
    )


def is_made_of_words(value: str, any_case: bool = False) -> bool:
    """Whether it is words run together, as in MapleOtterHarbor, with no sign of being a type or a variable."""
    if any_case and _JOINED_WORDS.fullmatch(value):
        return not _GRAMMAR.search(value.replace("_", " ")) and _is_unexplained(value)
    return bool(_CAPITALISED_WORDS.fullmatch(value)) and _is_unexplained(value)


def is_lookalike(value: str) -> bool:
    """Whether it has the shape of a constant, a path or a placeholder, and no other sign of being one."""
    return bool(_LOOKALIKE.fullmatch(value)) and _is_unexplained(value)


def is_surely_code(value: str) -> bool:
    """For a file of settings, where a dot or a bracket alone is as likely to be part of a password."""
    return is_code(value) and (bool(_WHOLE_CALL.match(value)) or not _is_unexplained(value))


def is_random(value: str) -> bool:
    """Whether it breaks into more scraps, and has more odd pairs of letters, than words would."""
    pieces = _PIECE.findall(_without_terms(value))
    characters = sum(map(len, pieces))
    if characters < 7 or len(value) < 10:
        return False
    scraps = sum(len(piece) < 3 for piece in pieces)
    odd_pairs = len(_ODD_PAIR.findall(" ".join(piece for piece in pieces if piece[0] > "9").lower()))
    separators = value.count("_") + value.count("-") + value.count(".") + value.count("/")
    return scraps + odd_pairs - separators / 2 >= max(4, 0.24 * characters)


def is_generated(value: str) -> bool:
    """Whether it is random, and unlike a hash or an id in having letters of both cases."""
    return bool(_BOTH_CASES.fullmatch(value[:JUDGED_CHARACTERS_MAX])) and look(value) is Look.RANDOM


@lru_cache(VERDICTS_MAX)
def is_code(value: str) -> bool:
    """Whether a value without quotes could be an expression."""
    if _NUMBER_AFTER_BRACKETS.fullmatch(value):
        return False
    if _CODE_INSIDE.search(value):
        return True
    call = _CALL.match(value)
    if is_random(value):
        return bool(
            call and (_WORD.search(call[0]) or _PLAIN_CALL.fullmatch(value)) and not is_random(call[0])
        )
    return bool(call or value[0] in "([{" or _OPERATION.match(value))
