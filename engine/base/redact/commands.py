"""Finds passwords by their place among the arguments of a command or a call."""

import re

from atticd.engine.base.redact import values
from atticd.engine.base.redact.labels import Label, Place
from atticd.engine.base.redact.looks import Look, look
from atticd.engine.base.redact.values import Spans

_LINE_CHARACTERS_MAX = 240  # looked at before an option or an argument

OPTION = re.compile(
    r"-(?<=\s-)(?:[sSLkvif]{1,4}(?=u ))?([pPawuUkbN]|-(?:proxy-)?user|-auth)[ =]?(?=[^\s-]\S{5})"
)
_SQL_SHELLS = r"mysql\w*|mariadb[\w-]*|7za?|u?n?rar"
# For each option, the programs that take a password by it.
_PROGRAMS = {
    option: re.compile(rf"(?<![\w-])(?:{programs})(?![\w-])[^|;&]*\Z")
    for option, programs in {
        "-p": rf"{_SQL_SHELLS}|sshpass|login|mongo\w*|cqlsh|cypher-shell|useradd|rdesktop|influx|nats",
        "-P": r"sqlcmd|bcp|osql|isql|tsql|zip|unzip|mosquitto_\w+|ipmitool|ssh-keygen",
        "-a": r"(?:redis|valkey|keydb)-\w+",
        "-w": r"ldap\w+|add-\w+-password",
        "-k": r"openssl|nuget",
        "-N": r"ssh-keygen",
        "-b": r"secret set",
    }.items()
}
_LOGIN_OPTIONS = ("-u", "-U", "-a", "--user", "--proxy-user", "--auth")  # these take user:password
_USER_OPTION = re.compile(r" (?:-[uUl]|--user(?:name)?)[ =]\S+ (?:\S+ \S+ )?\Z")
_USER = re.compile(r"[\w.@\\/$-]{0,64}[:%,](?!//)")
_OWNER = re.compile(r"[\d$][^:]*:|[\w-]+:[a-z-]+\Z|[^:%]*,")  # as in docker run -u 1000:1000
_WEB_CLIENT = re.compile(r"\b(?:curl|https?|lftp|smbclient|rpcclient)\b")
_USER_SWITCH = re.compile(r"/(?<= /)u(?:ser)?:\S{1,64}+ (?:/p:|(?!/[a-z]+[: ]))")
_PORTS = re.compile(r"[\d.]+:[\d.:/]+(?:tcp|udp)?")


def in_options(text: str) -> Spans:
    done = 0
    for found in OPTION.finditer(text):
        if found.start() < done:
            continue
        option, value = "-" + found[1], values.read(text, found.end())
        written = text[value.start : value.end]
        command = _command_before(text, found.start())
        if _is_password(option, found[0].endswith(" "), command, written):
            password = value
        elif option in _LOGIN_OPTIONS and (user := _USER.match(written)):
            start = value.start + user.end()
            password = value._replace(start=start) if value.quoted else values.read(text, start)
            place = Place.SETTING if _WEB_CLIENT.search(command) else Place.LOOSE
            is_owner = place is Place.LOOSE and _OWNER.match(written)
            if is_owner or not Label.PASSWORD.is_met_by(text[password.start : password.end], place):
                continue
        else:
            continue
        yield (span := values.whole(text, password))
        done = span[1]


def in_switches(text: str) -> Spans:
    """The password after a user, in the style of Windows: `/user:ann …` or `/u:ann /p:…`."""
    for found in _USER_SWITCH.finditer(text):
        value = values.read(text, found.end())
        if Label.PASSWORD.is_met_by_word(text[value.start : value.end]):
            yield value.start, value.end


def _is_password(option: str, is_apart: bool, command: str, written: str) -> bool:
    """Whether the option's whole argument is one. `is_apart` says that a space stands between them."""
    if option == "-p" and _PORTS.fullmatch(written):
        return False
    if option in _PROGRAMS and _PROGRAMS[option].search(command):
        if option == "-p" and is_apart and re.search(_SQL_SHELLS, command):
            return look(written) >= Look.SPICED  # mysql would ask for it, and take this for the database
        return Label.PASSWORD.is_met_by(written, Place.STRING)
    return option in ("-p", "-P") and bool(_USER_OPTION.search(command)) and look(written) >= Look.SPICED


def _command_before(text: str, end: int) -> str:
    joined = text[max(0, end - _LINE_CHARACTERS_MAX) : end].replace("\\\r\n", " ").replace("\\\n", " ")
    return joined.rpartition("\n")[2]


