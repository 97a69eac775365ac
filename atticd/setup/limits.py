"""The limits of setup and doctor. Names end in their unit."""

from atticd.engine.base.sizes import MIB

MCP_START_SECONDS_MAX = 10  # what Codex is told to wait for the tools
APP_CONFIG_BYTES_MAX = 256 * MIB
APP_LOCK_SECONDS_MAX = 12  # Claude Code takes a lock of 10 s for abandoned
APP_BACKUPS_MAX = 10  # of each file, besides the first
DOCTOR_PROBE_SECONDS_MAX = 20
DOCTOR_SILENCE_SECONDS_MAX = 5
DOCTOR_FREE_BYTES_MIN = 256 * MIB
SETUP_WAIT_SECONDS_MAX = 30  # for another one to finish
