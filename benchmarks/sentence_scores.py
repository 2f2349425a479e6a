"""How well sentence boundaries are found in sentences that were joined."""

import gzip
import itertools
import json
import re
from collections.abc import Iterable

from benchmarks.harness import DATA, corpus

_PER_TEXT = 8  # sentences


def _joined(sentences: Iterable[str]) -> list[list[str]]:
    kept = [sentence.strip() for sentence in sentences if sentence.strip()][:4000]
    return [kept[first : first + _PER_TEXT] for first in range(0, len(kept), _PER_TEXT)]


def english() -> dict[str, list[list[str]]]:
    """Each text as its sentences. Only those with final punctuation are used, since nothing else marks their ends."""
    with gzip.open(DATA / "stsb-test.jsonl.gz", "rt", encoding="utf-8") as file:
        pairs = list(map(json.loads, file))
    blocks = (DATA / "wnut17-test.conll").read_text("utf-8").split("\n\n")
    sets = {
        "STS-B": [pair[side] for side in ("first", "second") for pair in pairs],
        "SST": list(corpus("sst5", "test")),
        "WNUT": [" ".join(line.partition("\t")[0] for line in block.split("\n")) for block in blocks],
    }
    return {name: _joined(filter(re.compile(r"""[.!?]["')]*\s*$""").search, rows)) for name, rows in sets.items()}


def korean() -> dict[str, list[list[str]]]:
    klue = re.findall(r"^## klue\S*\t(.*)", (DATA / "eval" / "klue-dp-dev.tsv").read_text("utf-8"), re.MULTILINE)
    return {"KLUE": _joined(klue), "KLUE without final punctuation": _joined(one.rstrip(".!? ") for one in klue)}


def _boundaries(sentences: list[str]) -> set[int]:
    """Positions count all characters but whitespace, which the splitters treat differently."""
    ends = list(itertools.accumulate(len("".join(sentence.split())) for sentence in sentences))
    return set(ends) - {0, *ends[-1:]}


def f1(expected: list[list[str]], found: list[list[str]]) -> float:
    pairs = list(zip(map(_boundaries, expected), map(_boundaries, found), strict=True))
    return 2 * sum(len(one & other) for one, other in pairs) / sum(len(one) + len(other) for one, other in pairs)
