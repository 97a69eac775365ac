"""Keys are put together at run time, so that no secret-shaped text is in the repository."""

import base64
import random
import runpy
import string
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from atticd.engine.base import limits
from atticd.engine.base.redact import MARK, redact
from atticd.engine.base.redact.fields import redact_json, redact_named

secrets_forms = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "bench" / "secrets_forms.py"))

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
    ("postgres://postgres:{}@db.shop.example.com/shop", "postgres"),
    ("DB_PASSWORD={}", "correcthorsebattery"),
    ("db:\n  password: {}\n", "correct-horse-battery-staple"),
    ('passphrase = "{}"', "correct horse battery staple"),
    ("Recovery phrase: {}", "amber falcon river maple tiger cobalt winter harbor velvet orbit cactus meadow"),
    ('{{"password": "{}", "port": 1}}', 'a\\"b; c=9&d!Xq'.replace(" ", "")),
    ('{{"token":"{}","port":1}}', noise(3000)),
    ("(the password is {}).", "Tr0ub4dor&3xyz"),
    ("API key:\n\n```\n{}\n```", noise(32, HEX)),
    ("https://hooks.slack.com/services/{}", "T" + "0" * 8 + "/B" + "1" * 8 + "/" + noise(24)),
    ("POSTGRES_PASSWORD: {}", "MapleOtterHarbor"),
    ("db:\n  password: {}\n  port: 1", "MapleOtterHarbor"),
    ("my password is {}.", "MapleOtterHarbor"),
    ("| Password | {} |", "MapleOtterHarbor"),
    ("password: {}", "Maple_Otter_Harbor"),
    ("password: {}", "maple.otter.harbor9"),
    ("DB_PASSWORD={}", "/Harbor9k/Maple2031xQ"),
    ("DB_PASSWORD={}", "Maple.Harbor.Otter"),
    ("DB_PASSWORD={}", "MyDogRex.Barks"),
    ("export DB_PASSWORD={}", "Harbor(Maple)2031"),
    ('DB_PASSWORD="{}"', "HARBOR_MAPLE_2031"),
    ("DB_PASSWORD={}", "<k9Zq2Lm8Xw4Rt>"),
    ("password: {}", "HARBOR_MAPLE_2031"),
    ("Server=db;Password={};", "Harbor(Maple)2031"),
    ("I logged in as admin / {}", "OtterHarbor11!x"),
    ("token={}&hint=1", "45qhzukldjwhdnhzdbuz"),
    ("log in with admin / {}", "OtterHarbor11!x"),
    ("Sign in as ann / {}", "OtterHarbor11!x"),
    ("use this key for the sandbox {}", noise(32)),
    ("wandb login {}", noise(40, HEX)),
    ("shopctl login {}", noise(32)),
    ("The token for the bot {}", noise(40, HEX)),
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
    *(
        note.format(noise(40, HEX))
        for note in (
            "The token leak was fixed by {}",
            "Reverted the password change in {}",
            "The auth token regression came from {}",
            "Removed the API key in `{}`",
            "The token fix is {}",
            "Password reset: {}",
            "{} is the token fix",
            "Fixed login {}",
        )
    ),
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
    *r"""
Decision: Basic PostgreSQL setup is enough
git+ssh://git@github.com:acme/shop@v1.2
Tests use postgres://postgres:postgres@localhost:5432/test
amqp://guest:guest@rabbit:5672 mysql://root:root@127.0.0.1/app https://user:password@example.com
POSTGRES_PASSWORD=postgres MINIO_ROOT_PASSWORD=minioadmin
DB_PASSWORD=$DB_PASSWORD API_KEY=${API_KEY} TOKEN=$(gh auth token) SECRET=%APP_SECRET%
password: ${{ secrets.DB_PASSWORD }}
password: "{{ vault_db_password }}"
API_KEY=<your-api-key> TOKEN=your_token_here DB_PASS=changeme SECRET=xxxxxxxxxxxx KEY=sk-...
DB_PASSWORD_FILE=/run/secrets/db_password GOOGLE_APPLICATION_CREDENTIALS=./keys/shop-4f2a91.json
PWD=/home/ann/code/shop2 OLDPWD=/srv/app1
password = os.environ["DB_PASSWORD"]
password = request.form.get("password")
token = await auth.getAccessToken2(user)
token: Optional[str] = None
const password = hashedPassword;
SECRET_KEY = config.SECRET_KEY
PASSWORD_FIELD = "user-password-input"
STORAGE_KEY = "shop-cart-items-v2"
max_tokens=4096 token_count: 1234567
{"password": "Password must be at least 12 characters"}
{"token_type": "bearer", "token_url": "https://auth.shop.test/oauth2/token"}
secretName: shop-tls-2024
existingSecret: shop-db-credentials
password_hash = "$2b$12$KIXQJQ8vZ1u9Y3nYQ0p5ReO5b0m1s2t3u4v5w6x7y8z9A0B1C2D3E"
idempotency_key: 123e4567-e89b-12d3-a456-426614174000
session_id: 123e4567-e89b-12d3-a456-426614174000
The password is stored in 1Password, under Shop2024.
The API key is OPENAI_API_KEY, and the token is short-lived.
The secret is rotated automatically; the password is case-sensitive.
The password is bcrypt-hashed and the token is base64-encoded.
Passwords: argon2id, never SHA-256. Tokens: RS256-signed.
The token was added in commit 3f2a91c0d4e5b6a7.
The key is idempotency: retries must be harmless.
Key decision: PostgreSQL16 with pgbouncer
Auth: next-auth@5.0.0-beta.4
auth: oauth2-proxy-v7
Token expiry is 2026-01-31T14:00:00Z
All tests pass on python3.12-slim; pass --force-with-lease2 to git
Secrets: HashiCorp Vault, path secret/data/shop/prod2
Reset the password at https://shop.test/reset?step=2
Ask ann@shop.test for the password
mkdir -p build/out2024 && docker run -p 8080:8080 -u 1000:1000 shop && ssh -p 22022 box
mysql -u root -p shop_production2
curl -u "$USER:$TOKEN" https://ci.shop.test
git push -u origin feature/login:feature/login2
arn:aws:logs:*:*:log-group:/aws/lambda/shop2* fe80::8939:7684:d84b:a5a4%251
| Password | Required |
The secret is STRIPE_WEBHOOK_SECRET_V2 in Doppler.
Design token: --color-primary-500
The session token is 256-bit-random, stored hashed.
The password field is input#login-password2
Token: expires_after_3600_seconds is the flag name
Reverted the password change in 3f9c41d07a22
The password input is #login-password2
The token is valid-for-3600-seconds
The secret to speed is ConnectionPooling
Users sign in with Google / Microsoft365
RESET_PASSWORD = "RESET_REQUESTED"
FIELDS = ('MasterUserPassword', 'StorageEncrypted')
password: SecretStr
password: ProtectedString
def connect(password: SealedEnvelope, user: str)
password: form.cleaned.first
Password: case-sensitive
secret: shop-tls-wildcard
DB_PASSWORD=settings.database.main DB_PASS=generate(32) DB_PWD="DB_PASSWORD_V2" SECRET=/app/shop/db2031
""".strip().splitlines(),
]


