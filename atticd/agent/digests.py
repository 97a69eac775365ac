"""What stands for a file's content. Times would not do, since a checkout resets them all."""

import os
import stat
from pathlib import Path

import xxhash

from atticd.agent import limits

ABSENT, PRESENT = "absent", "present"  # the latter for a folder, or a file that cannot be read


def digest(path: Path) -> str:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return PRESENT
        with path.open("rb") as file:
            start = file.read(limits.FILE_DIGEST_BYTES_MAX)
    except PermissionError:
        return PRESENT if os.path.exists(path) else ABSENT
    except (OSError, ValueError):
        return ABSENT
    return xxhash.xxh3_64_hexdigest(start, seed=status.st_size)
