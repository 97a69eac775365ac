"""The MCP adapter: memory as tools for coding agents."""
