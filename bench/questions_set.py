"""A project's memory, and what people ask of it. All of it is model-written and model-labelled."""

# A decision | the later one that reverses it | a later one on the same subject that does not | a question.
CHANGES = """\
Sessions live in cookies | Sessions move to Valkey | Sessions expire after 30 idle days | where do sessions live?
Tests run through tox | We dropped tox; CI calls pytest directly | Tests that need the network are marked slow | how are the tests run?
Product images are stored on the web server's disk | Product photos go to S3 from now on | Product images are resized to 1200 px on upload | where are product images stored?
Background jobs run on Celery | Switched the job queue to Dramatiq | Background jobs must be safe to run twice | what runs background jobs?
We deploy on Heroku | Deployment moves to Fly.io, since dynos got too dear | Deploys are announced in the ops channel | where do we deploy?
The public API is REST | The public API will be GraphQL instead | The public API needs a key on every call | what style is the public API?
Emails are sent through SendGrid | Postmark replaces SendGrid | Emails have a plain-text part too | who sends our emails?
The frontend is built with Webpack | Vite builds the frontend now | The frontend bundle must stay under 300 kB | what builds the frontend?
Search uses Elasticsearch | Catalogue search goes back to Postgres full text | Search ignores accents and case | what does search use?
Order ids are auto-increment integers | Orders get ULIDs as their ids from today | Order ids are printed on the packing slip | what are order ids?
Logs are written to files in /var/log | Logging goes to stdout, no more log files | Logs never hold card numbers | where are logs written?
Users log in with a password | Login is by magic link only, passwords are gone | Users are locked out after five failed logins | how do users log in?
Dependencies are managed with Poetry | Migrated from Poetry to uv | Dependencies are updated every Monday by Renovate | how are dependencies managed?
Pull requests are squash-merged | We stopped squashing: rebase and keep each commit | Pull requests need one approval | how do we merge pull requests?
Prices are shown without tax | Prices include VAT everywhere now | Prices are rounded half up | are prices shown with tax?
Feature flags come from LaunchDarkly | Flags are kept in our own database table | Feature flags are removed a month after launch | where do feature flags come from?
State in the storefront is held in Redux | Zustand takes over the storefront's state | Storefront state is never written to localStorage | what holds the storefront's state?
Errors are reported to Rollbar | Error tracking moved over to Sentry | Errors shown to customers carry a reference code | where are errors reported?
Invoices are rendered with wkhtmltopdf | Use WeasyPrint for invoice PDFs instead | Invoices are numbered without gaps | how are invoices rendered?
The mobile app is written in React Native | We are rewriting the mobile app in Flutter | The mobile app supports the last three iOS versions | what is the mobile app written in?
Stock is reserved when an item enters the cart | Reserve stock only at payment, not in the cart any more | Stock counts are synced from the warehouse hourly | when is stock reserved?
Translations are kept in .po files | Translations live in Crowdin | Translations fall back to English | where are translations kept?
Releases go out every second Thursday | We release continuously now, on each merge | Releases are tagged with the date | how often do releases go out?
Secrets are kept in a .env file on the host | Secrets have moved into Vault | Secrets are rotated every quarter | where are secrets kept?
Webhooks are retried forever | Give up on a webhook after 8 attempts | Webhooks are signed with HMAC-SHA256 | how long are webhooks retried?
The admin panel is Django admin | Retool replaces the admin panel | The admin panel is reachable only over the VPN | what is the admin panel?
Styles are written in Sass | Styling switches to Tailwind | Styles follow the brand's colour tokens | how are styles written?
Card payments go through Braintree | Stripe handles card payments going forward | Card payments over 500 euros need 3-D Secure | who handles card payments?
Deleted customers are kept with a deleted flag | Customers are really erased on deletion; soft delete is abandoned | Deleted customers get a farewell email | what happens to deleted customers?
Metrics are pushed to StatsD | Prometheus scrapes our metrics | Metrics are named in snake case | where do metrics go?
CI runs on CircleCI | Moved CI to GitHub Actions | CI must finish within ten minutes | where does CI run?
Shipping rates come from a fixed table | Shipping rates are now fetched live from the carrier | Shipping is free above 60 euros | where do shipping rates come from?
The docs are built with Sphinx | Documentation is being ported to MkDocs | The docs are published on each release | what builds the docs?
Timestamps are stored in local time | Store all times as UTC, local time was a mistake | Timestamps in the API are ISO 8601 strings | how are timestamps stored?
Guests can check out without an account | Checkout requires an account from now on | Guests see the same prices as members | can guests check out?
Reports are computed on each request | Reports are precomputed nightly | Reports can be exported as CSV | when are reports computed?
Python code is formatted with Black | ruff format takes the place of Black | Python code has type annotations | what formats the Python code?
The services talk over gRPC | Back to plain HTTP between services | The services share one Postgres cluster | how do the services talk?
Pagination is by page number | Lists use cursors rather than page numbers | Pagination gives 50 items at most | how does pagination work?
Backups are kept for 7 days | Backup retention was raised to a month | Backups are encrypted with age | how long are backups kept?
Browser tests use Cypress | Playwright is our end-to-end tool, Cypress is retired | Browser tests run against a seeded database | what do browser tests use?
The CDN is CloudFront | We changed CDN to Bunny | The CDN caches product pages for a minute | which CDN do we use?
Discount codes can be combined | Only one discount code per order, stacking is no longer allowed | Discount codes ignore case | can discount codes be combined?
Each team has its own repository | All teams merge into one monorepo | Each team has an on-call rota | does each team have its own repository?
Addresses are validated with Google Maps | Address validation is done by Loqate | Addresses have two street lines | how are addresses validated?
Rate limits are counted per IP address | Rate limiting is keyed on the account instead | Rate limits are told in response headers | how are rate limits counted?
Reviews are published at once | Reviews wait for a moderator before they appear | Reviews can have up to three photos | when are reviews published?
Containers are based on Alpine | Base images switched to Debian slim because of musl | Containers run as a non-root user | what are the containers based on?
"""

