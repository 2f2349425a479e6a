"""semchunk, chonkie and semantic-text-splitter. `passages.py` runs this in their environment.

Takes a peer's name, a tokenizer.json, a file of pickled texts and a number of tokens. Writes the pickled time and
passages to standard output.
"""

import itertools
import multiprocessing
import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import chonkie
import semchunk
import tokie
from semantic_text_splitter import TextSplitter

CORES = len(os.sched_getaffinity(0))
_forked: dict[str, Any] = {}  # what the worker processes inherit


def _split_share(first: int) -> list[list[str]]:
    return [_forked["split"](text) for text in _forked["texts"][first : first + 32]]


def in_processes(split: Callable[[str], list[str]], texts: list[str]) -> list[list[str]]:
    """For peers that use one core. Forking spares them the pickling of the texts and the tokenizer."""
    _forked.update(split=split, texts=texts)
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        return list(itertools.chain.from_iterable(pool.imap(_split_share, range(0, len(texts), 32))))


def splitter(peer: str, path: str, size: int) -> Callable[[list[str]], list[list[str]]]:
    if peer == "semantic-text-splitter":
        return TextSplitter.from_huggingface_tokenizer_file(path, size).chunk_all
    tokenizer = tokie.Tokenizer.from_json(path)  # chonkie's default backend, and the fastest that semchunk can call
    if peer == "semchunk":
        split = semchunk.chunkerify(tokenizer.count_tokens, size)
        return lambda texts: in_processes(split, texts)
    chunker = getattr(chonkie, peer.split()[1])(tokenizer, chunk_size=size)
    return lambda texts: in_processes(lambda text: [chunk.text for chunk in chunker.chunk(text)], texts)


if __name__ == "__main__":
    work, texts = splitter(sys.argv[1], sys.argv[2], int(sys.argv[4])), pickle.loads(Path(sys.argv[3]).read_bytes())
    start = time.perf_counter()
    passages = work(texts)
    pickle.dump((time.perf_counter() - start, passages), sys.stdout.buffer)
