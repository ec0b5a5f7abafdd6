"""Refusing work that would not fit in memory, before it allocates."""

import os
import sys
from pathlib import Path

import psutil

from polars_gower.errors import GowerMemoryError

_USABLE_SHARE = 0.9
NEGLIGIBLE = 16 << 20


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
        room += [cap - used.rss for cap in cgroup_caps()]
    return max(0, min(room))


def cgroup_caps(root: Path = Path("/")) -> list[int]:
    """The memory caps of this process's control group and of every group above it."""
    memberships = root / "proc/self/cgroup"
    caps = []
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, name = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):  # The first version of cgroups.
            mount, name = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        files = [mount / folder / name for folder in (own, *own.parents)]
        caps += [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(cap) for cap in caps if cap != "max"]


def _readable(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} bytes"
