"""The process's heap."""

import ctypes
import sys
from contextlib import suppress


def give_back() -> None:
    """Returns freed memory to the system. glibc keeps it unless it is asked."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).malloc_trim(0)
