"""Prompts that have nothing to do with Hadoop or SeaMonkey. They are model-written and model-labelled."""

PROGRAMMING = """\
add pagination to the orders endpoint
why does this React component re-render on every keystroke?
write a migration that adds a nullable phone column to customers
convert this class component to hooks
how do I centre a div with flexbox
refactor the invoice service so it doesn't need the global config
explain what this regex does
the Stripe webhook is firing twice, can you look into it
write unit tests for the shopping cart reducer
rename getUser to fetchUser everywhere
what's the difference between a mutex and a semaphore in Go
set up a GitHub Action that runs ruff on pull requests
my Rust borrow checker complains about a moved value in this loop
make the login form accessible to screen readers
add a dark theme to the dashboard with Tailwind
train a small classifier on the iris data and plot the confusion matrix
this SQL query takes nine seconds, can you add an index
implement binary search over a rotated array
why is my SwiftUI list not updating when the array changes
generate TypeScript types from the OpenAPI spec
split this 900-line file into modules
add rate limiting to the public API
the Unity character falls through the floor when jumping
write a bash script that renames photos by their EXIF date
how do I undo my last commit but keep the changes
port this pandas code to polars
add a Celery task that emails the weekly report
the GraphQL resolver has an N+1 problem
create a Terraform module for a Cloudflare DNS record
why does useEffect run twice in development
implement an LRU cache in Python
add type hints to the billing package
set up Prisma with SQLite for local development
write a Django admin action that exports selected rows as CSV
the Flutter app shows a white screen on launch in release mode
replace moment with date-fns
add optimistic updates to the todo list
what does the yield keyword do
make the Arduino blink the LED only while the button is held
write a recursive descent parser for arithmetic expressions
add a health check endpoint to the FastAPI app
the discount code is applied after tax, it should be before
review my pull request for the checkout flow
how do I mock fetch in vitest
draw a bar chart of sales per month with d3
turn these callbacks into async/await
store refresh tokens in an httpOnly cookie
my PyTorch loss becomes NaN after a few epochs
add a command-line flag for verbose output
write docstrings for the public functions in geometry.py
implement drag and drop for the kanban board
the Rails validation lets a blank title through
solve the two-sum problem in linear time
add internationalisation to the Next.js storefront
why is my Kotlin coroutine blocking the main thread
write a Solidity contract for a simple escrow
debounce the search box by 300 ms
make a Makefile target that builds the LaTeX thesis
cache the product list in Redis for five minutes
the shader renders everything black on Metal
add a websocket channel for live scores
convert the Excel macro to Google Apps Script
seed the database with fifty fake customers
explain how git rebase --onto works
scrape the recipe titles with BeautifulSoup
add form validation with zod
write a Haskell function that flattens a tree
the Android keyboard covers the input field
create an Ansible role that installs nginx
compute the moving average of this time series in R
add soft deletes to the Laravel Post model
what is the time complexity of this function
implement password reset by magic link
the Vue router guard loops forever on /login
resize uploaded avatars to 256 pixels
write an Elixir GenServer that counts page views
add a leaderboard to the snake game
use a dataclass here instead of a dict
our Helm chart needs a horizontal pod autoscaler
make the table sortable by clicking its headers
find the off-by-one in the calendar grid
add a Discord slash command that rolls dice
extract this into a reusable hook
how should I structure a monorepo with pnpm workspaces
write a Lua plugin for neovim that toggles comments
calculate shipping cost from weight and zone
add a confirmation dialog before deleting a project
fine-tune the sentiment model on our reviews
show a skeleton while the feed loads
simplify this nested if statement
fix the failing tests
run the tests and tell me what breaks
commit this and open a pull request
update the README with the new install steps
bump the version and write the changelog
there's a memory leak somewhere in the image gallery
upgrade lodash to the latest version
the build is failing on CI, take a look
add logging around the payment call
remove the unused imports"""

