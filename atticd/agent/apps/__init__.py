"""Connecting coding apps: `catalog` declares each one, and `connect` edits their files."""
