"""The client's API in process."""

from atticd.embedded.memory import Embedded, open

__all__ = ["Embedded", "open"]
