"""Keys are put together at run time, so that no secret-shaped text is in the repository."""

import base64
import random
import string
import time

import pytest

from atticd.engine.memory.redact import MARK, redact

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def noise(length, alphabet=ALNUM):
    return "".join(random.Random(length).choices(alphabet, k=length))


def web_token():
    parts = (b'{"alg":"HS256","typ":"JWT"}', b'{"sub":"42"}', random.Random(1).randbytes(32))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def private_key(kind="RSA PRIVATE KEY", newline="\n", headers=()):
    lines = [
        f"-----BEGIN {kind}-----",
        *headers,
        *[noise(64, ALNUM + "+/")] * 5,
        "Qw==",
        f"-----END {kind}-----",
    ]
    return newline.join(lines)


KEYS = {
    "anthropic": "sk-ant-" + "api03-" + noise(95, ALNUM + "_-"),
    "openai": "sk-" + noise(48),
    "openai project": "sk-" + "proj-" + noise(150, ALNUM + "_-"),
    "github": "ghp_" + noise(36),
    "github, no digits": "gho_" + "a" * 36,
    "github fine-grained": "github_pat_" + noise(22) + "_" + noise(59),
    "gitlab": "glpat-" + noise(20),
    "aws": "AKIA" + noise(16, string.ascii_uppercase + "234567"),
    "google": "AIza" + noise(35, ALNUM + "_-"),
    "slack": "xoxb-" + noise(12, string.digits) + "-" + noise(24),
    "stripe": "sk_" + "live_" + noise(24),
    "hugging face": "hf_" + noise(34),
    "npm": "npm_" + noise(36),
    "pypi": "pypi-" + "AgE" + noise(120),
    "sendgrid": "SG." + noise(22) + "." + noise(43),
    "vault": "hvs." + noise(90),
    "web token": web_token(),
    "private key": private_key(),
    "private key in JSON": private_key("PRIVATE KEY", "\\n"),
    "indented private key": private_key("OPENSSH PRIVATE KEY", "\r\n    "),
    "encrypted private key": private_key(
        headers=["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,AB12", ""]
    ),
    "pgp key": private_key("PGP PRIVATE KEY BLOCK", headers=[""]),
}
PLACES = [
    "{}",
    "export API_KEY={}\n",
    'x = "{}";',
    "Use {}. Then",
    "密钥是{}。",
    "a\\n{}",
    "k%3D{}&b",
    "/v1/{}/x",
]

IN_CONTEXT = [
    ("postgres://app:{}@db.internal:5432/shop", "hunter2"),
    ("redis://:{}@localhost", "p@ss/w0rd#1"),
    ("amqp://me@corp.example:{}@[::1]/", "12345"),
    ("https://u:{}@a.example,https://b.example/@me", "pw"),
    ("jdbc:postgresql://db/shop?user=app&password={}&ssl=true", "hunter2"),
    ("Server=db;User Id=sa;Password={};", "hunter2!"),
    ("curl -H 'Authorization: Bearer {}' x", noise(40)),
    ("Authorization: Basic {}", base64.b64encode(b"user:pass").decode()),
    ("aws_secret_access_key = {}", noise(18) + "/" + noise(10) + "+" + noise(10)),
    ('{{"apiKey": "{}"}}', noise(32, HEX)),
    ("AccountKey={};Endpoint=x", noise(86) + "=="),
    ("git clone https://{}@git.example/acme/shop", noise(40, HEX)),
    ("https://api.example/v1?page=2&token={}&b=1", noise(32)),
    ("deploy --api-key {} --force", noise(32)),
    ("SECRET_KEY_BASE={}", noise(128, HEX)),
    ("DEPLOY_TOKEN={}", noise(40, HEX)),
    ("https://hooks.slack.com/services/{}", "T" + "0" * 8 + "/B" + "1" * 8 + "/" + noise(24)),
    ("Pasted: {}\nand then it was cut off", private_key().rsplit("\n", 2)[0]),
]

