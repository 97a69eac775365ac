"""Has child processes run the errands of commands, one each at a time, so that a long one delays no other."""

import asyncio
import pickle
from typing import Any

from msgspec import msgpack

from atticd.engine.base.errors import Refused
from atticd.engine.steps import Errand
from atticd.server import limits
from atticd.server.children import errand_worker
from atticd.server.children.supervisor import Child, Gone
from atticd.server.service import Service


class Errands(Service):
    def __init__(self) -> None:
        self._idle: dict[Child, asyncio.TimerHandle] = {}  # each with the timer that ends it
        self._places = asyncio.Semaphore(limits.ERRANDS_AT_ONCE_MAX)

    async def stop(self) -> None:
        for child in [*self._idle]:
            await self._take(child).stop()

    async def run(self, errand: Errand) -> Any:
        """Gives the call's value, or the `Refused` that it raised."""
        async with self._places:
            child = self._ready_child()
            try:
                await child.send(pickle.dumps(tuple(errand)))
                answer = await child.receive(limits.CHILD_SILENCE_SECONDS_MAX)
            except BaseException as failure:  # if the client has left, nobody needs the answer
                child.stop()
                if isinstance(failure, Gone):
                    raise Refused(f"the process that reads large texts {failure}; try again") from None
                raise
            self._idle[child] = asyncio.get_running_loop().call_later(
                limits.ERRANDS_IDLE_SECONDS, lambda: self._take(child).stop()
            )
        return pickle.loads(msgpack.decode(answer, type=memoryview))

    def _ready_child(self) -> Child:
        while self._idle:
            if (child := self._take(next(reversed(self._idle)))).alive:
                return child
            child.stop()
        try:
            return Child(errand_worker.__name__)
        except OSError as error:
            raise Refused(f"the process that reads large texts could not start: {error.strerror}") from None

    def _take(self, child: Child) -> Child:
        self._idle.pop(child).cancel()
        return child
