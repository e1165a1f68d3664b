"""How many processors and how much memory this process may use, in a container too."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def processors() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _numbers("cpu.max") or _numbers("cpu/cpu.cfs_quota_us") + _numbers("cpu/cpu.cfs_period_us")
    return min(count, math.ceil(quota[0] / quota[1])) if len(quota) == 2 else count


def total_memory_mb() -> float:
    """Infinite where the system does not say."""
    sizes = _numbers("memory.max") + _numbers("memory/memory.limit_in_bytes")
    with suppress(AttributeError, ValueError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(sizes, default=math.inf) / 2**20


def _numbers(name: str) -> list[int]:
    """No limit is written as `max` or -1."""
    try:
        return [int(word) for word in (_CGROUP / name).read_text(encoding="ascii").split() if word.isdigit()]
    except OSError:
        return []
