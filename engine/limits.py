"""Every limit of size, count and time. Names end in their unit."""

KIB = 1024
MIB = 1024 * KIB

# Requests
VALUE_BYTES_MAX = 128 * MIB
REQUEST_BYTES_MAX = 256 * MIB  # also all the commands of one MULTI block
REQUEST_ARGUMENTS_MAX = 1024 * 1024
INLINE_BYTES_MAX = 64 * KIB
UNAUTHENTICATED_ARGUMENTS_MAX = 10
UNAUTHENTICATED_VALUE_BYTES_MAX = 16 * KIB
UNAUTHENTICATED_SECONDS_MAX = 10

# Connections
CLIENTS_MAX = 10_000
UNAUTHENTICATED_CLIENTS_MAX = 1_000  # past it the oldest is closed, so a flood locks nobody out
UNREAD_REPLY_BYTES_MAX = 128 * KIB  # past it a client's further requests wait until it reads
CLIENT_BUFFER_BYTES_MAX = 512 * MIB  # one client's waiting requests, or one reply
ALL_CLIENT_BUFFERS_BYTES_MAX = 1024 * MIB  # past it the client that holds most is closed
READ_AHEAD_BYTES_MAX = 1 * MIB  # of a client that sends faster than its commands run
COMMANDS_PER_TURN_MAX = 1_000  # then other clients get their turn
TURN_SECONDS_MAX = 0.005
LOOK_AHEAD_REQUESTS = 16  # of a pipeline, whose keys are fetched from RAM together
STAY_AWAKE_SECONDS = 0.000_150  # after requests that came less than this apart
STORE_FILES_MAX = 2048  # descriptors that clients may not take
SHUTDOWN_SECONDS_MAX = 5

# Facts and notes
TEXT_BYTES_MAX = 4 * MIB
NAME_BYTES_MAX = 1 * KIB  # a key, space, kind, session, agent, role, tag, source or token
PATH_BYTES_MAX = 4 * KIB
LIST_ITEMS_MAX = 256  # tags, files, or notes superseded at once
META_BYTES_MAX = 64 * KIB
META_DEPTH_MAX = 32
AT_MS_MAX = 253_402_300_799_999  # the end of the year 9999
RECORDS_PER_REPLY_MAX = 10_000
LATEST_COUNT_DEFAULT = 20
LATEST_COUNT_DIRECT_MAX = 100  # embedded; so many of the largest texts still fit in a reply
ONCE_SECONDS = 24 * 60 * 60
RECORD_CACHE_BYTES_MAX = 12 * MIB
PAGE_CACHE_BYTES_MAX = 1 * MIB  # of replies to LATEST
PAGE_BYTES_MAX = 64 * KIB
FACT_CACHE_BYTES_MAX = 64 * MIB
REVISION_MAX = 2**53

# The Redis keyspace
DATABASES = 16
MAXMEMORY_BYTES_DEFAULT = 2048 * MIB
VALUE_PIECE_BYTES = 8 * KIB  # of a long string in RAM, and of any large value in a snapshot
WHOLE_STRING_BYTES_MAX = 64 * KIB  # a longer one is cut into pieces by a snapshot, or by a read of a part
STORED_RESULT_BYTES_MAX = 1024 * MIB  # of SUNIONSTORE and its kind, which log it as one record
REPEATED_MEMBERS_MAX = 2_000_000  # that one command may visit through keys that it names again
RANDOM_PICKS_MAX = 1_000_000  # with a negative count
STREAM_ROUGH_TRIM_ENTRIES = 100  # with ~, entries go so many at a time, like one of Redis's nodes
FLOAT_CHARACTERS_MAX = 5 * KIB
PATTERN_BYTES_MAX = 16 * KIB
PATTERN_RUN_BYTES = 64  # with a longer run between two stars, the steps are limited
PATTERN_STEPS_MAX = 500_000_000
SCAN_COUNT_DEFAULT = 10
SCANNED_AT_ONCE_MEMBERS = 128  # a collection of no more is given whole, as Redis gives it
WATCHED_BYTES_MAX = 64 * MIB  # of one client
SWEEP_KEYS_MAX = 500  # of one database, before clients get their turn
SWEEP_SECONDS_MIN = 0.1
SWEEP_SECONDS_MAX = 10
SLOWLOG_MICROSECONDS_DEFAULT = 10_000
SLOWLOG_UNTIMED_ARGUMENTS_MAX = 16  # with more, even a fast command is timed
SLOWLOG_ENTRIES_DEFAULT = 128
SLOWLOG_ENTRIES_MAX = 10_000
SLOWLOG_ARGUMENTS_MAX = 32
SLOWLOG_ARGUMENT_BYTES_MAX = 128

