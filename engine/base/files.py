"""Private files, syncing, and replacing a file in one step. The log does its own I/O through `engine/disk.py`."""

import errno
import fcntl
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

TEMPORARY_SUFFIX = ".partial"
_UNSUPPORTED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY, errno.ENOSYS, errno.ENOLCK)


def private(path: str, flags: int) -> int:
    """An `opener` for a file that only its owner may read."""
    return os.open(path, flags, 0o600)


def replace_file(
    path: Path,
    data: bytes,
    *,
    durable: bool = False,
    mode: int = 0o600,
    draft: Path | None = None,
    prepare: Callable[[Path], None] = lambda draft: None,
) -> None:
    """Gives the file this content in one step, by way of a draft beside it, which `prepare` may adjust."""
    draft = draft or path.with_name(path.name + TEMPORARY_SUFFIX)
    draft.unlink(missing_ok=True)
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            prepare(draft)
            file.write(data)
            file.flush()
            if durable:
                sync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise
    if durable:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Makes the names in it durable."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        (sync if sys.platform == "darwin" else os.fsync)(descriptor)
    except OSError as error:
        if not is_unsupported(error):  # a share's own server keeps its names
            raise
    finally:
        os.close(descriptor)


def is_unsupported(error: OSError) -> bool:
    """Whether the file system has no such call, as a network share may not. Nothing was attempted then."""
    return error.errno in _UNSUPPORTED


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # fsync there leaves data in the drive's cache
        except OSError as error:
            if not is_unsupported(error):
                raise
            os.fsync(descriptor)  # the most that a share offers
    else:
        os.fdatasync(descriptor)


def path_of_uri(uri: str) -> Path:
    """The reverse of `Path.as_uri`."""
    from urllib.parse import unquote_to_bytes

    return Path(os.fsdecode(unquote_to_bytes(uri.removeprefix("file://"))))
