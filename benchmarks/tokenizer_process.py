"""python -m benchmarks.tokenizer_process SIDE TOKENIZER TEXTS MODE CHECK: times a library's first two passes.

It prints both times and, if CHECK is 1, a checksum of the results. MODE is a batch size, "all", "one", "decode" or
"decode one".
"""

import gc
import importlib
import itertools
import json
import pickle
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Side(NamedTuple):
    """Each library's fastest documented calls."""

    encode_batch: Callable[[list[str]], Any]
    flatten: Callable[[Any], Any]  # not timed
    encode_one: Callable[[str], Any]
    decode_one: Callable[[Any], str]
    decode_all: Callable[[Any], list[str]] | None = None  # by default, `decode_one` on each row


def open_side(name: str, path: str) -> Side:
    library = importlib.import_module(name)
    if name == "lexarray":
        ours = library.read_tokenizer(path)
        decode = ours.decode
        return Side(ours.transform, lambda ids: ids.values, ours.encode, lambda ids: decode([ids])[0], decode)
    if name == "gigatoken":
        giga, awkward = library.Tokenizer(path), importlib.import_module("awkward")
        return Side(
            giga.encode_batch, awkward.flatten, giga.encode, lambda ids: giga.decode(ids).decode(errors="replace")
        )
    if name == "nanotoken":
        nano = library.Tokenizer(path)
        return Side(nano.encode_batch, lambda rows: _chain(rows.to_list()), nano.encode, nano.decode)
    if name == "tokie":
        tokie = library.Tokenizer.from_json(path)
        return Side(tokie.encode_batch_flat, lambda pair: pair[0], lambda text: tokie.encode(text).ids, tokie.decode)
    peer = library.Tokenizer.from_file(path).compile()
    return Side(
        peer.encode_batch, lambda rows: _chain(row.ids for row in rows), lambda text: peer.encode(text).ids, peer.decode
    )


def _chain(rows: Any) -> np.ndarray:
    return np.fromiter(itertools.chain.from_iterable(rows), np.int32)


def job(
    name: str, path: str, texts: list[str], mode: str
) -> tuple[Callable[[Any], Any], list[Any], Callable[[Any], bytes]]:
    """A function, the inputs of its calls, and the bytes that stand for one result."""
    side = open_side(name, path)
    if mode == "one":
        return side.encode_one, texts, lambda ids: np.asarray(ids, np.int32).tobytes()
    if not mode.startswith("decode"):
        size = len(texts) if mode == "all" else int(mode)
        batches = [texts[start : start + size] for start in range(0, len(texts), size)]
        return side.encode_batch, batches, lambda result: np.asarray(side.flatten(result), np.int32).tobytes()
    ids = importlib.import_module("lexarray").read_tokenizer(path).transform(texts)
    if mode == "decode one":
        return side.decode_one, ids.tolist(), str.encode
    # Each side gets the form of ids that it encodes to.
    rows = (
        ids if name == "lexarray" else [row.astype(np.uint32) for row in ids] if name == "gigatoken" else ids.tolist()
    )
    return (
        side.decode_all or (lambda rows: list(map(side.decode_one, rows))),
        [rows],
        lambda texts: "".join(texts).encode(),
    )


def main(name: str, path: str, texts_path: str, mode: str, check: str) -> None:
    call, inputs, as_bytes = job(name, path, pickle.loads(Path(texts_path).read_bytes()), mode)
    times = []
    for _ in range(2):
        result = None
        gc.collect()
        start = time.perf_counter()
        for item in inputs:
            result = call(item)
        times.append(time.perf_counter() - start)
    checksum = 0
    for item in inputs if int(check) else ():
        checksum = zlib.crc32(as_bytes(result if len(inputs) == 1 else call(item)), checksum)
    print(json.dumps([*times, checksum]))


if __name__ == "__main__":
    main(*sys.argv[1:])
