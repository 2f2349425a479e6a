"""sentence-transformers and model2vec. `peers.py` runs this in their environment.

Reads a pickled list of jobs from the file that is named, and replaces it with each job's time and vectors.
"""

import pickle
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from model2vec import StaticModel
from model2vec.distill import distill
from sentence_transformers import SentenceTransformer


def encoded(model: Any, texts: list[str], runs: int) -> tuple[float, Any]:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        vectors = model.encode(texts)
        times.append(time.perf_counter() - start)
    return statistics.median(times), np.asarray(vectors, np.float32)


def done(kind: str, name: str, texts: list[str], runs: int) -> tuple[float, Any]:
    if kind == "transformer":
        return encoded(SentenceTransformer(name, device="cpu"), texts, runs)
    if not Path(name, "model.safetensors").exists():
        distill("sentence-transformers/all-MiniLM-L6-v2", quantize_to="float32").save_pretrained(name)
    return encoded(StaticModel.from_pretrained(name), texts, runs)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_bytes(pickle.dumps([done(*job) for job in pickle.loads(path.read_bytes())]))