# The log
GROUP_BYTES_MAX = 4 * MIB  # a single larger command still goes in one group
COMMAND_LOG_BYTES_MAX = 2000 * MIB  # a group must fit in one read
LOG_SEGMENT_BYTES_MIN = 1 * MIB
LOG_SEGMENT_BYTES_MAX = 16 * MIB
LOG_HEADROOM_BYTES = 64 * KIB  # the end of a segment, kept for deletes on a full disk
ARCHIVE_BYTES_MAX = 8 * MIB
ARCHIVE_GROUP_BYTES_MAX = 128 * KIB  # one write of compaction, which a commit may have to wait behind
PACK_BYTES_MAX = 32 * KIB
COMPRESS_BYTES_MIN = 1 * KIB
COMPACT_AFTER_LOG_BYTES = 192 * MIB  # or the size of the keyspace, if that is more
COMPACT_AFTER_MEMORY_RECORDS = 50_000
COMPACT_OVERDUE_FACTOR = 3  # past so many times either, compaction no longer gives way to other work
COMPACT_TURN_SECONDS = 0.000_300  # otherwise, how long it keeps a core that something else wants
COMPACT_CHECK_SECONDS = 0.2
COMPACT_RETRY_SECONDS = 30  # doubled after each further failure
COMPACT_RETRY_SECONDS_MAX = 15 * 60
RESERVE_BYTES_MIN = 1 * MIB  # on a full disk, deletes may use half of this between two compactions
FOLLOWER_REOPEN_SECONDS = 0.05  # less than a new writer takes to start
LOSS_TOLD_DAYS = 7  # after a start finds acknowledged records gone
LOCK_WAIT_SECONDS = 1
GATHER_SILENCE_SECONDS_MAX = 0.000_100  # for the next writer to join a group, or a quarter of a sync if less
GATHER_SECONDS_MAX = 0.001  # for all of them
SLOW_SYNC_SECONDS = 0.001  # slower disks are synced off the event loop

# Long work
SCAN_TURN_SECONDS = 0.002  # of a scan of all records, before other clients get their turn
PROGRESS_BAR_SECONDS = 0.2
PROGRESS_LINE_SECONDS = 2  # where there is no terminal
LISTED_ITEMS_MAX = 20  # of a list on the screen
EXCERPT_CHARACTERS_MAX = 80  # of a record in such a list

# Search
TERM_CHARACTERS_MAX = 64  # longer words are told apart by this much of their start
KNOWN_WORDS_MAX = 300_000
PASSAGE_CHARACTERS_MAX = 600
PASSAGE_TOKENS_MAX = 256  # what the model reads at once
EMBED_BATCH_SECONDS = 3
VECTOR_PART_ROWS = 65_536  # larger parts are not merged further
EXACT_PASSAGES_MAX = 50_000  # a search by meaning among more goes by a shortlist
QUERY_CHARACTERS_MAX = 256 * KIB  # a pasted log is a fair query
QUERY_WORDS_MAX = 256  # distinct ones; ORDER best goes by the first so many
SEARCH_OFFSET_MAX = 100_000
SEARCH_REPLY_CHARACTERS_MAX = 64 * MIB
SEARCH_SECONDS_MAX = 15  # for scanning what is not indexed yet
SCANNED_TERMS_BYTES_MAX = 64 * MIB
SEARCHER_SILENCE_SECONDS_MAX = 60
SEARCH_STOP_SECONDS_MAX = 1
MODEL_IDLE_SECONDS = 60
SEARCHER_IDLE_SECONDS = 30 * 60
INDEXER_IDLE_SECONDS = 20
INDEX_DELAY_SECONDS = 1
INDEX_RETRY_SECONDS = 60
INDEX_BATCH_RECORDS = 20_000
INDEX_BATCH_BYTES = 32 * MIB
INDEX_HEAP_BYTES = 64 * MIB
INDEX_FREE_BYTES_MIN = 64 * MIB  # the last of the disk is for the log
SIDE_SEARCH_SECONDS_MAX = 5  # then a save goes without its close notes, and a block without its ABOUT
MODEL_WAIT_SECONDS_MAX = 1  # for those two to load the model from disk; then they go by words
RELATED_COUNT_DEFAULT = 5
BLOCK_ABOUT_HITS_MAX = 20
TIDY_DAYS_DEFAULT = 90
TIDY_IMPORTANCE_DEFAULT = 2
TIDY_CHANGES_MAX = 10_000  # in one run
TIDY_BATCH_NOTES = 200
TIDY_COMPARED_MAX = 5_000  # the newest so many tasks, and other notes, are compared with each other
TIDY_GROUPS_MAX = 50
TIDY_GROUP_NOTES_MAX = 10
TIDY_TEXT_CHARACTERS_MAX = 300  # of each note in a plan

