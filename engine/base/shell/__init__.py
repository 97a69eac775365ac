"""What a shell line would run, read and write. It is worked out from the line alone, and nothing is run."""

from atticd.engine.base.shell.command import Command
from atticd.engine.base.shell.looking import only_looks
from atticd.engine.base.shell.walk import commands

__all__ = ["Command", "commands", "only_looks"]
