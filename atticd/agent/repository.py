"""Which repository a folder is in. It reads git's files and runs nothing, since hooks wait for it."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

CHECKOUT_ID = "atticd-id"  # in the git folder, so it follows a move and is never committed

_SCP_LIKE = re.compile(r"(?:[^/]*@)?(\[[^/\]]+\]|[^/:@]+):(?!//)(.*)")
_SECTION = re.compile(r'\s*\[(?:remote\s+"(.*)")?', re.IGNORECASE)
_URL = re.compile(r'\s*url\s*=\s*(?:"([^"]+)"|([^#;]+))', re.IGNORECASE)
_LOGIN = re.compile(r"^(?:[^/]*:.*|[^/]*)@")
_SSH_GATEWAYS = {
    "ssh.dev.azure.com": "dev.azure.com",
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
}


class Repository(NamedTuple):
    root: Path  # the top of this working tree
    name: str  # the folder's name; for a worktree, the main one's
    checkout: str  # a binding that names this clone, wherever it moves
    origin: str | None  # a binding that other clones have too
    branch: str | None

    def is_bound_by(self, bindings: Collection[str]) -> bool:
        return self.checkout in bindings or self.origin in bindings


def find(folder: str | os.PathLike[str], *, mark: bool = True) -> Repository | None:
    """The repository around the folder. The home folder and `/` are none, even when kept in git.

    Without `mark`, a clone that has no id yet is left without one.
    """
    start = Path(os.path.realpath(folder))
    not_projects = (Path(os.path.realpath(Path.home())), Path("/"))
    for root in (start, *start.parents):
        if root in not_projects:
            return None
        if git := _git_folder(root):
            common = _common_folder(git)
            return Repository(
                root, _name(root, git, common), _checkout(common, mark), _origin(common, mark), _branch(git)
            )
    return None


def normalise_remote(url: str) -> str | None:
    """`host/path`, the same for each way to spell a remote, with no credentials. None for a local path."""
    url = re.sub(r"^[\w+.-]+::", "", url)  # a remote helper's prefix
    if scp := _SCP_LIKE.fullmatch(url):
        host, path = scp[1].strip("[]"), scp[2]
    else:
        scheme, separator, rest = url.partition("://")
        if not separator or scheme.lower() == "file":
            return None
        # Not urlsplit: a password may hold an unescaped "/" or "#", and would then land in the path.
        host, _, path = re.split(r"[?#]", _LOGIN.sub("", rest))[0].partition("/")
        host = re.sub(r":\d*$", "", host).strip("[]")
    host = _SSH_GATEWAYS.get(host.lower(), host.lower())
    path = unquote(path).lower().strip("/").removesuffix(".git")
    if host == "dev.azure.com":  # its SSH and HTTPS paths differ
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return _printable(f"{host}/{path}")


def _git_folder(root: Path) -> Path | None:
    git = root / ".git"
    pointer = _read(git)  # a worktree or submodule has a file here
    if pointer.startswith("gitdir:"):
        git = root / pointer.removeprefix("gitdir:").strip()
    return git.resolve() if os.path.isfile(git / "HEAD") else None


def _common_folder(git: Path) -> Path:
    return (git / _read(git / "commondir")).resolve()


def _name(root: Path, git: Path, common: Path) -> str:
    if git != common:
        root = (
            common.parent
            if common.name.startswith(".")
            else common.with_name(common.name.removesuffix(".git"))
        )
    return _printable(root.name)


def _checkout(common: Path, mark: bool) -> str:
    path = common / CHECKOUT_ID
    if mark and not _read(path):
        # Chats that race each append a line, and all agree on the first.
        with suppress(OSError), path.open("a") as file:
            file.write(f"{os.urandom(12).hex()}\n")
    name = _read(path).partition("\n")[0] or str(common)  # a read-only repository is known by its path
    return f"checkout:{_printable(name)}"


def _origin(common: Path, mark: bool, follow: bool = True) -> str | None:
    url = _remote_url(common)
    if not url:
        return None
    if remote := normalise_remote(url):
        return f"remote:{remote}"
    path = unquote(urlsplit(url).path) if url.lower().startswith("file://") else os.path.expanduser(url)
    source = Path(os.path.realpath(common.parent / path))
    git = _git_folder(source.parent if source.name == ".git" else source)
    if git and follow:  # a clone of a working copy on this machine is that same project
        return _origin(_common_folder(git), mark, follow=False) or _checkout(_common_folder(git), mark)
    return f"remote:{_printable(str(source)).removesuffix('.git')}"


def _remote_url(common: Path) -> str | None:
    """That of `origin`, or else of the first remote."""
    urls: dict[str, str] = {}
    remote = None
    for line in _read(common / "config").splitlines():
        if section := _SECTION.match(line):
            remote = section[1]
        elif remote and (url := _URL.match(line)):
            urls.setdefault(remote, url[1] or url[2].strip())  # git fetches from the first
    return urls.get("origin") or next(iter(urls.values()), None)


def _branch(git: Path) -> str | None:
    head = _read(git / "HEAD")
    branch = head.removeprefix("ref: refs/heads/")
    return None if branch in (head, ".invalid") else branch  # detached, or kept in a reftable


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace").strip()
    except OSError:
        return ""


def _printable(name: str) -> str:
    return "".join(character if character.isprintable() else "_" for character in name)
