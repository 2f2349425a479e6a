"""The limits that Linux's control groups, version 1 or 2, put on this process. Infinite where there are none."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


@functools.cache  # every call asks, and a short one takes less time than reading these files
def cores() -> float:
    """The CPU quota, which may be a fraction."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        match _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period] if quota > 0 and period > 0:
                quotas.append(quota / period)
    return min(quotas)


def memory() -> float:
    """The limit in bytes."""
    files = (group / name for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes"))
    return min((limit for file in files for limit in _numbers(file)), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The process's group and those above it, whose limits bind too. A container sees its own group as the top."""
    with contextlib.suppress(OSError):
        for line in MEMBERSHIP.read_text(errors="surrogateescape").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(name.lstrip("/"))
                yield from (GROUPS / (controllers and controller) / group for group in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """Nothing if a file is absent or says "max"."""
    try:
        return [int(word) for file in files for word in file.read_text().split()]
    except (OSError, ValueError):
        return []
