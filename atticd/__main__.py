"""The `atticd` command."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"]:
        # A chat waits for its hook, which therefore skips the cost of loading the other verbs.
        from atticd.hooks import hook

        sys.exit(hook.main(arguments[1:]))

    from atticd.cli import run

    sys.exit(run(arguments))


if __name__ == "__main__":
    main()
