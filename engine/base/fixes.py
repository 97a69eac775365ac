"""What a note of the kind `error-fix` holds beside its text, by which it is found and judged."""

import posixpath
import re

from msgspec import Struct

DETAILS = "fix"  # the field of `meta`

_WORD = re.compile(r"""[^\s'"&|;()]+""")


class FixDetails(Struct, omit_defaults=True):
    error: str  # its signature
    program: str  # that failed, as it was typed
    work: list[str]  # its usual name, and its operands
    remedy: str  # a digest, which is the same where the same thing was done
    steps: int = 0  # commands and edits between the failure and the success
    dropped: list[str] = []  # the words of the failed line that the one which passed lacks
    added: list[str] = []  # and the reverse
    swapped: bool = False  # another program did the work
    in_vain: list[str] = []  # the remedies after which the error came again


def words_in(line: str) -> set[str]:
    """A path counts by its last part."""
    return {posixpath.basename(word.rstrip("/")) for word in _WORD.findall(line)}
