"""Lets code that is written once, as a coroutine, also run where there is no event loop."""

from collections.abc import Coroutine
from contextlib import closing
from typing import Any, TypeVar, cast

T = TypeVar("T")


def at_once(coroutine: Coroutine[Any, Any, T]) -> T:
    """Gives the result of a coroutine that never has to wait."""
    with closing(coroutine):
        try:
            coroutine.send(None)
        except StopIteration as done:
            return cast(T, done.value)
    raise RuntimeError("a coroutine waited where there is no event loop")
