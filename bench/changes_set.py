"""Decisions that were changed, in two projects. All of it is model-written and model-labelled.

Likeness was tuned on the first, a shop. The second, a clinic's booking service, was written afterwards.
"""

# ruff: noqa: E501

# A decision | the later one that reverses it | one on the same subject that does not | a question.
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

# Later notes that tell of a change to one of the first subjects above, in order, and still reverse nothing.
ADDITIONS = """\
Sessions now record the browser's name
Tests now print their ten slowest cases
Product images no longer keep their EXIF data
Background jobs now log how long they took
The deploy script moved to the tools folder
The public API now also returns stock levels
Emails say Hello instead of Dear
The frontend now shows a spinner while it loads
Search no longer shows sold-out products
Order ids now appear in the subject of receipts
Logs now carry the request's id
Users can now change their display name
Dependencies with a GPL licence are no longer accepted
Pull requests now get a preview site
Prices now show the currency's symbol first
Feature flags now have an owner
The storefront's footer moved into its own component
Errors from bots are now ignored
Invoices now show the buyer's VAT number
The mobile app no longer asks for the location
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

HELD_OUT_CHANGES = """\
Appointments are stored in MySQL | Appointments go into Postgres, because we need range constraints | Appointments last at least ten minutes | where are appointments stored?
Reminders are sent by SMS through Twilio | We switched reminders to WhatsApp; SMS cost too much | Reminders go out a day before the visit | how are reminders sent?
The backend is written in Java | New backend code is Kotlin, not Java | The backend exposes a health endpoint | what language is the backend in?
Staff sign in with LDAP | Staff authentication moves to Okta | Staff accounts are reviewed twice a year | how do staff sign in?
The calendar widget is FullCalendar | Replaced FullCalendar with our own grid, since it choked on 40 rooms | The calendar starts its week on Monday | which calendar widget do we use?
Audit events are written to the main database | The audit trail now streams to ClickHouse | Audit events are never deleted | where are audit events written?
Schema changes are applied with Flyway | Liquibase handles migrations from here on | Schema changes need a second reviewer | what applies schema changes?
Patients can cancel up to an hour before | The cancellation window is 24 hours now | Patients get a receipt for each cancellation | until when can patients cancel?
Video visits run on Jitsi | Dropped Jitsi in favour of LiveKit | Video visits are never recorded | what do video visits run on?
Scanned documents are kept on the NAS | Scans are kept in Azure Blob Storage | Scanned documents are checked for viruses | where are scanned documents kept?
The build uses Maven | Gradle is the build tool going forward | The build fails on compiler warnings | which build tool do we use?
Slots are locked pessimistically while booking | Use optimistic locking for slots instead; the locks caused timeouts | Slots are generated eight weeks ahead | how are slots locked?
We host in our own rack | Hosting is migrating to Azure West Europe | Hosting costs are reported monthly | where do we host?
Access tokens last 12 hours | Shortened token lifetime to 15 minutes | Access tokens carry the clinic's id | how long do access tokens last?
The waiting list is first come, first served | The waiting list is ordered by urgency rather than arrival | The waiting list is visible to reception only | how is the waiting list ordered?
Unit tests mock the database | No more database mocks: tests start a real one with Testcontainers | Unit tests are named after the behaviour | do unit tests mock the database?
Config is read from XML files | Configuration comes from environment variables | Config is validated at start-up | where is config read from?
Invoices go to insurers by post | Insurers receive invoices over EDI as of this month | Invoices to insurers list each procedure code | how do invoices reach insurers?
The web client is AngularJS | We're porting the web client to Vue | The web client must work on a 1024 px screen | what is the web client built with?
Alerts page whoever is on call through Opsgenie | PagerDuty took over paging | Alerts link to a runbook | what pages the person on call?
Doctors approve each booking by hand | Bookings are confirmed automatically; manual approval is gone | Doctors can block out their own leave | who approves bookings?
The cache is Memcached | Caching moved to Redis | The cache is flushed on deploy | what is the cache?
Branches follow git-flow | We work on trunk and have abandoned git-flow | Branches are named after their ticket | what branching model do we follow?
Lab results arrive by SFTP | Lab results come in through the FHIR API now | Lab results are shown only after a doctor has seen them | how do lab results arrive?
Each clinic has its own database | All clinics share one database, with row-level security | Each clinic sets its own opening hours | does each clinic have its own database?
Passwords are hashed with bcrypt | Changed password hashing to Argon2id | Passwords have at least 12 characters | how are passwords hashed?
Letters are made from Word templates | Letters are generated from HTML; we stopped using Word | Letters are archived as PDF/A | how are letters made?
The API is versioned in the URL | API versions go in a header instead of the path | The API returns problem+json errors | how is the API versioned?
No-shows are charged 20 euros | We no longer charge for no-shows | No-shows are counted for each patient | are no-shows charged?
Infrastructure is described in CloudFormation | Terraform supersedes our CloudFormation stacks | Infrastructure changes are applied by CI only | how is infrastructure described?
Tickets are tracked in Jira | Issue tracking lives in Linear | Tickets need steps to reproduce | where are tickets tracked?
The kiosk app polls every five seconds | The kiosk gets updates over a WebSocket, so polling was removed | The kiosk app locks after a minute | how does the kiosk app get updates?
Phone numbers are stored as typed | Normalise phone numbers to E.164 before saving | Phone numbers are hidden from other patients | how are phone numbers stored?
Analytics go to Google Analytics | Analytics go to a self-hosted Plausible | Analytics need the visitor's consent | where do analytics go?
Deploys happen at night, with downtime | Deploys are blue-green now and can happen at any hour | Deploys are logged in the change register | when do deploys happen?
JSON is parsed with Gson | Migrated to Jackson for JSON | JSON fields are camel case | what parses JSON?
Patient numbers are sequential | Patient numbers are random, since sequential ones leaked our size | Patient numbers have a check digit | are patient numbers sequential?
Demo data is a copy of production | Never copy production again: demo data is synthetic | Demo data is reset each Sunday | what is the demo data?
The scheduler is Quartz | Went back to plain cron for scheduled jobs | The scheduler runs on one node | which scheduler do we use?
Maps come from Mapbox | OpenStreetMap tiles replace Mapbox | Maps show wheelchair entrances | where do maps come from?
Code review needs two approvals | One approval is enough for a review from now on | Code review happens within a day | how many approvals does code review need?
Prescriptions are signed with a smart card | Signing of prescriptions switches to the national eID app | Prescriptions expire after three months | how are prescriptions signed?
Support is given by phone | Support runs through a Zendesk form, and the phone line is closed | Support answers within four hours | how is support given?
Records are kept for ten years | Record retention was extended to thirty years | Records can be exported by the patient | how long are records kept?
Icons are from Font Awesome | Swapped Font Awesome for Lucide | Icons always have a text label | which icons do we use?
Traces are sampled at 100% | Lowered trace sampling to 5% | Traces never hold patient names | how are traces sampled?
Messages between services go through ActiveMQ | Kafka is taking the place of ActiveMQ | Messages between services are Avro | what carries messages between services?
The status page is edited by hand | The status page is driven by our monitors now | The status page is hosted apart from the app | how is the status page updated?
"""

HELD_OUT_ADDITIONS = """\
Appointments now have a colour for each type
Reminders no longer mention the doctor's speciality
The backend now starts in under five seconds
Staff photos moved to the profile page
The calendar now marks public holidays
Audit events now include the IP address
Schema changes are now announced in the team channel
Patients can now add a second email address
Video visits now have a waiting room
Scanned documents are rotated upright instead of being rejected
The build now prints its duration
Slots no longer show the room's number
Hosting invoices go to the finance mailbox
Access tokens are no longer written to the debug log
The waiting list now shows each patient's age
Unit tests now run in random order
Config errors now name the missing key
Invoices to insurers now have a QR code
The web client dropped support for Internet Explorer
Alerts about disk space were changed to warnings
"""

HELD_OUT_CHANGELOG = """\
Fixed double booking when two tabs are open
Fixed double reminders when a visit is moved
Added a Polish translation
Added a Turkish translation
1.8.0: patients can book for their children
1.8.2: patients can cancel for their children
chore(deps): update Spring Boot to 3.3
chore(deps): update Spring Boot to 3.4
Show the room on the day view
Show the room on the week view
Faster loading of the patient list
Faster loading of the invoice list
New: export the calendar as iCal
New: export the waiting list as CSV
Prevent a crash on an empty lab result
Prevent a crash on an empty referral
Resolved a timeout in the insurer export
Resolved a timeout in the audit export
* Hide archived doctors in the picker
* Hide archived rooms in the picker
Bugfix: wrong age for patients born on 29 February
Bugfix: wrong date for visits after midnight
Deprecated the v1 slots endpoint
Deprecated the v1 patients endpoint
The print view has page numbers (#88)
The print view has the clinic's logo (#91)
Allow notes on a cancelled visit
Allow attachments on a cancelled visit
Reduced memory use of the PDF export
Reduced memory use of the nightly import
Security: escape names in reminder emails
Security: escape names in printed letters
Shipped the new reception screen
Shipped the new billing screen
Handle a missing postcode in the import
Handle a missing birth date in the import
Tweaked the spacing of the booking form
Tweaked the colours of the booking form
Update the privacy notice
Update the cookie notice
"""