@pytest.mark.parametrize("name", KEYS)
def test_a_key_is_replaced_wherever_it_stands(name):
    for place in PLACES:
        assert redact(place.format(KEYS[name])) == place.format(MARK)


@pytest.mark.parametrize(("place", "secret"), IN_CONTEXT, ids=[place for place, _ in IN_CONTEXT])
def test_a_secret_known_by_its_place_is_replaced(place, secret):
    assert redact(place.format(secret)) == place.format(MARK)


def test_nearly_all_made_up_secrets_are_caught():
    cases = [case for seed in range(5) for case in secrets_forms.filled(secrets_forms.ALL, seed)]
    missed = [text for _, text, secret in cases if secrets_forms.is_left(secret, redact(text))]
    assert len(missed) < 0.03 * len(cases), missed


@pytest.mark.parametrize("form", secrets_forms.COMMON, ids=range(len(secrets_forms.COMMON)))
def test_only_the_secret_is_replaced(form):
    secrets = ["Xk9vT2qLm8RzW4pB7nYc", "/Xk9vT2qLm8RzW4pB7nY"]
    for secret in [*secrets, "Harbor#Maple2031!"] if "§" in form else secrets:
        expected = form.replace("§", MARK).replace("¤", MARK)
        assert redact(form.replace("§", secret).replace("¤", secret)) == expected


