"""Starts real servers by forking a process that has their modules loaded. Loading is most of what a start costs."""

import gc
import io
import json
import os
import select
import signal
import subprocess
import sys
from contextlib import redirect_stdout, suppress


class Forker:
    """Runs one server at a time, and stands in for its `subprocess.Popen`."""

    def __init__(self):
        self._parent = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.pid, self.returncode = None, 0

    def start(self, arguments, log):
        assert self.poll() is not None, "the last server still runs"
        request = json.dumps([arguments, dict(os.environ), os.getcwd(), str(log)])
        self._parent.stdin.write(f"{request}\n".encode())
        self.pid, self.returncode = int(self._parent.stdout.readline()), None
        return self

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._parent.stdout], [], [], timeout)[0]:
            self.returncode = int(self._parent.stdout.readline())
        return self.returncode

    def wait(self, timeout=None):
        assert self.poll(timeout) is not None, "the server did not end"
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def close(self):
        self.kill()
        self._parent.communicate(timeout=60)


def _fork_on_request():
    """Prints each child's process id and then its exit code. Only a child returns, with its request."""
    for request in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(request)
        os.write(1, b"%d\n" % pid)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def _main():
    import atticd.server.run  # noqa: F401
    from atticd.__main__ import main
    from atticd.cli import run

    with redirect_stdout(io.StringIO()):
        run(["--version"])  # loads every verb
    gc.freeze()  # or each child's collector would copy all the memory that it shares

    arguments, environment, folder, log = _fork_on_request()
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    with open(os.devnull) as nothing, open(log, "ab") as output:
        for stream, file in enumerate((nothing, output, output)):
            os.dup2(file.fileno(), stream)
    sys.argv[1:] = arguments
    main()


if __name__ == "__main__":
    _main()