# Lines of a changelog. None contradicts another.
CHANGELOG = """\
Fixed a crash when the cart is empty
Fixed a crash when the wishlist is empty
Added CSV export for orders
Added CSV export for customers
Bumped Django from 5.0 to 5.1
Bumped Django from 5.1 to 5.2
v2.3.0: gift cards can be bought online
v2.3.1: gift cards show their balance
fix(checkout): keep the coupon after a failed payment
fix(checkout): keep the address after a failed payment
Add a size guide to product pages
Add a zoom to product pages
Improved the speed of the orders page
Improved the speed of the category page
Removed the unused newsletter popup
Removed the unused survey popup
Released 2.4.0 to production
Released 2.5.0 to production
Fix rounding of refunds in yen
Fix rounding of refunds in forint
feat: Apple Pay at checkout
feat: Google Pay at checkout
Updated the German translation
Updated the French translation
2.6.0 - Returns can be started from the order page
2.6.1 - Returns show a printable label
Renamed the Basket model to Cart
Renamed the BasketLine model to CartLine
- Fixed the alignment of the footer on tablets
- Fixed the alignment of the header on tablets
Upgraded Node to 20 in the build image
Upgraded Node to 22 in the build image
The wishlist button no longer jumps on hover (#412)
The compare button no longer jumps on hover (#415)
Support Klarna in Sweden
Support Klarna in Norway
Refactored the tax module into smaller functions
Refactored the refund module into smaller functions
Corrected the total on the receipt for partial refunds
Corrected the total on the receipt for gift orders
"""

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
    ("Ask Priya before changing the thresholds", "src/shop/fraud/rules.py", "anything I should know about {}?"),
    ("The sleep is there for a slow supplier", "src/shop/stock/sync.py", "why is {} so slow"),
    ("Everything here must work without JavaScript", "web/src/checkout/", "{}Summary.tsx"),
    ("Keep it in step with the staging copy", "deploy/production/values.yaml", "{}:42"),
]

# A decision, the one that superseded it, and a question.
SUPERSEDED = [
    ("Lint with flake8 and isort", "One tool, ruff, checks everything", "why did we stop using flake8?"),
    ("The queue broker is RabbitMQ", "Messages go through SQS: one thing less to host", "what happened to RabbitMQ"),
    ("Dates are handled with moment.js", "Use the browser's Temporal API", "do we still use moment?"),
    ("Servers are set up with Ansible", "Machines are immutable and come from Packer", "ansible playbooks"),
    ("Chat support runs on Intercom", "Customers reach us by email only", "why did we drop Intercom"),
    ("Thumbnails are made by ImageMagick", "libvips is eight times faster, so we use that", "imagemagick"),
]

OPEN_WORK = ["Rotate the supplier's API key", "Write the returns policy page", "Try a restore from the backups"]
ABOUT_OPEN_WORK = ["what is left to do", "what's still open?", "any pending tasks", "what should I work on next"]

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
    ("Profiled the search page and cached its facets", "summary", 4, "search page changes in the past 5 days"),
]

# A note, and the start of a word in it.
HALF_TYPED = [
    ("Authentication for suppliers is by client certificate", "authe"),
    ("getUserById caches for five minutes", "getUse"),
    ("Résumés sent to the jobs page are deleted after a year", "résu"),
    ("Kubernetes is more than we need", "kuber"),
]

# Routine chats fill the rest of the history, one for each pair of these.
CHORES = ["Worked on", "Reviewed changes to", "Wrote tests for", "Chased a flaky build in", "Tidied", "Paired on"]
AREAS = """the checkout, the cart, the search page, the admin panel, order emails, the warehouse feed, product pages,
the tax module, the account page, the mobile app, the public API, the deploy scripts, reports, the home page""".replace(
    "\n", " "
).split(", ")
