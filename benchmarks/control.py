"""The rule for noisy hosts. A busy one slows the peers more than lexarray, so only a quiet one's figures count."""

import datetime
import json
import os
import statistics
import sys
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import ROOT, timed

MIN_GAIN, MAX_SLOWDOWN = 1.85, 1.15
ATTEMPTS = int(os.environ.get("LEXARRAY_ATTEMPTS", "3"))
_MAX_WAIT = 60  # seconds
ZLIB_BLOCK = np.random.default_rng(0).zipf(1.5, 150_000).astype(np.uint8).tobytes()
_RECORDS = ROOT / "build" / f"fastest-{datetime.date.today()}.json"


class Run(NamedTuple):
    """The times of one row of a table."""

    ours: Any
    peers: dict[str, float]
    is_quiet: bool = True

    def title(self, text: str) -> str:
        return text if self.is_quiet else f"{text} †"


def zlib_gain() -> float:
    """What the machine gives to two threads that share nothing."""

    def compress(threads: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            return timed(lambda: list(pool.map(zlib.compress, [ZLIB_BLOCK] * 2)), 1, collect=False)[0]

    return statistics.median(compress(1) / compress(2) for _ in range(5))


def _wait_until_quiet() -> float:
    """Returns zlib's gain once it is enough, or after a minute. A run that starts on a busy host is wasted."""
    deadline = time.monotonic() + _MAX_WAIT
    while (gain := zlib_gain()) < MIN_GAIN and time.monotonic() < deadline:
        time.sleep(0.5)
    return gain


def _record(key: str, duration: float) -> float:
    """Returns the day's fastest time for this key, this one included."""
    records = json.loads(_RECORDS.read_text()) if _RECORDS.exists() else {}
    records[key] = min(duration, records.get(key, duration))
    _RECORDS.parent.mkdir(exist_ok=True)
    _RECORDS.write_text(json.dumps(records))
    return records[key]


def controlled_rows(name: str, measure: Callable[[], list[Run]]) -> list[Run]:
    """Repeats a measurement until each row has a run in which zlib gained enough and no peer was slow.

    A row without such a run gets the one whose peers were fastest, and is marked.
    """
    attempts: list[tuple[bool, list[Run]]] = []
    for _ in range(ATTEMPTS):
        before, runs, after = _wait_until_quiet(), measure(), zlib_gain()
        attempts.append((statistics.mean([before, after]) >= MIN_GAIN, runs))
        chosen = [_choose(f"{name}/{i}", [(gains, runs[i]) for gains, runs in attempts]) for i in range(len(runs))]
        print(f"{name}: zlib gained {before:.2f}x and {after:.2f}x", file=sys.stderr)
        if all(run.is_quiet for run in chosen):
            break
    return chosen


def _choose(key: str, attempts: list[tuple[bool, Run]]) -> Run:
    fastest = {peer: _record(f"{key}/{peer}", duration) for peer, duration in attempts[-1][1].peers.items()}

    def slowdown(run: Run) -> float:
        return max((duration / fastest[peer] for peer, duration in run.peers.items()), default=1)

    judged = [run._replace(is_quiet=gains and slowdown(run) <= MAX_SLOWDOWN) for gains, run in attempts]
    return min(judged, key=lambda run: (not run.is_quiet, slowdown(run)))


def controlled(name: str, measure: Callable[[], Run]) -> Run:
    return controlled_rows(name, lambda: [measure()])[0]


def beside(name: str, theirs: Callable[[], Any], ours: Callable[[], Any], runs: int = 5) -> tuple[str, float, float]:
    """The row's title, the peer's median time and ours."""
    run = controlled(name, lambda: Run(peers={"peer": timed(theirs)[0]}, ours=timed(ours, runs)[0]))
    return run.title(name), run.peers["peer"], run.ours