@pytest.mark.parametrize("name", ["api-key/prod", "db/password/staging", "password/grafana"])
def test_a_folder_in_a_rules_name_labels_its_text(name):
    assert redact_named(name, "Zq8#mK2vLp9xWt4R", 100) == MARK
    assert redact_named(name, "Doppler", 100) == "Doppler"
    assert redact_named("password/algorithm", "bcrypt12rounds", 100) == "bcrypt12rounds"


@pytest.mark.parametrize(
    "fill",
    [
        lambda secret: {"args": ["mysql", f"-p{secret}", "-e", "select 1", 2]},
        lambda secret: {"command": "redis-cli", "args": ["-a", secret]},
        lambda secret: ["curl", "-u", f"admin:{secret}", "https://shop.test"],
    ],
)
def test_a_list_of_arguments_is_read_as_a_command_line(fill):
    assert redact_json(fill("Zq8#mK2vLp9xWt4R")) == fill(MARK)
    assert redact_json(fill("$DB_PASSWORD")) == fill("$DB_PASSWORD")


def test_a_text_at_its_limit_does_not_grow():
    text = "redis://:p4@cache.shop.example é " * 30
    cleaned = redact(text, len(text.encode()))
    assert cleaned == text.replace("p4", "**")
    assert redact(cleaned) is cleaned


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_ordinary_text_comes_back_as_the_same_object(text):
    assert redact(text) is text


def test_every_key_in_a_text_is_replaced():
    assert redact(" ".join(KEYS.values())) == " ".join([MARK] * len(KEYS))


def test_redacting_twice_changes_nothing_more():
    pieces = [*KEYS.values(), *HARMLESS, *(place.format(secret) for place, secret in IN_CONTEXT)]
    pieces += (text for _, text, _ in secrets_forms.filled(secrets_forms.ALL, 0))
    chance = random.Random(0)
    for _ in range(3000):
        text = chance.choice([" ", "\n", '", "', " = "]).join(chance.choices(pieces, k=4))
        once = redact(text)
        assert redact(once) == once, text


HOSTILE = [
    "a", "-", "eyJ-", "eyJaaaaaaaaaaaa.", "://a:", "://a:b@ ", ";password=", "secret=" + "1" * 30 + " ",
    "-----BEGIN " + "PRIVATE KEY-----", private_key()[:60] + " ", "auth: Basic ", "xoxb-", "a1-", "sk-",
    "://" + "a1" * 20 + ":a", "key", "pass=", "key=a1", "password='", 'key="\\"', "key=“", "key:\n", "key>", "|key|",
    "key for a ", "aaaaaaaa as the key ", "a,key\n", "(key)values('", "cookie:a=", "a:b@ab", ":5432:a:b:",
    " mysql -pabcdef1", " -u a:bcdefg", 'login(a,"abcdefghi1")', "echo ", "htpasswd -b ", "passphrase: abc ",
]  # fmt: skip


def cpu_seconds(unit, size):
    """CPU time, which other programs' load hardly changes."""
    text = unit * (size // len(unit)) + "@1"
    started = time.process_time()
    redact(text)
    return time.process_time() - started


@pytest.mark.parametrize("unit", HOSTILE, ids=lambda unit: unit[:14])
def test_time_grows_no_faster_than_hostile_text(unit):
    assert cpu_seconds(unit, 96_000) < 64 * cpu_seconds(unit, 6_000) + 0.05  # quadratic would be 256 times


@pytest.mark.parametrize(
    "longest", [limits.TEXT_BYTES_MAX // 8, pytest.param(limits.TEXT_BYTES_MAX, marks=pytest.mark.soak)]
)
def test_time_stays_linear_for_a_long_mix_of_hostile_texts(longest):
    def seconds(size):
        text = "".join(unit * (size // len(HOSTILE) // len(unit)) + "\n" for unit in HOSTILE)
        return cpu_seconds(text, len(text))

    assert seconds(longest) < 4 * 64 * seconds(longest // 64)


@pytest.mark.soak
@pytest.mark.parametrize("unit", HOSTILE, ids=lambda unit: unit[:14])
def test_each_hostile_text_stays_linear_up_to_the_longest(unit):
    size = limits.TEXT_BYTES_MAX
    assert cpu_seconds(unit, size) < 4 * 64 * cpu_seconds(unit, size // 64) + 0.5
