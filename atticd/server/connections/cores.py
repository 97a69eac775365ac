"""How many cores this process can really use."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> float:
    """Counts the cores that we may use. On Linux, pinning and a container's CPU quota both count."""
    if sys.platform == "linux":
        return min([len(os.sched_getaffinity(0)), *_quotas()])
    else:
        return os.cpu_count() or 1


def _quotas() -> Iterator[float]:
    """The quota, in cores, of each control group that this process is under."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text(errors="surrogateescape").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers:  # cgroup v2
                top, files = _GROUPS, ["cpu.max"]
            elif "cpu" in controllers.split(","):
                top, files = _GROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
            else:
                continue
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # no limit is written as "max" or -1
                    words = " ".join((top / folder / file).read_text() for file in files).split()
                    quota, period = map(int, words)
                    if quota > 0:
                        yield quota / period
