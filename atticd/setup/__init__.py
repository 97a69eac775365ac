"""Connecting coding apps: `connect` edits their files, and `doctor` checks the result."""
