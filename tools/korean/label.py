"""Analyzes the training texts with Kiwi, word by word in their sentences."""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.base.types import Ids

_CLEAN = scheme_of(lx.Analyzer("space", lower=False)).clean
_WORD = re.compile(r"[^\s\x00-\x1f]+")
_CHUNK = re.compile(r".{1,600}(?:[.!?]\s|\Z)|.{1,600}(?:\s|\Z)|.{1,600}", re.DOTALL)


class Labelled(NamedTuple):
    """A line is a word and its morphemes, separated by tabs. A morpheme is "form tag start end"."""

    lines: list[str]  # the distinct ones, after an empty one
    tokens: Ids  # the line of each word in turn, and 0 after each text


@functools.cache
def kiwi() -> Any:
    from kiwipiepy import Kiwi

    return Kiwi(num_workers=-1, load_multi_dict=False)


def read_texts(path: Path) -> list[str]:
    return list(lx.read(path, format="lines" if ".txt" in path.name else None))


def label(texts: Iterable[str], only_word: int | None = None) -> Labelled:
    """With `only_word`, keeps that word of each text and not the others."""
    chunks = [found[0] for text in texts for found in _CHUNK.finditer(_CLEAN(text))]
    ids, tokens = {"": 0}, []
    for text, morphemes in zip(chunks, kiwi().tokenize(chunks, compatible_jamo=True), strict=True):
        lines = list(_lines(text, morphemes))
        tokens += [ids.setdefault(line, len(ids)) for line in (lines if only_word is None else [lines[only_word]])]
        tokens.append(0)
    return Labelled(list(ids), np.array(tokens, np.int32))


def _lines(text: str, morphemes: list[Any]) -> Iterator[str]:
    spans = [(morpheme.form, morpheme.tag, morpheme.start, morpheme.end) for morpheme in morphemes]
    i = 0
    for word in _WORD.finditer(text):
        word_start, word_end = word.span()
        first = i
        while i < len(spans) and spans[i][2] < word_end:
            i += 1
        inside = spans[first:i]
        # A word gets no morphemes if one of them spans a space.
        is_whole = inside and inside[0][2] == word_start and max(end for *_, end in inside) == word_end
        fields = (f"{form} {tag} {start - word_start} {end - word_start}" for form, tag, start, end in inside)
        yield "\t".join([word[0], *(fields if is_whole else ())])
