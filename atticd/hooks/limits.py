"""The limits of the hooks. Names end in their unit."""

from atticd.engine.base.sizes import MIB

HOOK_INPUT_SECONDS_MAX = 0.25
HOOK_INPUT_BYTES_MAX = 64 * MIB  # it can hold the person's prompt
HOOK_SILENCE_SECONDS_MAX = 1.0  # from a running server
HOOK_START_SECONDS_MAX = 5  # for a server to come up
HOOK_SECONDS_MAX = 8  # for everything
HOOK_REPEAT_SECONDS = 3  # within it, a second start of one chat is a duplicate
CAPTURE_WAIT_SECONDS_MAX = 2  # of a compacted chat's start, for captures under way
CAPTURE_SECONDS_MAX = 10 * 60
