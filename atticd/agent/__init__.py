"""What coding agents see: the MCP adapter, hooks, and the apps' configuration."""
