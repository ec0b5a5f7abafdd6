"""Refusing work that would not fit in memory, before it allocates."""

import contextlib
import sys
from pathlib import Path
from typing import NamedTuple

import psutil

from polars_gower.errors import GowerMemoryError

_USABLE_SHARE = 0.9
NEGLIGIBLE = 16 << 20


class _CgroupFiles(NamedTuple):
    mount: str
    cap: str
    usage: str
    prefix: str  # Of the counters that include the groups below.


_CGROUP_V1 = _CgroupFiles(
    "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
)
_CGROUP_V2 = _CgroupFiles("sys/fs/cgroup", "memory.max", "memory.current", "")


def require(needed: float, limit: float | None, work: str, advice: str) -> None:
    if limit is None and needed < NEGLIGIBLE:
        return
    allowed = _USABLE_SHARE * _available() if limit is None else limit
    if needed > allowed:
        source = "is available" if limit is None else "is allowed by memory_limit"
        raise GowerMemoryError(
            f"{work} needs {_readable(needed)} of memory and {_readable(allowed)} {source}; "
            f"{advice}"
        )


def _available() -> int:
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":  # psutil reports the host, whatever caps this process.
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (cap := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                room.append(cap - taken)
        room += cgroup_room()
    return max(0, min(room))


def cgroup_room(root: Path = Path("/")) -> list[int]:
    """What is left under the cap of this process's control group, and of every group above it."""
    memberships = root / "proc/self/cgroup"
    room = []
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        files, own = _CGROUP_V1 if controllers else _CGROUP_V2, Path(group.lstrip("/"))
        for folder in (root / files.mount / each for each in (own, *own.parents)):
            with contextlib.suppress(OSError):  # A container shows only some of the groups.
                if (cap := (folder / files.cap).read_text().strip()) != "max":
                    room.append(int(cap) - _held_by(folder, files))
    return room


def _held_by(group: Path, files: _CgroupFiles) -> int:
    """All its processes count. Cached files do not, since they give way."""
    counters = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    names = (f"{files.prefix}active_file", f"{files.prefix}inactive_file")
    cached = sum(int(counters.get(name, 0)) for name in names)
    return int((group / files.usage).read_text()) - cached


def _readable(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} bytes"
