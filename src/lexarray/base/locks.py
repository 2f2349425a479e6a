"""Locks that survive a fork, and a lock between processes that update one file."""

import contextlib
import functools
import os
import threading
import weakref
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Without Python 3.11's lock, which all instances share and a forked child would inherit locked."""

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
