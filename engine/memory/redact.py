"""Replaces secrets that have a recognisable form, before a text reaches the log.

This runs on every write, and a regular expression costs ten times as much per byte as a substring search.
So substring searches pick out the few places that could hold a secret, and the patterns see only those.
Every pattern either succeeds or gives up within a bounded distance, which keeps the time linear.
"""

import re
import string
from collections.abc import Iterator

MARK = "[REDACTED]"

_WORD_CHARACTERS = (string.ascii_letters + string.digits + "_-+/.").encode()
_SHAPE = bytes(ord("w" if byte in _WORD_CHARACTERS else " ") for byte in range(256))
_LONG_WORD = b"w" * 20  # no key is shorter

# `@` stands for a letter or digit, and `~` for those, `_` and `-`.
_KEY_FORMS = (
    r"sk-(?:ant-[a-z]{3,5}\d\d|proj|svcacct|admin|or-v1|lf)-~{20}",  # Anthropic, OpenAI, OpenRouter, Langfuse
    r"sk-(?:ant-)?(?:@{20}|(?=~{0,40}[A-Z])(?=~{0,40}\d)~{32})",  # the same makers' other keys, and DeepSeek
    r"sk_(?:(?:live|test)_@{16}|@{40})",  # Stripe, Clerk, ElevenLabs
    r"rk_(?:live|test)_@{16}",
    r"whsec_[A-Za-z0-9+/]{24,}=*",
    r"gh[pousr]_@{30}",  # GitHub
    r"github_pat_@{20}",
    r"gl(?:pat|ptt|dt|rt|cbt|oas|soat|agent)-~{20,}(?:\.@{2}\.@{9})?",  # GitLab
    r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}(?!@)",  # AWS
    r"ABSK[A-Za-z0-9+/]{100,}=*",
    r"AIza~{35}",  # Google
    r"GOCSPX-~{24}",
    r"ya29\.(?:c\.)?~{30}",
    r"1//0~{40}",
    r"xox[abeprs](?:\.xox[bp])?-(?:\d|@{20})~{9}",  # Slack
    r"xapp-\d-~{20}",
    r"T(?<=hooks\.slack\.com/services/T)@{6,16}/B@{6,16}/@{20}",
    r"\d(?<=/api/webhooks/\d)\d{16,19}/~{60}",  # Discord
    r"[MNO]@{23,27}\.~{6}\.(?=~{0,26}\d)~{27,38}(?!~)",
    r"hf_@{30}",  # Hugging Face
    r"gsk_@{40}",  # Groq
    r"xai-@{40}",
    r"pplx-@{40}",  # Perplexity
    r"r8_@{36}",  # Replicate
    r"nvapi-~{50}",
    r"tvly-(?:dev-|prod-)?@{30}",  # Tavily
    r"pcsk_@{4,8}_@{40}",  # Pinecone
    r"lsv2_(?:pt|sk)_@{32}",  # LangSmith
    r"npm_@{36}",
    r"pypi-AgE~{50}",
    r"rubygems_@{48}",
    r"dckr_[po]at_~{24}",  # Docker Hub
    r"SG\.~{20,24}\.~{40}",  # SendGrid
    r"xkeysib-@{64}",  # Brevo
    r"shp(?:at|ca|pa|ss)_@{32}",  # Shopify
    r"sq0(?:atp|csp)-~{22}",  # Square
    r"do[opr]_v1_@{64}",  # DigitalOcean
    r"dapi[0-9a-f]{32}",  # Databricks
    r"dp\.(?:pt|sa|ct|st(?:\.~{1,35})?)\.@{40}",  # Doppler
    r"hv[sbr]\.(?=~{0,40}[A-Z])(?=~{0,40}\d)~{24}",  # Vault
    r"sb(?:p_@{40}|_secret_~{24})",  # Supabase
    r"pscale_(?:tkn|pw|oauth)_~{32}",  # PlanetScale
    r"nfp_@{36}",  # Netlify
    r"tskey-[a-z]{3,8}-@{6,20}-@{20}",  # Tailscale
    r"lin_api_@{40}",  # Linear
    r"ntn_@{40}",  # Notion
    r"secret_@{43}(?!@)",
    r"figd_~{40}",  # Figma
    r"ATATT3~{100,}=?",  # Atlassian
    r"PMAK-@{24}-@{34}",  # Postman
    r"sntry[su]_[A-Za-z0-9+/]{60,}=*",  # Sentry
    r"gl(?:sa_@{32}|c_[A-Za-z0-9+/]{32,}=*)",  # Grafana
    r"NRAK-@{27}",  # New Relic
    r"pul-[0-9a-f]{40}",  # Pulumi
    r"AGE-SECRET-KEY-1@{58}",
    r"AA(?<=\d{8}:AA)~{33}",  # Telegram
    r"eyJ(?:@|[_-](?!eyJ)){10,2000}\.ey~{2,}\.?",  # JSON Web Tokens
)
# A key starts after punctuation, or after an escape such as `\n` or `%3D`. It takes the rest of its word.
_KEY = re.compile(
    (r"[^A-Za-z0-9](?=.{20})(?:(?<=\\)[nrt]|(?<=%)[0-9A-F]{2}|)((?:" + "|".join(_KEY_FORMS) + ")~*)")
    .replace("@", "[A-Za-z0-9]")
    .replace("~", "[A-Za-z0-9_-]"),
    re.ASCII,
)

