"""`lx.new_words` beside Kiwi's `extract_words` and soynlp's `LRNounExtractor_v2`.

Nouns of several frequencies are hidden in two ways, and each side's best proposals are searched for them. Removing them
from our dictionary hides nothing from Kiwi, which has its own. Made-up names in their place treat all sides alike.
"""

import contextlib
import functools
import itertools
import pickle
import random
import re
import subprocess
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import lexarray as lx
from benchmarks.control import Run, controlled
from benchmarks.harness import corpus, environment, first_call, header, ratio, row, seconds, timed
from lexarray.korean import model

BANDS = (5, 10), (10, 30), (30, 100), (100, 1000)  # of occurrences
N_TEXTS, PER_BAND, MIN_COUNT, TOPS = 25_000, 25, 5, (100, 300, 1000)
SETS = {"NSMC": ("nsmc", "test"), "YNAT": ("ynat", "train")}
# With its default thresholds, Kiwi proposes few words, and finds far fewer of the hidden ones.
KIWI: dict[str, dict[str, Any]] = {
    "Kiwi, min_score=0": {"min_score": 0},
    "Kiwi, no filters": {"min_score": 0, "lm_filter": False, "pos_score": -10},
}
Rankings = list[list[str]]  # a side's proposals in each order that its scores allow
_SOYNLP = f"""
import contextlib, pickle, sys, time
from soynlp.noun import LRNounExtractor_v2
texts = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
with contextlib.redirect_stdout(None):
    nouns = LRNounExtractor_v2(verbose=False).train_extract(texts, min_noun_frequency={MIN_COUNT})
duration = time.perf_counter() - start
pickle.dump((duration, [(word, noun.score, noun.frequency) for word, noun in nouns.items()]), sys.stdout.buffer)"""


def surfaces() -> list[str]:
    arrays = model.read_model(model.VERSION).arrays
    letters, ends = "".join(map(chr, arrays["letters"].tolist())), np.cumsum(arrays["sizes"], dtype=np.int64).tolist()
    return [letters[start:end] for start, end in itertools.pairwise([0, *ends])]


@contextlib.contextmanager
def dictionary_without(words: Collection[str]) -> Iterator[None]:
    whole, kept = model.read_model(model.VERSION), np.array([surface not in words for surface in surfaces()])
    arrays = whole.arrays | {name: whole.arrays[name][kept] for name in ("sizes", "fields")}
    arrays["letters"] = whole.arrays["letters"][np.repeat(kept, whole.arrays["sizes"])]
    model.load_model.cache_clear()
    with mock.patch.object(model, "read_model", return_value=whole._replace(arrays=arrays)):
        yield
    model.load_model.cache_clear()


def sample_nouns(texts: list[str], rng: random.Random) -> list[str]:
    """Dictionary nouns from each band. An occurrence counts if it starts a word and is not part of a compound."""
    known, words = set(surfaces()), lx.Counts.of(texts).most_common()
    nouns = lx.Analyzer(lx.Korean(engine="native", tags=["NNG", "NNP"])).tokens([word for word, _ in words])
    counts: Counter[str] = Counter()
    for (word, count), found in zip(words, nouns, strict=True):
        if len(found) == 1 and word.startswith(found[0]) and re.fullmatch("[가-힣]{2,}", found[0]):
            counts[found[0]] += count
    bands = [
        sorted(noun for noun, count in counts.items() if low <= count < high and noun in known) for low, high in BANDS
    ]
    return [noun for band in bands for noun in rng.sample(band, PER_BAND)]


