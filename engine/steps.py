"""Long work, in steps between which a server answers its other clients.

Such work is a generator that yields after each short step, or yields an `Errand` for what cannot be cut up.
Code at any depth asks for its outcome with `result`. That runs it to its end, unless the command is
`interruptible`. Then, if one turn is not enough, the command is abandoned. The server finishes the work and
runs the command again, which now finds the outcome waiting. So a command still checks and writes in one go,
on the store as it then is.
"""

import threading
from collections.abc import Callable, Generator, Hashable, Iterable
from time import monotonic
from typing import Any, NamedTuple, TypeVar, cast

from atticd.engine import limits
from atticd.engine.base.errors import Refused

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class Errand(NamedTuple):
    """A call with no side effect, which another process can make. Its value is sent into the generator."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]


LATER = Errand(int, ())  # has nothing done, and only ends the turn

Steps = Generator[Errand | None, Any, T]
Outcomes = dict[Hashable, Any]  # of one command's finished work, where a `Refused` is what the work raised


class _Interruptible(threading.local):
    outcomes: Outcomes | None = None  # set only while this thread's command could run again from its start


interruptible = _Interruptible()


class Work:
    def __init__(self, key: Hashable, steps: Steps[Any]) -> None:
        self.key = key
        self.errand: Errand | None = None  # the one that it waits for
        self.outcome: Any = None
        self._steps = steps

    def take_turn(self, answer: Any = None) -> bool:
        """Goes on, with its errand's value or refusal if it had one. True once it has its outcome."""
        steps, ends_at = self._steps, monotonic() + limits.TURN_SECONDS
        try:
            self.errand = steps.throw(answer) if isinstance(answer, Refused) else steps.send(answer)
            while self.errand is None and monotonic() < ends_at:
                self.errand = next(steps)
        except StopIteration as stop:
            self.outcome = stop.value
        except Refused as refusal:
            self.outcome = refusal
        else:
            return False
        return True


class Unfinished(Exception):
    def __init__(self, work: Work) -> None:
        self.work = work


def result(key: Hashable, steps: Steps[T]) -> T:
    """Gives the outcome of the steps. `key` tells this work from the same command's other work."""
    outcomes = interruptible.outcomes
    if outcomes is None:
        return finish(steps)
    if key not in outcomes:
        interruptible.outcomes = None  # a step is never abandoned halfway
        work = Work(key, steps)
        if not work.take_turn():
            raise Unfinished(work)
        outcomes[key], interruptible.outcomes = work.outcome, outcomes
    if isinstance(outcome := outcomes[key], Refused):
        raise outcome
    return cast(T, outcome)


def kept(read: Callable[[K], T], key: K) -> T:
    """Gives `read(key)`, for code that makes many such calls and cannot be cut into steps.

    When they have taken long, the command is abandoned and run again, and finds their values waiting.
    """
    outcomes = interruptible.outcomes
    if outcomes is None:
        return read(key)
    if (read, key) not in outcomes:
        started = monotonic()
        outcomes[read, key] = read(key)
        if (seconds := outcomes.pop(kept, 0) + monotonic() - started) > 2 * limits.TURN_SECONDS:
            raise Unfinished(Work(None, each(())))
        outcomes[kept] = seconds
    return cast(T, outcomes[read, key])


def finish(steps: Steps[T]) -> T:
    """Runs all the steps, and their errands, here and now."""
    answer = None
    try:
        while True:
            errand = steps.send(answer)
            answer = errand and errand.function(*errand.arguments)
    except StopIteration as stop:
        return cast(T, stop.value)


def each(items: Iterable[T]) -> Steps[list[T]]:
    """Lists a lazy iterable, a step for each item. What it draws from must not change meanwhile."""
    listed = []
    for item in items:
        listed.append(item)
        yield None
    return listed


def errand(function: Callable[..., T], *arguments: Any) -> Steps[T]:
    return cast(T, (yield Errand(function, arguments)))
