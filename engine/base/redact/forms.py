"""Finds secrets that give themselves away by their form: providers' keys and private key blocks."""

import re

from atticd.engine.base.redact.values import Spans

KEY_CHARACTERS_MIN = 20
_LOOK_BEHIND_CHARACTERS = 32  # the most that a form looks at before its key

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
    r"LS0tLS1CRUdJTi(?:BQUklWQVRFIEtFWS|BSU0EgUFJJVkFURS|BFQyBQUklWQVRFIE|BPUEVOU1NIIFBSSV)"
    r"[A-Za-z0-9+/]{40,}=*",  # a private key block in base64, as Kubernetes holds it
    r"eyJ(?:@|[_-](?!eyJ)){10,2000}\.ey~{2,}\.?",  # JSON Web Tokens
)
# A key starts after punctuation, or after an escape such as `\n` or `%3D`. It takes the rest of its word.
_KEY = re.compile(
    (r"[^A-Za-z0-9](?=.{20})(?:(?<=\\)[nrt]|(?<=%)[0-9A-F]{2}|)((?:" + "|".join(_KEY_FORMS) + ")~*)")
    .replace("@", "[A-Za-z0-9]")
    .replace("~", "[A-Za-z0-9_-]"),
    re.ASCII,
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


def private_keys(text: str) -> Spans:
    """Whole blocks, or as much of one as was pasted."""
    position = 0
    while opening := _PRIVATE_KEY.search(text, position):
        rest = _PRIVATE_KEY_END.match(text, opening.end())
        if not (rest and rest[1]):
            rest = _PRIVATE_KEY_LINES.match(text, opening.end())
        position = (rest or opening).end()
        yield opening.start(), position


def keys(text: str, start: int, end: int) -> Spans:
    """The providers' keys in one long word of `text`."""
    before = max(0, start - _LOOK_BEHIND_CHARACTERS)
    end += text.startswith("=", end) + text.startswith("==", end)  # base64's padding
    piece = " " + text[before:end]  # so that a key at the very start also follows punctuation
    find = _KEY.match if text[start:end].isalnum() else _KEY.search
    position = start - before
    while key := find(piece, position):
        position = key.end()
        yield before + key.start(1) - 1, before + position - 1
