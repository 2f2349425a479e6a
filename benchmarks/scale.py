"""Corpora larger than memory, and Dask."""

import gzip
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import dask.bag
import distributed
import numpy as np
from dask_ml.feature_extraction import text as dask_ml
from scipy.sparse import csr_array

import lexarray as lx
from benchmarks.harness import DATA, corpus, header, ratio, row, seconds, timed
from lexarray.arrays.estimator import for_inference
from lexarray.words.compatible_schemes import SklearnScheme

# A child's ru_maxrss starts at its parent's size, so the command reports its own peak.
COMMAND = """
import atexit, lexarray.cli
from benchmarks.harness import status_megabytes
atexit.register(lambda: print(status_megabytes("VmHWM")))
lexarray.cli.main()"""


def streamed(path: Path) -> tuple[float, float]:
    """The command's time and peak megabytes."""
    command = [sys.executable, "-c", COMMAND, "vectorize", path, "-o", path.with_suffix(".parquet")]
    duration, printed = timed(lambda: subprocess.run(command, capture_output=True, check=True).stdout)
    return duration, float(printed.split()[-1])


def streaming() -> None:
    once = b"".join(gzip.decompress((DATA / f"imdb-{split}.jsonl.gz").read_bytes()) for split in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        results = []
        for copies in 1, 10:
            Path(folder, "in.jsonl").write_bytes(once * copies)
            results.append(streamed(Path(folder, "in.jsonl")))
    (time_one, peak_one), (time_ten, peak_ten) = results
    header("`vectorize -o OUT.parquet`", "IMDB once", "ten times", "ratio")
    row("time", seconds(time_one), seconds(time_ten), ratio(time_ten, time_one))
    row("peak memory", f"{peak_one:.0f} MB", f"{peak_ten:.0f} MB", f"{peak_ten / peak_one:.2f}x")


def on_cluster(texts: list[str], workers: int) -> dict[str, float]:
    options = {"n_workers": workers, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        parts = client.scatter([texts[first : first + 6250] for first in range(0, len(texts), 6250)])
        bag = dask.bag.from_delayed(parts)

        def count(analyzer: lx.Analyzer | None = None) -> Any:
            return lx.dask.transform(lx.dask.fit(lx.Vectorizer(analyzer, weighting="count"), bag), bag).compute()

        def hashed(analyzer: lx.Analyzer | None = None) -> Any:
            signed = lx.Weighting("signed", norm="l2")
            return lx.dask.transform(lx.Vectorizer(analyzer, weighting=signed, buckets=2**20), bag)

        def left(lazy: Any) -> Any:
            return distributed.wait(lazy.persist())

        times, their_hashing = {}, dask_ml.HashingVectorizer(dtype=np.float32)
        times["their count"], counted = timed(
            lambda: dask_ml.CountVectorizer(dtype=np.float32).fit_transform(bag).compute()
        )
        times["their hash"], expected = timed(lambda: their_hashing.transform(bag).compute())
        times["their left"] = timed(lambda: left(their_hashing.transform(bag)))[0]
        same_rules = lx.Analyzer(SklearnScheme())
        assert sorted(count(same_rules).sum(axis=0)) == sorted(csr_array(counted).sum(axis=0))
        assert abs(hashed(same_rules).compute() - csr_array(expected)).max() < 1e-6
        ours = {"our count": count, "our hash": lambda: hashed().compute(), "our left": lambda: left(hashed())}
        return times | {name: timed(work, 7)[0] for name, work in ours.items()}


def run() -> None:
    streaming()
    texts = list(corpus("imdb"))
    header("IMDB in 8 partitions", "workers", "Dask-ML", "lexarray", "ratio")
    for workers in 1, 2:
        times = on_cluster(texts, workers)
        for title, work in (
            ("counts, fit and transform, to a matrix on the client", "count"),
            ("hashing, to a matrix on the client", "hash"),
            ("hashing, left on the workers", "left"),
        ):
            theirs, ours = times[f"their {work}"], times[f"our {work}"]
            row(title, workers, seconds(theirs), seconds(ours), ratio(theirs, ours))
    part, model = texts[:6250], for_inference(lx.Vectorizer().fit(texts), threads=None)
    header("shipped", "size")
    for title, thing in {
        "for scale, a partition's texts": part,
        "a partition's counts": lx.Counts.of(part),
        "the fitted TF-IDF model, once to each worker": model,
        "a partition's block of the result": model.transform(part),
    }.items():
        row(title, f"{len(pickle.dumps(thing)) / 1e6:.2f} MB")
