"""The limits of the MCP tools. Names end in their unit."""

MCP_ROOTS_SECONDS_MAX = 2
TOOL_RESULT_BYTES_MAX = 16_000
TOOL_RECORDS_MAX = 50
