"""Sockets and their clients, and the group commit that holds replies until a write is on disk."""
