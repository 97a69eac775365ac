"""The `atticd` command."""

import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"]:
        # A chat waits for its hook, which therefore loads no other verb, and leaves its garbage to the system.
        gc.disable()
        from atticd.hooks import hook

        os._exit(hook.main(arguments[1:]))

    from atticd.cli import run

    sys.exit(run(arguments))


if __name__ == "__main__":
    main()
