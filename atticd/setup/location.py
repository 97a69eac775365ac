"""Whether a folder is somewhere that a store is not safe: locks and syncs mean little there."""

import os
import re
import subprocess
from pathlib import Path

_REMOTE = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|afs|9p|drvfs|vboxsf|ceph|glusterfs|lustre|webdav|davfs"
    r"|fuse\.(sshfs|rclone|s3fs|gcsfuse|glusterfs|ceph-fuse|google-drive-ocamlfuse|onedriver|gvfsd-fuse)"
)
_SYNCED_NAME = re.compile(
    r"(Dropbox|OneDrive|Google ?Drive|My Drive|Nextcloud|ownCloud|pCloud ?Drive|MEGAsync|Box Sync)"
    r"( [-(].*)?|Mobile Documents|CloudStorage",
    re.IGNORECASE,
)
_SYNC_MARKS = {".dropbox.cache": "Dropbox", ".stfolder": "Syncthing", ".nextcloudsync.log": "Nextcloud"}
# As `mount` prints it: "DEVICE on FOLDER type KIND (…)" on Linux, "DEVICE on FOLDER (KIND, …)" on macOS.
_MOUNT = re.compile(r"^.*? on (/.*?) (?:type (\S+) \(.*|\((\w+)[^()]*\))$", re.MULTILINE)


def network_file_system(folder: Path, mounts: str) -> str | None:
    """The kind of the folder's file system, if it is remote. `mounts` is the output of `mount`."""
    real = Path(os.path.realpath(folder))
    kinds = {Path(found[1]): found[2] or found[3] for found in _MOUNT.finditer(mounts)}
    kind = next((kinds[above] for above in (real, *real.parents) if above in kinds), "")
    return kind if _REMOTE.fullmatch(kind) else None


def list_mounts() -> str:
    try:
        path = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
        return subprocess.run(["mount"], capture_output=True, text=True, errors="replace", env=path).stdout
    except OSError:
        return ""


def sync_service(folder: Path) -> str | None:
    real = Path(os.path.realpath(folder))
    for above in (real, *real.parents):
        if _SYNCED_NAME.fullmatch(above.name):
            return above.name
        for mark, service in _SYNC_MARKS.items():
            if os.path.exists(above / mark):
                return service
    return None
