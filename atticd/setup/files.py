"""Reading and replacing an app's files, and what the store remembers of them."""

import json
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import xxhash

from atticd.engine.base import limits as base_limits
from atticd.engine.base import locks
from atticd.engine.base.errors import Refused
from atticd.engine.base.files import replace_file
from atticd.engine.base.sizes import MIB
from atticd.setup import limits

FOLDER = "apps"  # in the store


class Receipt(NamedTuple):
    """What it takes to undo setup's edit of one file exactly."""

    original: str | None  # the file without anything of ours; None if there was none
    written: str  # the digest of what setup left
    made_folders: list[str]


class FileHistory:
    """One file's receipt and backups. They are in the private store, as a config may hold keys."""

    def __init__(self, store: Path, file: Path) -> None:
        self._file = file
        self.folder = store / FOLDER / f"{file.name.lstrip('.')}-{digest(str(file))[:8]}"
        self._receipt = self.folder / "receipt"

    def receipt(self) -> Receipt | None:
        try:
            return Receipt(**json.loads(self._receipt.read_bytes()))
        except (OSError, ValueError, TypeError):  # our entries can still be found and removed
            return None

    def keep_receipt(self, receipt: Receipt) -> None:
        write(self._receipt, json.dumps(receipt._asdict()))

    def drop_receipt(self) -> None:
        self._receipt.unlink(missing_ok=True)

    def back_up(self, text: str) -> None:
        write(self.folder / f"backup-{datetime.now():%Y%m%d-%H%M%S-%f}{self._file.suffix}", text)
        for old in sorted(self.folder.glob("backup-*"))[1 : -limits.APP_BACKUPS_MAX]:
            old.unlink()


def digest(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode(errors="surrogateescape"))


def read(file: Path) -> str | None:
    """The exact text, with its BOM and line ends, or None if there is no such file."""
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise Refused(f"{file} is not a regular file")
    if status.st_size > limits.APP_CONFIG_BYTES_MAX:
        raise Refused(f"{file} is larger than {limits.APP_CONFIG_BYTES_MAX // MIB} MiB")
    content = file.read_bytes()
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refused(f"{file} is not UTF-8 (line {line}); save it as UTF-8") from None


def require_writable(file: Path) -> None:
    target = Path(os.path.realpath(file))
    folder = next(folder for folder in target.parents if folder.exists())
    if not os.access(folder, os.W_OK) or (target.exists() and not target.stat().st_mode & stat.S_IWUSR):
        raise Refused(f"{target} is read-only; `atticd setup --dry-run` shows what belongs in it")


def missing_folders(file: Path) -> list[str]:
    return [str(folder) for folder in Path(os.path.realpath(file)).parents if not folder.exists()]


def write(file: Path, text: str) -> None:
    """Replaces the file, or what it links to, in one step. Its owner and permissions stay."""
    target = Path(os.path.realpath(file))
    target.parent.mkdir(parents=True, exist_ok=True)

    def like_target(draft: Path) -> None:
        if target.exists():
            with suppress(PermissionError):
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            shutil.copystat(target, draft)
            os.utime(draft)
        elif text.startswith("#!"):
            os.chmod(draft, 0o700)

    draft = target.with_name(f".{target.name}.{os.getpid()}")
    replace_file(target, text.encode(), durable=True, draft=draft, prepare=like_target)


def remove_if_empty(folders: list[str]) -> None:
    for folder in sorted(folders, key=len, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)


@contextmanager
def one_at_a_time(store: Path) -> Iterator[None]:
    store.mkdir(mode=0o700, parents=True, exist_ok=True)
    (store / FOLDER).mkdir(mode=0o700, exist_ok=True)
    with locks.held(store / FOLDER, limits.SETUP_WAIT_SECONDS_MAX, "another setup is running"):
        yield


@contextmanager
def apps_lock(file: Path) -> Iterator[None]:
    """Takes the lock under which a running app rewrites the file, so that neither loses the other's edit."""
    lock = Path(f"{file}.lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + limits.APP_LOCK_SECONDS_MAX
    while True:
        with suppress(FileExistsError):
            lock.mkdir()
            break
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > limits.APP_LOCK_SECONDS_MAX:
                break  # a living holder keeps touching it
        if time.monotonic() > deadline + 1:
            raise Refused(f"a running app holds {lock}; close the app and try again")
        time.sleep(base_limits.POLL_SECONDS)
    try:
        yield
    finally:
        remove_if_empty([str(lock)])