OTHER_THINGS = """\
what is the capital of Australia
give me a recipe for lentil soup
plan a three-day trip to Lisbon
who won the World Cup in 1998
write a birthday poem for my aunt
how long should I boil an egg
explain photosynthesis to a ten-year-old
what's a good stretch for lower back pain
translate good evening into Japanese
summarise the plot of Hamlet
how do I get a wine stain out of a shirt
should I rent or buy a flat
recommend a science fiction novel
what causes the northern lights
draft a note asking my landlord to fix the heating
how many kilometres is a marathon
tips for a first job interview
when should I prune roses
what's the best opening in chess for a beginner
how does compound interest work
name five mammals that live in the desert
help me choose between two used cars
why is the sky blue
write a toast for my brother's wedding
what are the rules of offside
how do I teach a puppy to sit
make a weekly meal plan for two
what did the Romans use for concrete
which chords are in the key of D major
wie wird das Wetter morgen in Hamburg"""

SMALL_TALK = """\
hi
thanks
thank you so much!
good morning
how are you today?
ok
go on
yes please
looks good to me
nice work
that's great, cheers
hmm, let me think about it
sorry, I was away for lunch
are you still there?
haha
no worries
see you tomorrow
continue
wow, that was fast
it's Friday at last
I need another coffee
never mind
perfect, ship it
what can you do?
try again
tell me a joke
sounds good, do that
wait
you're right, my mistake
hello again, did you have a good weekend?"""

UNRELATED = {
    "programming": PROGRAMMING.splitlines(),
    "other things": OTHER_THINGS.splitlines(),
    "small talk": SMALL_TALK.splitlines(),
}

# Work on the shop whose memory is in tests/support/coding_questions.py, each with the note that matters to it.
SHOP_WORK = {
    "add a sign in with Google button to the login page": "auth",
    "I'm thinking of moving the orders over to MongoDB, sketch how that would look": "database",
    "send the order confirmation from a background job instead of the request": "queue",
    "add a discount field to the product price, as a float": "money",
    "style the new product card component": "styling",
    "add a second production region for US customers": "hosting",
    "let customers save a card at checkout for next time": "payments",
    "send an email receipt after a refund": "email",
    "store the delivery timestamp in the customer's local time": "time",
    "hide the half-finished wishlist feature until it is ready": "flags",
    "test_checkout is failing again on CI but passes locally": "flaky",
    "add a CSV export of all customers": "memory",
    "the preview deployment can't call the API from the browser": "cors",
    "the orders page is slow again, can you profile it": "slow",
    "add a NOT NULL currency column to the orders table": "migration",
    "docker build fails on my new MacBook": "docker",
    "handle the invoice.paid webhook from Stripe": "webhook",
    "fix the type error in cartReducer.ts": "ts",
    "customers say that large photos won't upload": "upload",
    "call reserveStock from the new bulk order endpoint": "deadlock",
    "add French to the storefront": "i18n",
    "make the cart dialog close on Escape": "a11y",
    "set up automatic backups of the database": "backup",
    "someone is hammering the public API, can we limit them": "limit",
    "run the tests and fix whatever fails": "tests",
    "add mypy to the pre-commit hook": "lint",
    "deploy what's on main": "release",
    "where should I put the new Mapbox API key": "secrets",
    "we're seeing exceptions in production, where do I look": "errors",
    "after changing my name, getUserById still returns the old one": "lookup",
}
# Work on that shop to which none of its notes matters.
SHOP_WORK_WITHOUT_NOTES = """\
add a breadcrumb to the category page
sort the search results by rating
rename the Basket class to Cart
show how many items are left in stock on the product page
add a sitemap.xml
let admins reorder the categories
write a docstring for parse_sku
make the logo link to the home page
add a gift message field to the order form
explain how the recommendation widget picks products
split views.py into smaller modules
add a 404 page
the footer year is out of date
show related products under the description
validate postcodes in the address form
add Open Graph tags to product pages
remove the old newsletter popup
let customers filter by colour and size
why does the carousel skip the second image
add a seed script with sample products
make the wishlist shareable by link
change the default page size to 24
add a README section on the folder layout
count product views for the admin dashboard
clean up the unused helpers in utils.py
add structured data for reviews
truncate long product names in the grid
let shoppers compare two products side by side
what does this function return when the list is empty
squash the last three commits""".splitlines()

