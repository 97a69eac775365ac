"""The limits of team sync. Names end in their unit."""

from atticd.engine.base.sizes import MIB

TEAM_ROUND_SECONDS = 1.5
TEAM_BACKOFF_SECONDS_MAX = 60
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
