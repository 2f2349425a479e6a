"""Analyzes the training texts with Kiwi, and counts each word's analyses."""

import itertools
import multiprocessing
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of

# Each corpus's file, and the weight of its words relative to those of Wikipedia, which is far larger.
CORPORA = {"nsmc-train.jsonl.gz": 3, "ynat-train.jsonl.gz": 5, "beep-train.jsonl.gz": 3, "kowiki.txt.gz": 1}
HELD_OUT = 2000  # the last texts of each corpus except Wikipedia, which are used to tune the settings

_CLEAN = scheme_of(lx.Analyzer("space", lower=False)).clean
_WORD = re.compile(r"[^\s\x00-\x1f]+")
_CHUNK = re.compile(r".{1,600}(?:[.!?]\s|\Z)|.{1,600}(?:\s|\Z)|.{1,600}", re.DOTALL)
_kiwi: Any = None


def read_texts(path: Path, held_out: bool = False) -> list[str]:
    texts = list(lx.read(path))
    n_training = len(texts) if "wiki" in path.name else len(texts) - HELD_OUT
    return texts[n_training:] if held_out else texts[:n_training]


def analyses(path: Path) -> Counter[str]:
    """Each key is a word and its morphemes, separated by tabs. A morpheme is "form tag start end"."""
    chunks = (found[0] for text in read_texts(path) for found in _CHUNK.finditer(_CLEAN(text)))
    total: Counter[str] = Counter()
    with multiprocessing.get_context("spawn").Pool() as pool:
        for counts in pool.imap(_count_analyses, iter(lambda: list(itertools.islice(chunks, 1000)), [])):
            total.update(counts)
    return total


def _count_analyses(texts: list[str]) -> Counter[str]:
    global _kiwi
    if _kiwi is None:
        from kiwipiepy import Kiwi

        _kiwi = Kiwi(num_workers=1, load_multi_dict=False)
    return Counter(line for text in texts for line in _word_analyses(text, _kiwi.tokenize(text, compatible_jamo=True)))


def _word_analyses(text: str, morphemes: list[Any]) -> Iterator[str]:
    spans = [(morpheme.form, morpheme.tag, morpheme.start, morpheme.end) for morpheme in morphemes]
    i = 0
    for word in _WORD.finditer(text):
        word_start, word_end = word.span()
        first = i
        while i < len(spans) and spans[i][2] < word_end:
            i += 1
        inside = spans[first:i]
        # A word is skipped if one of its morphemes spans a space.
        if inside and inside[0][2] == word_start and max(end for *_, end in inside) == word_end:
            fields = (f"{form} {tag} {start - word_start} {end - word_start}" for form, tag, start, end in inside)
            yield "\t".join([word[0], *fields])
