"""Slow work, which runs in child processes so that it cannot hold up the event loop."""