HARMLESS = [
    "",
    "Run tests with make test. Never npm test.",
    "apiKey: process.env.KEY",
    "apiKey: process.env.AUTH0_MANAGEMENT_API_KEY_V2",
    "secret_key = settings.oauth2_client_secret_base64",
    "private_key: /etc/ssl/private/server2024a1.pem",
    "def sign(private_key: MLDSA44Ed25519PrivateKey)",
    "arn:aws:secretsmanager:us-west-2:123456789012:secret:shop-database-login-d4e5f6",
    "Fixed in commit " + noise(40, HEX),
    "cache key: " + noise(64, HEX),
    "integrity sha512-" + noise(86, ALNUM + "+/") + "==",
    "id 123e4567-e89b-12d3-a456-426614174000",
    "task-runner-configuration-for-the-risk-assessment-2024",
    "sk-learn-compatible-estimator-interface",
    "hf_hub_download_with_retries_and_backoff npm_config_registry_override_for_tests",
    "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
    "Authorization: Basic authentication",
    "postgres://app:${DB_PASSWORD}@db postgres://app:<password>@db postgres://app:$PGPASS@db",
    "http://localhost:5173/@vite/client http://localhost:3000/users/a@b.example ssh://git@host:22/a.git",
    "uses: docker://alpine:3.19@sha256:" + noise(64, HEX),
    "pip install git+ssh://git@git.example:acme/shop.git@v1.2",
    f"https://{noise(32, HEX)}@o1.ingest.sentry.io/2 https://{noise(32, HEX)}:8080/@me",
    "const apiKey = sha256HexDigest4User(name)",
    "accessToken: response.data.oauth2Result1.value",
    "connect(user=name, password=password)",
    "The file starts with -----BEGIN " + "PRIVATE KEY----- and is read by load_private_key_from_disk",
    private_key("PUBLIC KEY"),
    "数据库连接池已满 \ud800",
]


@pytest.mark.parametrize("name", KEYS)
def test_a_key_is_replaced_wherever_it_stands(name):
    for place in PLACES:
        assert redact(place.format(KEYS[name])) == place.format(MARK)


@pytest.mark.parametrize(("place", "secret"), IN_CONTEXT, ids=[place for place, _ in IN_CONTEXT])
def test_a_secret_known_by_its_place_is_replaced(place, secret):
    assert redact(place.format(secret)) == place.format(MARK)


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_ordinary_text_comes_back_as_the_same_object(text):
    assert redact(text) is text


def test_every_key_in_a_text_is_replaced():
    assert redact(" ".join(KEYS.values())) == " ".join([MARK] * len(KEYS))


def test_redacting_twice_changes_nothing_more():
    pieces = [*KEYS.values(), *HARMLESS, *(place.format(secret) for place, secret in IN_CONTEXT)]
    chance = random.Random(0)
    for _ in range(3000):
        text = chance.choice([" ", "\n", '", "', " = "]).join(chance.choices(pieces, k=4))
        once = redact(text)
        assert redact(once) == once, text


@pytest.mark.parametrize(
    "unit",
    ["a", "-", "eyJ-", "eyJaaaaaaaaaaaa.", "://a:", "://a:b@ ", ";password=", "secret=" + "1" * 30 + " ",
     "-----BEGIN " + "PRIVATE KEY-----", private_key()[:60] + " ", "ion: Basic ", "xoxb-", "a1-", "sk-",
     "://" + "a1" * 20 + ":a"],
    ids=lambda unit: unit[:14],
)  # fmt: skip
def test_time_grows_no_faster_than_hostile_text(unit):
    def seconds(size):
        text = unit * (size // len(unit)) + "@"
        started = time.process_time()
        redact(text)
        return time.process_time() - started

    assert seconds(160_000) < 60 * seconds(10_000) + 0.05  # quadratic would be 256 times
