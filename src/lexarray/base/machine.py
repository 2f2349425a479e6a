"""How many cores and how much memory this process may use."""

import math
import os
import sys

import numpy as np
from numpy.typing import DTypeLike

from lexarray.base import cgroups
from lexarray.base.options import check_int
from lexarray.base.types import Array

MAX_THREADS = 1024
# joblib and Dask set this for their workers, to divide the cores. It is read once, as OpenMP does, because
# a LocalCluster also leaves it set in the client.
_OMP_NUM_THREADS = os.environ.get("OMP_NUM_THREADS", "")
_inherited_torch = False


def thread_count(threads: int | None) -> int:
    """Checks `threads`. The default is the number of cores that this process may use."""
    if threads is not None:
        return check_int("threads", threads, 1, MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores > (quota := cgroups.cores()):
        cores = math.ceil(quota)
    return max(1, min(cores, int(_OMP_NUM_THREADS))) if _OMP_NUM_THREADS.isdecimal() else cores


def openmp_threads(threads: int) -> int:
    """How many threads PyTorch may use. A forked child lacks its parent's OpenMP threads, and would hang on them."""
    return 1 if _inherited_torch else threads


def _note_fork() -> None:
    global _inherited_torch
    _inherited_torch = "torch" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def memory_size() -> float:
    """The memory limit in bytes: the machine's, the container's or `ulimit -v`. Windows does not overcommit."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(size, cgroups.memory(), math.inf if limit == resource.RLIM_INFINITY else limit)


def require_memory(shape: tuple[int, ...], dtype: DTypeLike, remedy: str) -> None:
    """Raises for an array too large for memory. The system might allocate it, and kill the process when it is used."""
    size = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    if size > 2**26 and size > (memory := memory_size()):
        sizes = f"{size / 1e9:,.1f} GB, and there are {memory / 1e9:,.1f} GB of memory"
        raise MemoryError(f"A dense array of shape {tuple(map(int, shape))} would take {sizes}. {remedy}")


def zeros(shape: tuple[int, ...], dtype: DTypeLike, remedy: str) -> Array:
    require_memory(shape, dtype, remedy)
    return np.zeros(shape, dtype)
