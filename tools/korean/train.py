"""Fits the lattice's weights, and writes the model."""

import ctypes
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from lexarray.arrays.sequences import lengths_to_offsets
from lexarray.base.types import Array
from tools.korean.dictionary import Entries, script_ranges
from tools.korean.examples import Examples

ROOT = Path(__file__).parents[2]
EPOCHS, MARGIN, SEEDS = 8, 6, (1, 2)  # the model is the mean of a run for each seed
NGRAM_WEIGHTS = 4 << 20


def training_arrays(examples: Examples, entries: Entries) -> list[Array]:
    """Returns the words, their correct paths, and one epoch's word indices, in which frequent words repeat."""
    words, ends, ids, steps = [], [], [], []
    for analysis in examples.words:
        segments = analysis.split("\t")
        surfaces = [segment.partition(" ")[0] for segment in segments]
        words.append("".join(surfaces).encode())
        ends += accumulate(map(len, surfaces))
        entry_ids = [entries.ids.get(segment, -1) for segment in segments]  # -1 is an unknown word
        ids += entry_ids
        is_reachable = all(segment in entries.ids or _may_be_unknown(segment) for segment in segments)
        steps.append(len(segments) if is_reachable else -len(segments))  # a negative length is not trained on
    counts, sizes = np.array(list(examples.words.values())), np.array(steps)
    repeats = np.where(sizes > 0, np.ceil(np.minimum(counts, 10_000) ** 0.5 - 0.01), 0).astype(np.int64)
    return [
        np.frombuffer(b"".join(words), np.uint8),
        lengths_to_offsets(list(map(len, words))),
        np.array(ends, np.int32),
        np.array(ids, np.int32),
        lengths_to_offsets(np.abs(sizes)),
        np.repeat(np.arange(len(words), dtype=np.int32), repeats),
    ]


def _may_be_unknown(segment: str) -> bool:
    surface, form, *rest = segment.split(" ")
    return surface == form and len(rest) == 1 and not rest[0].startswith(("V", "E", "J", "XS"))


def fit(
    entries: Entries, data: list[Array], folder: Path, epochs: int = EPOCHS, margin: int = MARGIN
) -> dict[str, Array]:
    library = folder / "perceptron.so"
    scripts = script_ranges()
    classes = len(entries.classes)
    flags = ["-O3", "-std=c++20", "-shared", "-fPIC", f"-I{ROOT / 'core'}", "-o", library]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, Path(__file__).with_name("perceptron.cpp")], check=True)

    def run(seed: int) -> list[Array]:
        sizes = len(scripts["script_kinds"]), len(entries.groups), len(entries.arrays["letters"])
        settings = np.array([*sizes, classes, len(data[-1]), epochs, margin, seed])
        means = [np.zeros(size, np.float32) for size in (NGRAM_WEIGHTS, classes**2, len(entries.groups))]
        inputs = [settings, *scripts.values(), *entries.arrays.values(), entries.groups, entries.unseen]
        arguments = [*inputs, *data[:-1], data[-1].copy(), *means]
        ctypes.CDLL(str(library)).train(*(ctypes.c_void_p(array.ctypes.data) for array in arguments))
        return means

    with ThreadPoolExecutor() as pool:
        ngrams, links, scores = (np.mean(runs, axis=0) for runs in zip(*pool.map(run, SEEDS), strict=True))
    scale = 127 / np.quantile(np.abs(ngrams), 0.999999)
    fields = entries.arrays["fields"].copy()
    fields[:, 0] = np.rint(scores * scale)
    weights = {
        "ngrams": np.rint(ngrams * scale).clip(-127, 127).astype(np.int8),
        "links": np.rint(links * scale).astype(np.int16),
    }
    return scripts | entries.arrays | weights | {"fields": fields}


def save(arrays: dict[str, Array], entries: Entries, path: Path) -> None:
    metadata = json.dumps(
        {"patterns": entries.patterns, "classes": entries.classes}, ensure_ascii=False, separators=(",", ":")
    )
    save_file(arrays, path, {"model": metadata})
