"""The `atticd` command."""

import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    gc.disable()  # what loading makes stays in use, so collecting would only slow the start and the exit
    if arguments[:1] == ["hook"]:
        # A chat waits for its hook, which therefore loads no other verb, and leaves its garbage to the system.
        from atticd.hooks import hook

        os._exit(hook.main(arguments[1:]))

    from atticd.cli import run

    gc.freeze()
    gc.enable()
    sys.exit(run(arguments))


if __name__ == "__main__":
    main()
