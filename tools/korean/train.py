"""Fits the weights with trainer.cpp, and writes the model."""

import ctypes
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save_file

from lexarray import _core
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Array
from tools.korean.dictionary import Entries, script_ranges
from tools.korean.examples import Examples

ROOT = Path(__file__).parents[2]
SEEDS = range(1, 7)  # the model is the mean of a run for each
NGRAM_WEIGHTS, PAIR_WEIGHTS = 2 << 20, 2 << 20
BEAM, MARGIN = 5, 4  # the engine's, in nats


class Settings(NamedTuple):
    """Mirrored in trainer.cpp."""

    scale: float = 16  # integer steps in a nat
    forbidden: float = -16000  # the weight of a link that cannot occur
    learning_rate: float = 0.15
    epochs: float = 2
    seed: float = 0
    paths: float = 8  # that compete with the right one
    margin: float = 8  # in nats, within which they do
    cost: float = 0.6  # in nats, for each character of a wrong step
    context_dropout: float = 0.2
    beam: float = 14  # in nats
    plain_classes: float = 0


def training_arrays(examples: Examples, entries: Entries) -> list[Array]:
    """The arrays of trainer.cpp's Data. An analysis that no path can give has no steps."""
    ends, ids, sizes = [], [], []
    for analysis in examples.analyses:
        segments = analysis.split("\t") if analysis else []
        own = [entries.ids.get(segment, -1) for segment in segments]  # -1 is an unknown word
        if -1 in own and not all(i >= 0 or _may_be_unknown(segment) for i, segment in zip(own, segments, strict=True)):
            segments = own = []
        ends += accumulate(segment.index(" ") for segment in segments)
        ids += own
        sizes.append(len(own))
    words = [word.encode() for word in examples.words]
    firsts = [(dropped, *morphemes[0]) for dropped, morphemes in entries.patterns]
    dropped, forms, tags = map(list, zip(*firsts, strict=True))
    return [
        *script_ranges().values(),
        *entries.arrays.values(),
        *(np.array(column, np.int32) for column in (dropped, tags)),
        np.frombuffer(_core.pack(forms), np.uint8),
        entries.groups,
        entries.stems,
        entries.unseen,
        entries.is_allowed.astype(np.uint8),
        np.frombuffer(b"".join(words), np.uint8),
        *map(lengths_to_offsets, (list(map(len, words)), sizes)),
        *(np.array(column, np.int32) for column in (ends, ids)),
        examples.usual,
        examples.tokens,
        examples.rates,
        examples.joins,
        examples.has_context,
    ]


def _may_be_unknown(segment: str) -> bool:
    surface, form, *rest = segment.split(" ")
    return surface == form and len(rest) == 1 and not rest[0].startswith(("V", "E", "J", "XS"))


def link_priors(entries: Entries, data: list[Array]) -> Array:
    """Penalizes the links that are rarer than chance. Training alone never meets most of the impossible ones."""
    step_offsets, _, ids, _, tokens, rates = data[-8:-2]
    fields, sizes, classes = entries.arrays["fields"].astype(np.int64), np.diff(step_offsets), len(entries.classes)
    weights, ids = np.repeat(np.bincount(tokens, rates, len(sizes)), sizes), np.maximum(ids, 0)
    lefts, rights, before = fields[ids, 1], fields[ids, 2], np.roll(fields[ids, 2], 1)
    before[step_offsets[:-1][sizes > 0]] = 0  # the edge of the word
    lasts = step_offsets[1:][sizes > 0] - 1
    counts = np.bincount(
        np.append(lefts * classes + before, rights[lasts]), np.append(weights, weights[lasts]), classes**2
    )
    counts = counts.reshape(classes, classes)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return np.clip(0.5 * np.log((counts + 0.5) / (expected + 0.5)), -3, 0).ravel()


def compile_trainer(folder: Path) -> ctypes.CDLL:
    flags = ["-O3", "-std=c++20", "-shared", "-fPIC", f"-I{ROOT / 'core'}", "-o", library := folder / "trainer.so"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, Path(__file__).with_name("trainer.cpp")], check=True)
    return ctypes.CDLL(str(library))


def fit(trainer: ctypes.CDLL, entries: Entries, data: list[Array], settings: Settings) -> dict[str, Array]:
    """Returns the model's arrays."""
    sizes = NGRAM_WEIGHTS, PAIR_WEIGHTS, entries.is_allowed.size, *[len(entries.groups)] * 3
    layout, pointers = np.cumsum(sizes), np.array([(array.ctypes.data, array.size) for array in data])

    priors = link_priors(entries, data)

    def run(seed: int) -> Array:
        arguments = (
            pointers,
            np.array(settings._replace(seed=seed, plain_classes=entries.plain_classes), np.float64),
            layout,
            np.zeros(layout[-1], np.float32),
        )
        arguments[-1][layout[1] : layout[2]] = priors
        trainer.train(*(ctypes.c_void_p(array.ctypes.data) for array in arguments))
        return arguments[-1]

    with ThreadPoolExecutor() as pool:
        weights = np.mean(list(pool.map(run, SEEDS)), axis=0) * settings.scale
    ngrams, pairs, links, own, groups, stems = np.split(weights, layout[:-1])
    fields = entries.arrays["fields"].copy()
    fields[:, 0] = np.rint(own + groups[entries.groups] + stems[entries.stems])
    return (
        script_ranges()
        | entries.arrays
        | {
            "fields": fields,
            "ngrams": np.rint(ngrams).astype(np.int8),
            "pairs": np.rint(pairs).astype(np.int8),
            "links": np.where(entries.is_allowed.ravel(), np.rint(links), settings.forbidden).astype(np.int16),
        }
    )


def save(arrays: dict[str, Array], entries: Entries, settings: Settings, path: Path) -> None:
    metadata = {"patterns": entries.patterns, "classes": entries.classes}
    metadata |= {
        "limits": [entries.plain_classes, round(BEAM * settings.scale), round(MARGIN * settings.scale)],
        "has_all_addresses": True,
    }
    save_file(arrays, path, {"model": json.dumps(metadata, ensure_ascii=False, separators=(",", ":"))})