# The client
CLIENT_SILENCE_SECONDS_MAX = 30
CLIENT_START_SECONDS_MAX = 20
CLIENT_RESPAWN_SECONDS = 0.5  # between starts that found the folder locked
CLIENT_TRIES_MAX = 3
CLIENT_FORCE_AFTER_SECONDS = 2
STATUS_SILENCE_SECONDS_MAX = 5
POLL_SECONDS = 0.01
SERVER_LOG_BYTES_MAX = 1 * MIB  # past it the next start begins a new one

# The chat-start block and MCP results
BLOCK_BYTES_DEFAULT = 8_900  # the apps cut a hook's text at 10,000 characters
BLOCK_BYTES_MIN = 256
BLOCK_BYTES_MAX = 64 * KIB
BLOCK_TEXT_BYTES_MIN = 60  # of one item
BLOCK_SUMMARY_BYTES_MAX = 2_000
BLOCK_CHATS_MAX = 50  # how far back to look for this branch's last chat
BLOCK_CHAT_NOTES_MAX = 2_000  # the same, in notes
BLOCK_RULES_READ_MAX = 500
BLOCK_READ_CHARACTERS_MAX = 16 * MIB
MCP_ROOTS_SECONDS_MAX = 2
FILE_DIGEST_BYTES_MAX = 1 * MIB  # of a larger file, its start and its size are compared
TOOL_RESULT_BYTES_MAX = 16_000
TOOL_EXCERPT_BYTES_MAX = 1_200  # of one record in a list
TOOL_RECORDS_MAX = 50

# Scanning a repository
SCAN_DEPTH_MAX = 3
SCAN_FOLDERS_MAX = 400
SCAN_FOLDER_ENTRIES_MAX = 2_000  # below the top
SCAN_READ_BYTES_MAX = 2 * MIB  # all manifests together
SCAN_LINE_BYTES_MAX = 200

# Hooks and the apps' configuration
HOOK_INPUT_SECONDS_MAX = 0.25
HOOK_INPUT_BYTES_MAX = 64 * MIB  # it can hold the person's prompt
HOOK_SILENCE_SECONDS_MAX = 1.0  # from a running server
HOOK_START_SECONDS_MAX = 5  # for a server to come up
HOOK_SECONDS_MAX = 8  # for everything
HOOK_APP_TIMEOUT_SECONDS = 10  # what apps are told; changing it voids approvals in Codex
HOOK_REPEAT_SECONDS = 3  # within it, a second start of one chat is a duplicate
HOOK_LOG_BYTES_MAX = 256 * KIB
MCP_START_SECONDS_MAX = 10  # what Codex is told to wait for the tools
APP_CONFIG_BYTES_MAX = 256 * MIB
APP_LOCK_SECONDS_MAX = 12  # Claude Code takes a lock of 10 s for abandoned
APP_BACKUPS_MAX = 10  # of each file, besides the first
DOCTOR_PROBE_SECONDS_MAX = 20
DOCTOR_SILENCE_SECONDS_MAX = 5
DOCTOR_FREE_BYTES_MIN = 256 * MIB

