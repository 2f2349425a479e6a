"""The limits that Linux's control groups, version 1 or 2, put on this process. An absent limit is infinite."""

import contextlib
import functools
import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


@functools.cache  # every API call needs this, and reading the files takes longer than a short call
def cores() -> float:
    """The CPU quota, which may be a fraction."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        match _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period] if quota > 0 and period > 0:
                quotas.append(quota / period)
    return min(quotas)


def memory() -> float:
    """The memory limit in bytes."""
    files = (group / name for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes"))
    return min((limit for file in files for limit in _numbers(file)), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """Yields the process's group and its ancestors, whose limits also apply. A container's own group is its root."""
    with contextlib.suppress(OSError):
        for line in MEMBERSHIP.read_text(errors="surrogateescape").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = GROUPS / controller if controllers else GROUPS  # version 1 has a tree for each controller
                own_group = PurePosixPath(name.lstrip("/"))
                yield from (root / group for group in (own_group, *own_group.parents))


def _numbers(*files: Path) -> list[int]:
    """Reads the integers in the files. The list is empty if a file is absent or says "max"."""
    try:
        return [int(word) for file in files for word in file.read_text().split()]
    except (OSError, ValueError):
        return []
