"""Imports files and folders, each by what it is."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from atticd.agent import repository
from atticd.agent.apps.catalog import CLAUDE, CODEX, GEMINI, expand
from atticd.agent.place import USER
from atticd.engine.errors import Refused
from atticd.server.block import UNFILED
from atticd.transfer import markdown_in, pages, plain, revisions, rules
from atticd.transfer.chats import ChatImporter
from atticd.transfer.formats import FORMATS, Gemini
from atticd.transfer.job import BadLine, Job, Source
from atticd.transfer.recognise import recognise

As = Literal["rules", "text", "markdown"]
Work = list[tuple[Source, As | None]]

HISTORIES = {kind.app: kind.history for kind in FORMATS if kind.history}

_TEXT = (".md", ".markdown", ".txt", ".text")
_JSON = (".jsonl", ".ndjson", ".json")
_NOT_ENTERED = {".git", "node_modules", ".venv", "venv", "__pycache__"}


def history_of(app: str) -> Work:
    top, *patterns = HISTORIES[app]
    paths = sorted(path for pattern in patterns for path in expand(top).glob(pattern) if path.is_file())
    if not paths:
        raise Refused(f"there are no chats of {app} in {expand(top)}")
    return [(Source(path, str(path), named=False), None) for path in paths]


def files_in(folder: Path, kind: As | None, on_error: Callable[[OSError], None]) -> Work:
    """Unless told otherwise, only the apps' transcripts: a folder may be anyone's clone."""
    is_clone = (
        os.path.lexists(folder / ".git") and (found := repository.find(folder, mark=False)) and found.origin
    )
    if kind is None and not is_clone and markdown_in.is_export(folder):
        kind = "markdown"
    wanted: dict[As | None, Callable[[Path], bool]] = {
        None: lambda path: path.suffix.lower() in _JSON,
        "rules": rules.is_rules_file,
        "text": lambda path: path.suffix.lower() in _TEXT and not rules.is_rules_file(path),
        "markdown": lambda path: path.suffix == ".md",
    }
    return [
        (Source(path, str(path), named=False), kind) for path in _walk(folder, on_error) if wanted[kind](path)
    ]


def run(job: Job, work: Work, progress: Callable[[int, int], None]) -> None:
    """`progress` gets the bytes that are done, and the total."""
    sizes = [_size(source.path) for source, _ in work]
    done, total = 0, sum(sizes)
    job.on_progress = lambda offset: progress(done + offset, total)
    chats = ChatImporter(job)
    for (source, kind), size in zip(work, sizes, strict=True):
        job.on_progress(0)
        try:
            if _import(job, chats, source, kind):
                job.report.files += 1
            else:
                job.report.passed_over += 1
        except BadLine as cause:
            job.report.failure(source, cause.line, cause)
        except Refused as cause:
            job.report.failure(source, None, cause)
        except (FileNotFoundError, PermissionError) as error:
            job.report.failure(source, None, error.strerror)
        done += size
    chats.writer.settle()


def _import(job: Job, chats: ChatImporter, source: Source, kind: As | None) -> bool:
    """False for a file that was found in a folder, and is not what was asked for."""
    path = source.path
    if kind == "rules" or (kind is None and source.named and rules.is_rules_file(path)):
        _import_rules(job, source)
    elif kind == "text":
        plain.import_plain(job, source, _space_here(job, Path.cwd()) or UNFILED)
    elif kind == "markdown" or (path.suffix.lower() in _TEXT and not _is_json(path)):
        if page := pages.read(path):
            markdown_in.import_page(job, source, page)
        elif kind is None:
            return _import(job, chats, source, "text")
        elif source.named:
            raise Refused("it is not from `atticd export --markdown`")
        else:
            return False
    else:
        return _import_json(job, chats, source)
    return True


def _import_json(job: Job, chats: ChatImporter, source: Source) -> bool:
    try:
        kind = recognise(source.path)
    except BadLine as cause:
        is_damaged = source.path.suffix == ".jsonl" and "UTF-8" in str(cause)
        if source.named or is_damaged:
            raise
        return False
    if kind == "export":
        if not source.named:
            job.report.remarks.append(f"{source.name} is an export, which is imported only when named.")
            return False
        revisions.import_revisions(job, source)
    elif kind == "document":
        chats.read_document(source, Gemini(source.path))
    elif kind == "unfinished" and source.path.suffix != ".json":
        job.report.waiting += 1
    elif isinstance(kind, type):
        chats.read(source, kind(source.path))
    elif source.named:
        job.report.remarks.append(f"{source.name} is {kind}.")
    else:
        return False
    return True


def _import_rules(job: Job, source: Source) -> None:
    folder = source.path.parent.resolve()
    clone = repository.find(folder, mark=False)
    if clone and not source.path.resolve().is_relative_to(clone.root):
        raise Refused(
            f"it is a link to {source.path.resolve()}, outside the repository; name that file instead"
        )
    is_global = any(folder.is_relative_to(expand(own).resolve()) for own in (CLAUDE, CODEX, GEMINI))
    space = (job.space or USER) if is_global else _space_here(job, folder if clone else Path.cwd())
    if not space:
        raise Refused(
            "it is in no repository, and nor are you; pass --space user for rules that hold everywhere"
        )
    revisions.require_rule_space(space)
    rules.import_rules(job, source, space, clone.root if clone and not is_global else None)


def _space_here(job: Job, folder: Path) -> str | None:
    found = None if job.space else repository.find(folder, mark=not job.dry_run)
    if not found:
        return job.space
    return job.memory.space_resolve(
        found.name, checkout=found.checkout, origin=found.origin, dry_run=job.dry_run
    )


def _is_json(path: Path) -> bool:
    with suppress(BadLine):
        return recognise(path) not in ("empty", "unfinished")
    return False


def _walk(top: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    for folder, inner, names in os.walk(top, onerror=on_error):
        inner[:] = sorted(set(inner) - _NOT_ENTERED)
        paths = (Path(folder, name) for name in sorted(names))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # which reading it will report
        return 0
