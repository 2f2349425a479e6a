"""Locks that survive a fork, and a lock between processes that update one file."""

import contextlib
import functools
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lexarray.base.types import PathLike

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Drops the lock of Python 3.11, which all instances share and which a forked child could inherit locked."""

        def __init__(self, function):
            super().__init__(function)
            self.lock = contextlib.nullcontext()


class ForkSafeLock:
    """A reentrant lock that is free in a forked child, where the thread that held it does not exist."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _live_locks.add(self)

    def held(self) -> contextlib.AbstractContextManager[bool]:
        return self._lock


_live_locks: "weakref.WeakSet[ForkSafeLock]" = weakref.WeakSet()


def _renew_locks() -> None:
    for lock in _live_locks:
        lock._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


@contextlib.contextmanager
def file_lock(path: PathLike, on_wait: Callable[[], None]) -> Iterator[None]:
    """Waits until no other process holds the lock for `path`. The system releases it if its holder is killed."""
    target = Path(os.path.realpath(path))
    lock_path = target.with_name(f".{target.name[:40]}.lock")
    if (descriptor := _try_lock(lock_path)) is None:
        on_wait()
        while (descriptor := _try_lock(lock_path)) is None:
            time.sleep(0.05)
    try:
        yield
    finally:
        if sys.platform != "win32":  # on Windows, closing removes it
            lock_path.unlink(missing_ok=True)
        os.close(descriptor)


def _try_lock(path: Path) -> int | None:
    """Returns the lock file's descriptor, or None if another process holds the lock."""
    if sys.platform == "win32":
        with contextlib.suppress(FileExistsError):
            return os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        return None
    import fcntl

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    with contextlib.suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), os.stat(path)):  # the last holder may have removed it meanwhile
            return descriptor
    os.close(descriptor)
    return None
