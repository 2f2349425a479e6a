"""Has Kiwi analyse the training texts, and counts each word's analyses."""

import itertools
import multiprocessing
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of

# Each corpus's file, and how much one of its words counts beside one of Wikipedia's, which is far larger.
CORPORA = {"nsmc-train.jsonl.gz": 3, "ynat-train.jsonl.gz": 5, "beep-train.jsonl.gz": 3, "kowiki.txt.gz": 1}
HELD_OUT = 2000  # the last texts of each corpus but Wikipedia, on which settings are chosen

_CLEAN = scheme_of(lx.Analyzer("space", lower=False)).clean
_WORD = re.compile(r"[^\s\x00-\x1f]+")
_STRETCH = re.compile(r".{1,600}(?:[.!?]\s|\Z)|.{1,600}(?:\s|\Z)|.{1,600}", re.DOTALL)
_kiwi: Any = None


def texts_of(path: Path, held_out: bool = False) -> list[str]:
    texts = list(lx.read(path))
    cut = len(texts) if "wiki" in path.name else len(texts) - HELD_OUT
    return texts[cut:] if held_out else texts[:cut]


def analyses(path: Path) -> Counter[str]:
    """Each key is a word and its morphemes, with tabs between. A morpheme is "form tag start end"."""
    stretches = (found[0] for text in texts_of(path) for found in _STRETCH.finditer(_CLEAN(text)))
    total: Counter[str] = Counter()
    with multiprocessing.get_context("spawn").Pool() as pool:
        for counts in pool.imap(_counted, iter(lambda: list(itertools.islice(stretches, 1000)), [])):
            total.update(counts)
    return total


def _counted(texts: list[str]) -> Counter[str]:
    global _kiwi
    if _kiwi is None:
        from kiwipiepy import Kiwi

        _kiwi = Kiwi(num_workers=1, load_multi_dict=False)
    return Counter(line for text in texts for line in _words(text, _kiwi.tokenize(text, compatible_jamo=True)))


def _words(text: str, morphemes: list[Any]) -> Iterator[str]:
    found, at = [(one.form, one.tag, one.start, one.end) for one in morphemes], 0
    for word in _WORD.finditer(text):
        (first, last), begun = word.span(), at
        while at < len(found) and found[at][2] < last:
            at += 1
        own = found[begun:at]
        if own and own[0][2] == first and max(end for *_, end in own) == last:  # else one runs over a space
            yield "\t".join(
                [word[0], *(f"{form} {tag} {start - first} {end - first}" for form, tag, start, end in own)]
            )