_USER_THEN = (  # as in "the login is ann / …"
    r"(?: (?:is|are|with|as)|:| for [\w ]{1,30}(?::| is| are)) "
    r"""[`"']?[\w.@-]{1,40}[`"']?(?: / |:(?!//)|/(?!/))"""
)
# Each ends where a password starts. The key is the stem, of those that `scan` finds, which the pattern needs.
_PHRASES = {
    word.encode(): re.compile(pattern)
    for word, pattern in {
        "fied ": r"IDENTIFIED (?:WITH \w{1,40} )?BY |(?i:identified (?:with \w{1,40} )?by )(?=['\"])",
        "passwd -": r"htpasswd -\w{0,4}b\w{0,4} (?:-\w \S{1,4} )?(?:\S{1,80} ){1,2}"
        r"(?=\S{6,128}(?!\S)(?! [^\s|>&]))",
        "pass": rf"/ ?(?i:pass(?:word)?){_USER_THEN}",  # user/password: ann / …
        "ctl ": r"rabbitmqctl (?:add_user|change_password) \S{1,64} ",
        "c alias": r"mc alias set (?:\S{1,128} ){3}",
        "cho ": r"""echo (?:-n )?(?:["']?\w{1,32}:(?=\S{6,128} ?\| ?(?:sudo )?chpasswd)"""
        r"""|(?=\S{6,512} ?\|[^\n|]{0,120}?(?:-stdin|sudo -S|--with-token|secrets? (?:create|set|put)|kinit)))""",
        "cret": r"""printf (?:["']?%s["']? )?(?=\S{6,512} ?\|[^\n|]{0,120}?secrets? )""",
        "curestring": r"(?i:ConvertTo-SecureString (?:-String )?)",
        "uth": r"AUTH (?:[a-z]{1,20} )?(?=\S{8,128}[ \t]{0,4}(?:\r?\n|\Z))" + rf"|auth[\"']?{_USER_THEN}",
        "gin": rf"(?:vault|wandb) login |login (?=[A-Za-z\d]{{24,128}}(?!\S))(?=\w*[A-Z])(?=\w*\d)"
        rf"|(?i:login){_USER_THEN}",
        # A capital after "with" starts a provider's name, as in "sign in with Google / …".
        **{stem: rf"(?i:{stem})(?! with [A-Z]){_USER_THEN}" for stem in ("g in", "gged in", "gn in")},
        "cred": rf"(?i:credentials|creds){_USER_THEN}",
    }.items()
}


# A wallet's words, or a passphrase that has no quotes.
_WORDS = re.compile(
    r"""(?i:mnemonic|(?:pass|seed.?|recovery.?)phrase)["']?(?: ?[:=]| is:?) ?["']?"""
    r"""((?:[a-z]{3,10} ){3,23}[a-z]{3,10})(?=["']|\.?\r?\n|\.?\Z)"""
)


def after_phrases(text: str, lowered: bytes, stems: list[tuple[int, int]]) -> Spans:
    found_stems = {lowered[start:end] for start, end in stems}
    if b"phrase" in found_stems or b"c" in found_stems:  # the last letter of "mnemonic"
        yield from (found.span(1) for found in _WORDS.finditer(text) if look(found[1]) is Look.WORDS)
    for stem in _PHRASES.keys() & found_stems:
        done = 0
        for found in _PHRASES[stem].finditer(text):
            if found.start() >= done:
                value = values.read(text, found.end())
                if Label.PASSWORD.is_met_by(text[value.start : value.end], Place.LOOSE):
                    yield (span := values.whole(text, value))
                    done = span[1]


_LAST_ARGUMENT = re.compile(r""", ?(["'])([^\s"']{10,256})\1(?= ?[,)\]])""")
_LOGIN_CALL = re.compile(
    r"(?:auth|login|credential|getconnection|connect(?!ion)|sign_?in|pdo|jwt)"
    r"""\w{0,24}['"]?(?: ?=>? ?|: |\.\w{1,8})?[(\[](?:[^()\n]{1,160}, ?)?[^(),\s]{1,64}\Z"""
)


def in_calls(text: str) -> Spans:
    """A password after its user, as in `login("ann", "…")`."""
    for found in _LAST_ARGUMENT.finditer(text):
        if not found[2].isalpha():
            start = max(0, found.start() - _LINE_CHARACTERS_MAX // 2)
            line = text[start : found.start()].rpartition("\n")[2].lower()
            if _LOGIN_CALL.search(line) and Label.PASSWORD.is_met_by_word(found[2]):
                yield found.span(2)