def with_made_up_names(texts: list[str], nouns: list[str], rng: random.Random) -> tuple[list[str], set[str]]:
    """Replaces each noun with two to four syllables of the corpus. The final consonant stays, so particles agree."""
    joined, known = "\n".join(texts), set(surfaces())
    syllables = sorted(char for char, count in Counter(joined).items() if "가" <= char <= "힣" and count >= 20)
    names: dict[str, str] = {}
    for noun in nouns:
        last = [char for char in syllables if (ord(char) - ord(noun[-1])) % 28 == 0] or [noun[-1]]
        while noun not in names:
            name = "".join(rng.choices(syllables, k=rng.choice([1, 2, 2, 3]))) + rng.choice(last)
            if name not in known and name not in joined and name not in names.values():
                names[noun] = name
    pattern = re.compile(rf"\b(?:{'|'.join(sorted(nouns, key=len, reverse=True))})")
    return [pattern.sub(lambda match: names[match[0]], text) for text in texts], set(names.values())


def rankings(found: list[Any]) -> Rankings:
    """Orders a peer's (word, score, count) rows in three ways, without single characters and our dictionary's words."""
    known = set(surfaces())
    new = [entry[:3] for entry in found if entry[0] not in known and re.search(".[가-힣]|[가-힣].", entry[0])]
    keys = (lambda e: (e[1], e[2])), (lambda e: e[2]), (lambda e: e[1] * np.log(e[2]))
    return [[entry[0] for entry in sorted(new, key=key, reverse=True)] for key in keys]


def ours(texts: list[str], k: int = TOPS[-1]) -> list[str]:
    return [word for word, _ in lx.new_words(texts, k, min_count=MIN_COUNT)]


def report(title: str, hidden: Collection[str], texts: list[str], peers: dict[str, list[Any]]) -> None:
    """Each peer is credited with its best order."""
    sides = [[ours(texts)], *map(rankings, peers.values())]
    counts = ([max(len(set(order[:k]) & set(hidden)) for order in side) for k in TOPS] for side in sides)
    row(title, *(" / ".join(map(str, found)) for found in counts))


def compare(python: Path, name: str, texts: list[str], seed: int) -> Run:
    from kiwipiepy import Kiwi

    kiwi, rng = Kiwi(), random.Random(seed)
    kiwi.tokenize("준비")  # loads the model

    def by_kiwi(options: dict[str, Any], texts: list[str]) -> tuple[float, Any]:
        return timed(lambda: kiwi.extract_words(texts, min_cnt=MIN_COUNT, **options), 1)

    def by_soynlp(texts: list[str]) -> Any:
        return pickle.loads(subprocess.check_output([python, "-c", _SOYNLP], input=pickle.dumps(texts)))

    peers = {peer: functools.partial(by_kiwi, options) for peer, options in KIWI.items()} | {"soynlp": by_soynlp}
    nouns, found = sample_nouns(texts, rng), {}
    with dictionary_without(set(nouns)):
        report(f"{name}, removed from our dictionary", nouns, texts, {peer: peers[peer](texts)[1] for peer in peers})
    changed, names = with_made_up_names(texts, nouns, rng)

    def measure() -> Run:
        times = {}
        for peer, extract in peers.items():
            times[peer], found[peer] = extract(changed)
        return Run(timed(lambda: ours(changed), 5)[0], times)

    result = controlled(f"new words, {name}", measure)
    report(f"{name}, replaced with made-up names", names, changed, found)
    return result


def run(seed: int = 1) -> None:
    python = environment("new_words", "soynlp")
    title = f"found of {PER_BAND * len(BANDS)} nouns, in the top {' / '.join(map(str, TOPS))}"
    header(title, "lexarray", *KIWI, "soynlp")
    results = {name: compare(python, name, list(corpus(*SETS[name]))[:N_TEXTS], seed) for name in SETS}
    header(f"time for {N_TEXTS:,} texts", "lexarray", "its first call", *KIWI, "soynlp")
    for name, result in results.items():
        setup = f"texts = list(corpus(*{SETS[name]}))[:{N_TEXTS}]"
        first = first_call(setup, f"lx.new_words(texts, {TOPS[-1]}, min_count={MIN_COUNT})", 3)
        theirs = (f"{seconds(duration)}, {ratio(duration, result.ours)}" for duration in result.peers.values())
        row(result.title(name), seconds(result.ours), seconds(first), *theirs)
