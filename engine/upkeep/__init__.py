"""Backing up, verifying and repairing a store. None of it needs a server."""
