"""Runs Python tasks that release the GIL, on threads that end with the call."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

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
