"""A project's memory, and what people ask of it. All of it is model-written and model-labelled."""

# ruff: noqa: E501

# A lesson, and the error line that is pasted.
ERRORS = [
    (
        "`QueuePool limit of size 5 overflow 10 reached` means that a view leaked its session",
        "sqlalchemy.exc.TimeoutError: QueuePool limit of size 5 overflow 10 reached, connection timed out",
    ),
    (
        "On `ERR_OSSL_EVP_UNSUPPORTED`, the shell has the wrong Node; run nvm use",
        "Error: error:0308010C:digital envelope routines::unsupported { code: 'ERR_OSSL_EVP_UNSUPPORTED' }",
    ),
    (
        "'Conflicting migrations detected; multiple leaf nodes' is mended by makemigrations --merge",
        "CommandError: Conflicting migrations detected; multiple leaf nodes in the migration graph: (0042_a, 0042_b)",
    ),
    (
        "exec format error in the container: the image was built for Arm, so pass --platform",
        "exec /usr/local/bin/gunicorn: exec format error",
    ),
    (
        "No signatures found matching the expected signature: a proxy re-encoded the body, so read the raw bytes",
        "stripe.error.SignatureVerificationError: No signatures found matching the expected signature for payload",
    ),
    (
        "'lease lost for shard' after a resize is harmless",
        "2026-03-14 10:22:09 INFO consumer lease lost for shard 7",
    ),
    (
        "cannot load library 'libpango' on a Mac: brew install pango",
        "OSError: cannot load library 'libpango-1.0-0': dlopen(libpango-1.0-0, 0x0002): no such file",
    ),
    (
        "Hydration failed because the server rendered a date in its own locale",
        "Error: Hydration failed because the initial UI does not match what was rendered on the server.",
    ),
    (
        "MISCONF from Valkey means that its disk is full",
        "redis.exceptions.ResponseError: MISCONF Valkey is configured to save RDB snapshots, but it is unable to persist",
    ),
    (
        "deadlock detected in reserve_stock: take the row locks in order of id",
        "psycopg.errors.DeadlockDetected: deadlock detected",
    ),
]

# A note, the file that it is tied to, and a question in which {} is that file's absolute path.
FILES = [
    ("The order of these checks matters for refunds", "src/shop/payments/gateway.py", "{}"),
    ("Generated from the schema; edits here are lost", "web/src/api/client.ts", "{}"),
    (
        "Ask Priya before changing the thresholds",
        "src/shop/fraud/rules.py",
        "anything I should know about {}?",
    ),
    ("The sleep is there for a slow supplier", "src/shop/stock/sync.py", "why is {} so slow"),
    ("Everything here must work without JavaScript", "web/src/checkout/", "{}Summary.tsx"),
    ("Keep it in step with the staging copy", "deploy/production/values.yaml", "{}:42"),
]

# A decision, the one that superseded it, and a question.
SUPERSEDED = [
    ("Lint with flake8 and isort", "One tool, ruff, checks everything", "why did we stop using flake8?"),
    (
        "The queue broker is RabbitMQ",
        "Messages go through SQS: one thing less to host",
        "what happened to RabbitMQ",
    ),
    ("Dates are handled with moment.js", "Use the browser's Temporal API", "do we still use moment?"),
    ("Servers are set up with Ansible", "Machines are immutable and come from Packer", "ansible playbooks"),
    ("Chat support runs on Intercom", "Customers reach us by email only", "why did we drop Intercom"),
    ("Thumbnails are made by ImageMagick", "libvips is eight times faster, so we use that", "imagemagick"),
]

OPEN_WORK = [
    "Rotate the supplier's API key",
    "Write the returns policy page",
    "Try a restore from the backups",
]
ABOUT_OPEN_WORK = [
    "what is left to do",
    "what's still open?",
    "any pending tasks",
    "what should I work on next",
]

# A note, its kind, how many days ago it was saved, and a question. {day} and {month} are the names of that date.
DATED = [
    ("Built the gift wrap option and fixed its tax", "summary", 1, "what did we do yesterday"),
    ("Parcels over 20 kg go by freight", "decision", 1, "what did we decide yesterday?"),
    ("Traced the double charge to a retried request", "summary", 2, "what happened two days ago"),
    ("Cleaned up the supplier import", "summary", 3, "what did I work on on {day}?"),
    ("Reworked the returns flow", "summary", 7, "last week"),
    ("A timeout below 5 s breaks the carrier's label call", "lesson", 7, "what did we learn last week"),
    ("Started on the loyalty points", "summary", 0, "recap of today"),
    ("Set up the staging cluster", "summary", 100, "what did we do in {month}"),
    ("The checkout work was about saved cards", "summary", 21, "the checkout work three weeks ago"),
    (
        "Profiled the search page and cached its facets",
        "summary",
        4,
        "search page changes in the past 5 days",
    ),
]

# A note, and the start of a word in it.
HALF_TYPED = [
    ("Authentication for suppliers is by client certificate", "authe"),
    ("getUserById caches for five minutes", "getUse"),
    ("Résumés sent to the jobs page are deleted after a year", "résu"),
    ("Kubernetes is more than we need", "kuber"),
]

# Routine chats fill the rest of the history, one for each pair of these.
CHORES = [
    "Worked on",
    "Reviewed changes to",
    "Wrote tests for",
    "Chased a flaky build in",
    "Tidied",
    "Paired on",
]
AREAS = """the checkout, the cart, the search page, the admin panel, order emails, the warehouse feed, product pages,
the tax module, the account page, the mobile app, the public API, the deploy scripts, reports, the home page""".replace(
    "\n", " "
).split(", ")
