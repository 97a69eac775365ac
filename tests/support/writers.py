"""Clients that write until their server is gone, and the check of what it kept."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import redis

from support.server import wait_until


class Writers:
    """Each step is a transaction that sets a key and a rule and adds a note, all to the step's number."""

    def __init__(self, count):
        self.acknowledged = dict.fromkeys((f"writer{number}" for number in range(count)), 0)

    @contextmanager
    def writing(self, server, steps):
        """Enters once they have done that many steps more. The block must end the server."""
        wanted = sum(self.acknowledged.values()) + steps
        with ThreadPoolExecutor(len(self.acknowledged)) as pool:
            runs = [pool.submit(self._write, server.redis(), name) for name in self.acknowledged]
            try:
                wait_until(
                    lambda: sum(self.acknowledged.values()) >= wanted or any(r.done() for r in runs), 120
                )
                assert not any(run.done() for run in runs), [run.result() for run in runs if run.done()]
                yield
            finally:
                server.process.kill()
        for run in runs:
            run.result()

    def check(self, server):
        """Every acknowledged step is there, and the one after it is whole or absent."""
        client = server.redis()
        for name, acknowledged in self.acknowledged.items():
            kept = int(client.get(name) or 0)
            assert kept in (acknowledged, acknowledged + 1), f"{name} was told of {acknowledged}"
            steps = [_text(step) for step in range(kept, 0, -1)]
            for command in (("FACT", "HISTORY", f"{name}/rule"), ("LATEST", name, "COUNT", 10_000)):
                assert [json.loads(record)["text"] for record in client.execute_command(*command)] == steps
            self.acknowledged[name] = kept

    def _write(self, client, name):
        with suppress(redis.ConnectionError):
            while True:
                step = self.acknowledged[name] + 1
                transaction = client.pipeline()
                transaction.set(name, step)
                transaction.execute_command("FACT", "SET", f"{name}/rule", _text(step))
                transaction.execute_command("NOTE", "ADD", name, _text(step))
                transaction.execute()
                self.acknowledged[name] = step


def _text(step):
    return f"step {step} " + "x" * (step * 37 % 900)


# A server that changes segment and compacts all the time, so that a crash meets those too
RESTLESS = """
from atticd.server import limits as server_limits
from atticd.engine import limits
limits.LOG_SEGMENT_BYTES_MIN = limits.LOG_SEGMENT_BYTES_MAX = limits.COMPACT_AFTER_LOG_BYTES = 128 * 1024
server_limits.COMPACT_CHECK_SECONDS = 0.01
"""
