"""python benchmarks/inputs_process.py SIDE MODEL TOKENIZER TEXTS WORK: times a library's first two passes.

It prints both times and a checksum of the results. It imports only that library, so it runs in a peer's environment.
"""

import gc
import itertools
import json
import os
import pickle
import sys
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

BATCH = 32
Job = tuple[Callable[[], Any], Callable[[Any], list[Any]]]  # the work, and the arrays that stand for its result


def offsets(side: str, model: str, path: str, texts: list[str]) -> Job:
    if side.startswith("lexarray"):
        import lexarray as lx

        encoder = lx.read_tokenizer(model)
        return lambda: encoder.transform(
            texts, spans=side == "lexarray"
        ), lambda ids: [ids.spans] * (side == "lexarray")
    if side == "tokenizers":
        import tokenizers

        peer = tokenizers.Tokenizer.from_file(path)
        return lambda: peer.encode_batch(texts), lambda rows: [row.offsets for row in rows]
    import tokie

    # It has offsets only for one text at a time. They count the bytes of the normalized text, so they are not compared.
    encode, cores = tokie.Tokenizer.from_json(path).encode_with_offsets, os.cpu_count() or 1
    parts = [texts[len(texts) * i // cores : len(texts) * (i + 1) // cores] for i in range(cores)]
    return lambda: list(ThreadPoolExecutor(cores).map(lambda part: list(map(encode, part)), parts)), lambda rows: []


def pairs(side: str, model: str, path: str, texts: list[tuple[str, str]]) -> Job:
    if side == "lexarray":
        import lexarray as lx

        encoder = lx.read_tokenizer(model)

        def inputs(first: list[str], second: list[str]) -> Any:
            return encoder.transform(first, second).inputs()

    elif side == "AutoTokenizer":
        import transformers

        auto = transformers.AutoTokenizer.from_pretrained(model)

        def inputs(first: list[str], second: list[str]) -> Any:
            return auto(first, second, padding=True, return_tensors="np")

    else:
        import nanotoken

        nano = nanotoken.Tokenizer(path)
        separator = nano.token_to_id("[SEP]")

        def inputs(first: list[str], second: list[str]) -> Any:
            """It has no pairs. For BERT, and without truncation, joining the texts gives the same arrays."""
            joined = list(map(" [SEP] ".join, zip(first, second, strict=True)))
            batch = nano.encode_batch_padded(joined, padding="longest", return_token_type_ids=False)
            is_second = np.arange(batch["input_ids"].shape[1]) > (batch["input_ids"] == separator).argmax(1)[:, None]
            batch["token_type_ids"] = batch["attention_mask"] * is_second
            return batch

    batches = [list(map(list, zip(*texts[i : i + BATCH], strict=True))) for i in range(0, len(texts), BATCH)]
    return (
        lambda: list(itertools.starmap(inputs, batches)),
        lambda results: [result[name] for result in results for name in sorted(result)],
    )


def main(side: str, model: str, path: str, texts_path: str, work: str, check: str) -> None:
    run, arrays = {"offsets": offsets, "pairs": pairs}[work](
        side, model, path, pickle.loads(Path(texts_path).read_bytes())
    )
    times, checksum = [], 0
    for _ in range(2):
        result = None
        gc.collect()
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    for array in arrays(result) if int(check) else ():
        checksum = zlib.crc32(np.asarray(array, np.int32).tobytes(), checksum)
    print(json.dumps([*times, checksum]))


if __name__ == "__main__":
    main(*sys.argv[1:])
