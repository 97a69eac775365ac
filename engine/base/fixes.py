"""What a note of the kind `error-fix` holds beside its text, by which it is found and judged."""

import posixpath
import re

from msgspec import Struct

DETAILS = "fix"  # the field of `meta`

_WORD = re.compile(r"""[^\s'"&|;()]+""")
_ABOUT_OUTPUT = re.compile(r"\d?>&\d|(?<!\|)\|(?!\|)[^&;]*")  # such as `2>&1 | tail`


class FixDetails(Struct, omit_defaults=True):
    error: str  # its signature
    remedy: str  # a digest, which is the same where the same thing was done
    steps: int = 0  # commands and edits between the failure and the success
    in_vain: list[str] = []  # the remedies after which the error came again
    program: str = ""  # that failed, as it was typed
    work: list[str] = []  # its usual name, and its operands
    swapped: bool = False  # another program did the work
    dropped: list[str] = []  # words, where the line was changed and nothing else was done
    added: list[str] = []
    folder: str | None = None  # where it failed, if the change makes sense only there
    path: str = ""  # of the line, which led nowhere
    is_narrow: bool = False  # it tells nothing about other work, as when only the script that ran was edited


def doing_of(line: str) -> list[str]:
    """The words of a shell line, but for those that only trim its output."""
    return _WORD.findall(_ABOUT_OUTPUT.sub("", line))


def words_in(line: str) -> set[str]:
    """A path counts by its last part."""
    return {posixpath.basename(word.rstrip("/")) for word in doing_of(line)}
