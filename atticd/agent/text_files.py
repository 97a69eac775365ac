"""Reading a file that a person wrote, and naming things after their words."""

import re
from pathlib import Path

from atticd.agent import limits
from atticd.engine.base.errors import Refused
from atticd.engine.base.sizes import MIB

NOT_UTF8 = "it is not UTF-8; save the file as UTF-8"


class BadLine(Refused):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def read_text(path: Path, bytes_max: int = limits.IMPORT_DOCUMENT_BYTES_MAX) -> str:
    """The file's text, with no BOM, and `\\n` for each kind of line end."""
    if path.stat().st_size > bytes_max:
        raise Refused(f"it is larger than {bytes_max // MIB} MiB")
    if not path.is_file():  # reading a pipe could take for ever
        raise Refused("it is not a file")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadLine(error.object.count(b"\n", 0, error.start) + 1, NOT_UTF8) from None
    if "\0" in text:
        raise BadLine(
            text.count("\n", 0, text.index("\0")) + 1, "it holds a zero byte; save the file as UTF-8 text"
        )
    return text


def slug(text: str) -> str:
    """The text's words, in any script, joined by hyphens."""
    return "-".join(re.findall(r"[^\W_]+", text.lower()))[: limits.FILE_NAME_CHARACTERS_MAX].rstrip("-")
