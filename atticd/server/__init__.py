"""The server: connections, group commit and the command table."""