# A random-looking word with no known prefix is a secret only if what stands before it says so.
_NAME_ENDINGS = ("key", "secret", "token", "password", "passwd", "bearer", "key_base")
_NAMED = re.compile(
    r"(?:(?:(?:api|access|secret|private|account|signing|encryption|master)[_ -]?key|passw(?:or)?d"
    r"|secret(?<!\d:secret)"  # in an ARN, a secret's name follows
    r"""|(?:api|access|auth|refresh|session|bot|private)[_-]?token|(?-i:[A-Z]_TOKEN))[\\"'\]]* *[:=]+>?"""
    r"""|[?&]token=|secret_key_base *[:=]|--(?:api-key|token|password)[ =]"""
    r"""|bearer |authorization: token ) *[\\"'`]*\Z""",
    re.ASCII | re.IGNORECASE,
)
_NAME_CHARACTERS_MAX = 48
_RANDOM = re.compile(
    r"(?![./]|.*(?:[a-z\d](?:Key|Secret|Token)|[_-](?:key|secret|token))s?\Z)"  # not a path or a name
    r"(?!(?:[a-z]{3,20}\.){2})"  # nor a chain of attributes
    r"(?:.{0,60}?(?:\d[A-Za-z]+\d|[A-Za-z]\d{6})|(?:.{0,30}?[a-z][A-Z]{2}){2})"
)

_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)"
    r"(?:[\s\"'+,#>*]|\\[nr]){0,80}"
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}(?:\s|\\[nr]){1,80}){0,4}"
    r"[A-Za-z0-9+/]{16}"
)
_PRIVATE_KEY_END = re.compile(
    r"[A-Za-z0-9+/=\s\\\"',#>*]*(-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
)
_PRIVATE_KEY_LINES = re.compile(r"[A-Za-z0-9+/=]*(?:(?:[\s\"',#>*]|\\[nr]){1,80}[A-Za-z0-9+/=]{20,}){0,1000}")

_NOT_A_PLACEHOLDER = r"(?![{<\[*]|\$[{(]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+)\b|%[s(]|#\{|\.\.\.)"
_URL_PASSWORD = re.compile(
    rf"""(://[^\s:/?#"'<>\[]{{0,128}}:){_NOT_A_PLACEHOLDER}(?!\d+[/?#,;)])"""
    r"""(?:[^\s/"<>`]|/(?![/@])){1,256}(?=@[\w\[$({<%/])"""
    r"(?<!\.git)(?!@sha\d{3}:)"  # a repository's revision and an image's digest also follow an @
)
# A token in the user's place. Sentry's is there too, but is public.
_URL_TOKEN = re.compile(
    r"(://)(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{32,256}(?=[@:][\w\[])(?=[^\s/]{0,40}?@(?![\w.]{0,40}sentry))"
)
_PARAMETER_PASSWORD = re.compile(rf"""(assword=(?<=[?&;][Pp]assword=)){_NOT_A_PLACEHOLDER}[^\s&;"'`]+""")
_BASIC_HEADER = re.compile(r"""(ion["']?: ?["']?Basic )(?=[a-z]*[A-Z0-9][a-z]*[A-Z0-9])[A-Za-z0-9+/]{8,}=*""")
_KEEP_LABEL = r"\1" + MARK


def redact(text: str) -> str:
    """`text` with each secret replaced by `MARK`. With no secret in it, the very same object."""
    shape = text.encode("ascii", "replace").translate(_SHAPE)  # one byte a character, so offsets agree
    if shape.find(_LONG_WORD) >= 0:
        if "V" in text and "PRIVATE KEY" in text:
            text = _replace(text, _private_keys(text))
            shape = text.encode("ascii", "replace").translate(_SHAPE)
        text = _replace(text, _keys(text, shape))
    # Looking for one character is several times quicker than looking for a few.
    if "=" in text and "assword=" in text:
        text = _PARAMETER_PASSWORD.sub(_KEEP_LABEL, text)
    if ":" in text:
        if "B" in text and "Basic " in text:
            text = _BASIC_HEADER.sub(_KEEP_LABEL, text)
        if "@" in text and "://" in text:
            text = _URL_TOKEN.sub(_KEEP_LABEL, _URL_PASSWORD.sub(_KEEP_LABEL, text))
    return text


def _replace(text: str, spans: Iterator[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = end
    return MARK.join([*kept, text[position:]]) if kept else text


def _private_keys(text: str) -> Iterator[tuple[int, int]]:
    """Whole blocks, or as much of one as was pasted."""
    position = 0
    while opening := _PRIVATE_KEY.search(text, position):
        rest = _PRIVATE_KEY_END.match(text, opening.end())
        if not (rest and rest[1]):
            rest = _PRIVATE_KEY_LINES.match(text, opening.end())
        position = (rest or opening).end()
        yield opening.start(), position


def _keys(text: str, shape: bytes) -> Iterator[tuple[int, int]]:
    padded = " " + text  # so that a key at the very start also follows punctuation
    shape = b" " + shape + b" "
    end = 0
    while (start := shape.find(_LONG_WORD, end)) >= 0:
        end = shape.find(b" ", start)
        word = padded[start:end]
        if padded.startswith("=", end):  # base64's padding
            end += 1 + padded.startswith("==", end)
        before = padded[start - _NAME_CHARACTERS_MAX if start > _NAME_CHARACTERS_MAX else 0 : start]
        if (
            before.rstrip(" :=>\\\"'`]").lower().endswith(_NAME_ENDINGS)
            and _NAMED.search(before)
            and _RANDOM.match(word)
            and not padded.startswith("(", end)  # a call
        ):
            yield start - 1, end - 1 - word.endswith(".")
            continue
        has_parts = "_" in word or "-" in word or "." in word or "/" in word or "+" in word
        find = _KEY.search if has_parts else _KEY.match
        position = start - 1
        while key := find(padded, position, end):
            position = key.end()
            yield key.start(1) - 1, position - 1