# Import and export
IMPORT_LINE_BYTES_MAX = 64 * MIB  # a transcript's line can hold images
IMPORT_DOCUMENT_BYTES_MAX = 64 * MIB  # of a file that is read whole, such as Markdown
IMPORT_RULES_BYTES_MAX = 1 * MIB
IMPORT_HEADER_CHARACTERS_MAX = 512 * KIB  # front matter
IMPORT_BATCH_RECORDS = 500
IMPORT_BATCH_CHARACTERS = 2 * MIB
IMPORT_RECOGNISE_LINES_MAX = 1_000
IMPORT_BOOKMARK_BYTES_MIN = 1 * MIB  # a smaller transcript is simply read again
IMPORT_FOLDERS_CACHED_MAX = 10_000
DRY_RUN_TURNS_REMEMBERED_MAX = 200_000  # to count once a turn that two files hold
CAPTURE_LATE_SECONDS = 3  # for an app to write what was said before its hook ran
CAPTURE_POLL_SECONDS = 0.1
CAPTURE_WAIT_SECONDS_MAX = 2  # of a compacted chat's start, for captures under way
CAPTURE_SECONDS_MAX = 10 * 60
PROMPT_CHATS_DEFAULT = 3
PROMPT_BYTES_DEFAULT = 12_000
PROMPT_BYTES_MIN = 500
PROMPT_ITEM_BYTES_MAX = 2_000
FILE_NAME_CHARACTERS_MAX = 48  # of the readable part

# The studio
FOLDED_CHAT_TURNS_MAX = 2  # after the opening one
FOLDED_CHAT_NOTES_MAX = 5
STUDIO_SPACES_PER_PAGE = 24
STUDIO_SIDEBAR_SPACES_MAX = 8
STUDIO_RECORDS_PER_PAGE = 30
STUDIO_CHAT_NOTES_PER_PAGE = 100
STUDIO_REVISIONS_PER_PAGE = 10
STUDIO_FILTER_CHOICES_MAX = 12
STUDIO_ACTIVITY_DAYS = 30
STUDIO_EXCERPT_CHARACTERS_MAX = 480  # of a record in a list
STUDIO_TURN_CHARACTERS_MAX = 4_000  # of a record in a chat, or one stretch of a diff
STUDIO_TEXT_CHARACTERS_MAX = 100_000  # on a record's own page, which links to the whole text
STUDIO_DIFF_PIECES_MAX = 400  # words, or else lines; a larger change is shown as one replacement
STUDIO_RELATED_NOTES_MAX = 5
STUDIO_RELATED_SECONDS_MAX = 0.1  # then the page goes out, and fetches them itself

# Team sync
VERSION_FOLLOWED_AHEAD_SECONDS_MAX = 2 * 24 * 3600  # more than any wrong time zone
VERSION_AHEAD_YEARS_MAX = 100  # counted from now, so that there is always a later version to write
TEAM_ROUND_SECONDS = 1.5
TEAM_BACKOFF_SECONDS_MAX = 60
TEAM_RESPAWN_SECONDS = 5
TEAM_CONNECT_SECONDS_MAX = 10
TEAM_EXCHANGE_SECONDS_MAX = 120  # for one page to go to or come from the hub
TEAM_POLL_SECONDS_MAX = 15  # for the hub to say what is new
TEAM_TRANSACTION_IDLE_SECONDS_MAX = 30  # then the hub drops a machine that fell asleep while sending
TEAM_TURN_SECONDS_MAX = 10 * 60  # for a round to wait for the one before, which may be a first sync
TEAM_LOCK_SECONDS_MAX = 10  # for another sender to free a space; then the other spaces get their turn
TEAM_GAP_ROWS_MAX = 2**32  # a row that is numbered further ahead of the one before is a stray
TEAM_GAPS_MAX = 100  # of nearly that size, in one space
TEAM_TRIES_MAX = 30  # of a transaction that others keep overtaking
TEAM_PAGE_ROWS = 1_000
TEAM_PAGE_BYTES = 4 * MIB  # a larger row goes alone
TEAM_ROW_BYTES_MAX = 32 * MIB  # the largest record, with every character escaped
TEAM_UNSAVED_PAGES_MAX = 10  # of the log, passed over with nothing to send, before that is saved
TEAM_REJECTIONS_KEPT = 5  # for each space
TEAM_REASON_CHARACTERS_MAX = 300  # of an error that the hub or one of its rows caused
TEAM_NAME_BYTES_MAX = 255  # a person's
