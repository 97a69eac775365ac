"""The limits that apps are told. Names end in their unit."""

from atticd.engine.base.sizes import KIB

HOOK_APP_TIMEOUT_SECONDS = 10  # what apps are told; changing it voids approvals in Codex
HOOK_LOG_BYTES_MAX = 256 * KIB
