"""The typed client. Hooks load it, so it imports nothing slow."""

from atticd.client.connection import Client
from atticd.client.errors import NotRunning, Unavailable
from atticd.client.memory import Memory
from atticd.client.records import Record

__all__ = ["Client", "Memory", "NotRunning", "Record", "Unavailable"]