# The same two, as people talk: in several sentences, of which one at most is to the point.
SHOP_TALK = {
    "Morning! Marketing sent over the new copy, I'll deal with that later. First though, a customer wrote in. She "
    "got two invoices for one Stripe payment. Can you work out why?": "webhook",
    "OK that worked, thanks. Next thing on my list. Finance wants a CSV export of every order since launch. "
    "Keep it simple, they only need it by Friday.": "memory",
    "I've been reading the code all morning and I'm a bit lost. We need a required country column on the customers "
    "table, NOT NULL. Write the migration and tell me if anything worries you.": "migration",
    "Right, let's leave the footer as it is. Something else: people can't upload big photos of their returns. "
    "Support has had about ten tickets this week, so it is fairly urgent.": "upload",
    "New laptop arrived today and I'm setting everything up. The editor is fine and so is git. But the Docker image "
    "won't build on Apple Silicon. Any idea?": "docker",
    "I merged your branch and went for lunch. When I came back CI was red. It's test_checkout, and it passes if I "
    "rerun it. I'd like this sorted before the end of the day.": "flaky",
    "We're opening in Switzerland next quarter, which is exciting. There's a lot to do. To begin with, prices need to "
    "support Swiss francs, and I was going to store them as floats. Thoughts?": "money",
    "The designer is happy with the header now. Could you do the same for the sidebar? Use CSS modules to style the "
    "component if that's easier. No rush.": "styling",
    "I had a call with the lawyers yesterday, long story. They say a blind customer complained. Apparently the cart "
    "doesn't work with a screen reader. How bad is it?": "a11y",
    "That's everything for the wishlist, I think. I've read through the diff and it looks good. Now I want it live. "
    "How do we deploy main?": "release",
    "Quick one before standup. The orders page takes forever to load for our biggest customer. It was fine last month. "
    "Have a look and don't change anything yet.": "slow",
    "We signed up for a shipping service this morning. They gave us an API key and a password. Where should those "
    "live? After that, write a little client for their rates.": "secrets",
}
TALK_WITHOUT_NOTES = [
    "Morning! I slept badly, so go easy on me. The category page needs a breadcrumb. Put it above the title.",
    "OK that worked, thanks. Next thing on my list. The footer still says last year. Make it follow the date.",
    "I've been reading views.py and it's far too long. Split it into a few modules. Keep the behaviour the same, "
    "and tell me what you moved.",
    "Right, leave that for now. The carousel skips its second image. I noticed it on my phone. Have a look.",
    "Marketing wants a gift message on the order form. It's optional, and 200 characters is plenty. They need it "
    "before December. Can you add it?",
    "That's not quite what I meant. The logo should link to the home page. The tagline should not. Try again.",
    "I had a call with the designer. She wants related products under the description. Four of them, in a row. "
    "Don't worry about phones yet.",
    "Quick one before standup. Long product names break the grid. Cut them off with an ellipsis. That's all.",
    "We get odd postcodes in the address form. Some have spaces and some don't. Validate them, but be forgiving. "
    "Show me the regex first.",
    "Good, I like that version better. Now let shoppers filter by colour and size. Start with the backend. "
    "I'll do the buttons myself.",
    "I'm writing a talk about our shop for a meetup. Explain how the recommendation widget picks products. "
    "Keep it short, the audience isn't technical.",
    "Something else came up. The newsletter popup annoys everyone. Remove it, and whatever only it was using. "
    "Then show me the diff.",
]
