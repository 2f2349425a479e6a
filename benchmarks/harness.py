"""Corpora, clocks and tables."""

import gc
import importlib.metadata
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import lexarray as lx
from lexarray import _core

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("LEXARRAY_DATA", ROOT.parent / "shared" / "data"))
PEERS = """
    scikit-learn keras polars tokenizers gensim fasttext kiwipiepy konlpy mecab-ko dask dask-ml torch pystemmer
    tokie gigatoken nanotoken onnxruntime bm25s numba tantivy rensa datasketch
""".split()


def corpus(name: str, *splits: str) -> lx.Corpus:
    return lx.read([DATA / f"{name}-{split}.jsonl.gz" for split in splits or ("train", "test")])


def environment(name: str, *requirements: str) -> Path:
    """The Python of an environment under build/, for peers whose versions clash with those here."""
    python = ROOT / "build" / "peers" / name / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True, stdout=sys.stderr)
    return python


def oracle_environment() -> Path:
    """The Python of transformers on the last version of tokenizers that has offsets."""
    return environment("oracle", "transformers", "tokenizers==0.22.*")


def timed(work: Callable[[], Any], runs: int = 3, collect: bool = True) -> tuple[float, Any]:
    """The median time, and the last result. Freeing a result is not timed."""
    times, result = [], None
    for _ in range(runs):
        del result
        if collect:
            gc.collect()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def in_turns(works: Sequence[Callable[[], Any]], runs: int) -> list[float]:
    """Each work's median time. They take turns, so that a slow second on the machine hits them all."""
    samples = [[timed(work, 1)[0] for work in works] for _ in range(runs)]
    return list(map(statistics.median, zip(*samples, strict=True)))


def status_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_megabytes(setup: str, work: str) -> float:
    """How far `work` raises the resident memory of a fresh process that has run `setup`. Needs Linux."""
    code = f"""
from benchmarks.harness import *
{setup}
Path("/proc/self/clear_refs").write_text("5")
before = status_megabytes("VmRSS")
result = {work}
print(status_megabytes("VmHWM") - before)"""
    return float(subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=True).stdout)


def first_call(setup: str, work: str, runs: int = 5) -> float:
    """The median time of `work` in a fresh process that has run `setup`."""
    code = f"from benchmarks.harness import *\n{setup}\nprint(timed(lambda: {work}, 1)[0])"
    return statistics.median(
        float(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT)) for _ in range(runs)
    )


def seconds(value: float) -> str:
    return f"{value * 1e6:.3g} µs" if value < 0.001 else f"{value:.3g} s"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.{2 if theirs < 3 * ours else 1}f}x"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    processor = re.findall(r"model name\s*: (.*)", info.read_text() if info.exists() else "") or [platform.machine()]
    versions = ", ".join(f"{peer} {importlib.metadata.version(peer)}" for peer in PEERS)
    hardware = f"{os.cpu_count()} cores of {processor[0]} ({_core.instruction_sets()[0]})"
    return f"{hardware}, Python {platform.python_version()}; {versions}"
