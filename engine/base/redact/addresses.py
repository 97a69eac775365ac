"""Finds secrets by their place in a URL, a connection string, a pgpass line or a cookie header."""

import re

from atticd.engine.base.redact import values
from atticd.engine.base.redact.labels import Label, Place
from atticd.engine.base.redact.looks import DEFAULTS, Look, is_random, look
from atticd.engine.base.redact.values import Spans

_LOGIN_CHARACTERS_MAX = 120  # looked at before a host

_NOT_A_PLACEHOLDER = (
    r"(?!\[REDACTED\]|\*+@|\.\.\.|[{<\[][^@\s]{0,64}[}>\]]@|\$\{|\$\(|\{\{|[{<\[][\w.-]{0,64}[}>\] ]"
    r"|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+)[@:]|%s@|%\(|#\{)"
)
_URL_PASSWORD = re.compile(
    rf"""://(?P<user>[^\s:/?#"'<>\[]{{0,128}}+):{_NOT_A_PLACEHOLDER}(?!\d+[/?#,;)])"""
    r"""(?P<password>(?:[^\s/"`]|/(?![/@])){1,256})(?=@(?P<host>[\w\[$({<%/][\w.:-]{0,80}))"""
    r"(?<!\.git)(?!@sha\d{3}:)"  # a repository's revision and an image's digest also follow an @
)
# A token in the user's place. Sentry's is there too, but is public.
_URL_TOKEN = re.compile(
    r"://(?=[A-Za-z]{0,40}\d)([A-Za-z0-9]{32,256})(?=[@:][\w\[])(?=[^\s/]{0,40}?@(?![\w.]{0,40}sentry))"
)
_EXAMPLE = re.compile(
    r"(?:my|your|the|some|db|test)?[_-]?(?:pass(?:w(?:or)?d)?|pwd|secret|token|api_?key)|.|x+|x-oauth-basic|bar|\[?\w+\]",
    re.IGNORECASE,
)
_LOCAL_HOST = re.compile(
    r"(?:[\w-]+|127(?:\.\d+){3}|0\.0\.0\.0|\[::1|host\.docker\.internal|[\w.-]+\.(?:local|localhost|test))"
    r"(?::\d*)?\.?"
)
_REPOSITORY = re.compile(r"[\w.-]+(?:/[\w.-]+)+")


def in_urls(text: str) -> Spans:
    for found in _URL_PASSWORD.finditer(text):
        user, password = found["user"], found["password"]
        if "@" in user and (user.startswith("git@") or _REPOSITORY.fullmatch(password)):
            continue  # git@host:owner/name@revision
        is_default = (password == user or DEFAULTS.fullmatch(password)) and not is_random(password)
        is_example = _EXAMPLE.fullmatch(password) or (len(password) > 11 and _is_stand_in(password))
        if not is_example and not (is_default and _LOCAL_HOST.fullmatch(found["host"])):
            yield found.span("password")
    for found in _URL_TOKEN.finditer(text):
        yield found.span(1)


def _is_stand_in(password: str) -> bool:
    return password.replace("-", "_").isidentifier() and look(password) is Look.HARMLESS


# user:password@tcp(host) in Go, user/password@host in Oracle's tools, and user:password@host in a few more.
_AT_HOST = re.compile(r"@(?:(?:tcp|unix)\(|//|[a-zA-Z][\w.-]{1,80}|\d{1,3}\.\d)")
_LOGIN_BEFORE = re.compile(
    r"""(?:(?<![^\s"'`=(])[\w.-]{1,40}:|(?:sqlplus|expdp|impdp|sqlldr|rman|(?i:connect)|thin:)(?: -\w+)? ?\w{1,40}/)"""
    r"""(?!//)(\S{8,128})\Z"""
)


def before_hosts(text: str) -> Spans:
    for host in _AT_HOST.finditer(text):
        start = max(0, host.start() - _LOGIN_CHARACTERS_MAX)
        start = max(start, text.rfind(" ", start, host.start()) - 16)
        if text.find("://", start, host.start()) < 0 and (
            login := _LOGIN_BEFORE.search(text, start, host.start())
        ):
            looks = look(login[1])
            is_sure = host[0].endswith("(") or "/" in login[0][: -len(login[1])]
            is_likely = looks in (Look.SPICED, Look.RANDOM) and not _NOT_A_LOGIN.search(login[0] + host[0])
            if is_likely or (is_sure and looks >= Look.NUMBERED):
                yield login.span(1)


_NOT_A_LOGIN = re.compile(r"""\A\D*@\w|\Afun:|mailto:|(?i:id):|@sha\d|[<>"'\\\[\](){},;`]|::""")
_PGPASS = re.compile(r":(?:\d{4,5}|\*):[\w*-]{1,64}:[A-Za-z_][\w.@-]{0,64}:(?=\S{8})")
_PGPASS_HOST = re.compile(r"""(?<![^\s"'`])(?:[\w.-]+|\*)\Z""")
_IPV6 = re.compile(r"(?::[\da-fA-F]{1,4}){3}:")


def in_pgpass(text: str) -> Spans:
    """host:port:database:user:password"""
    done = 0
    for found in _PGPASS.finditer(text):
        start = found.start()
        if (
            start >= done
            and not _IPV6.fullmatch(found[0])
            and _PGPASS_HOST.search(text, max(0, start - 100), start)
        ):
            value = values.read(text, found.end())
            if Label.PASSWORD.is_met_by(text[value.start : value.end], Place.LOOSE):
                yield (span := values.whole(text, value))
                done = span[1]


_COOKIES = re.compile(r"""(?i:cookie["']?[:= ] ?["']?)(?=[\w.-]{1,64}=)([^\n"']*)""")
_COOKIE = re.compile(r"(?<![^; ])[\w.-]{1,64}=([^;\s]{16,})")


def in_cookies(text: str) -> Spans:
    """Whatever a cookie is called, a generated value may be what signs its owner in."""
    for header in _COOKIES.finditer(text):
        for cookie in _COOKIE.finditer(header[1]):
            if look(cookie[1]) >= Look.HEX:
                yield header.start(1) + cookie.start(1), header.start(1) + cookie.end(1)
