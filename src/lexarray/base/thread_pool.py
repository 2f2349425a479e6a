"""Runs Python tasks that release the GIL, on threads that end with the call."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Result = TypeVar("Result")


def run_in_threads(tasks: Sequence[Callable[[threading.Event], Result]], threads: int) -> Iterator[Result]:
    """Yields each task's result, in order. A task is passed an event that tells it to stop, as after Ctrl-C."""
    stop = threading.Event()
    if threads == 1 or len(tasks) == 1:
        yield from (task(stop) for task in tasks)
        return
    with ThreadPoolExecutor(threads) as pool:
        try:
            yield from pool.map(lambda task: task(stop), tasks)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


class SharedValue(Generic[Result]):
    """A value for several tasks. The first to take it computes it, and it is released when the last has taken it."""

    def __init__(self, compute: Callable[[], Result], takers: int) -> None:
        self._compute, self._takers, self._lock = compute, takers, threading.Lock()
        self._computed: list[Result] = []

    def take(self) -> Result:
        with self._lock:
            if not self._computed:
                self._computed.append(self._compute())
            self._takers -= 1
            return self._computed[0] if self._takers else self._computed.pop()
