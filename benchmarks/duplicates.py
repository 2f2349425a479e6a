"""lx.duplicates beside rensa and datasketch, from strings to each text's first match."""

import functools
from collections.abc import Iterator
from typing import Any

import datasketch
import numpy as np
import rensa

import lexarray as lx
from benchmarks.control import Run, controlled
from benchmarks.harness import corpus, first_call, header, peak_megabytes, ratio, row, seconds, timed

THRESHOLD, BANDS, BAND_SIZE = 0.8, 19, 6  # our bands, so that the peers can find as many
_BATCH = 2000  # texts whose n-grams are in memory at a time


def shingles(text: Any) -> list[Any]:
    return [text[start : start + 5] for start in range(max(len(text) - 5, 0) + 1)]


def normalized(text: str) -> str:
    return " ".join(text.lower().split())


def jaccard(one: str, other: str) -> float:
    first, second = (set(shingles(normalized(text))) for text in (one, other))
    return len(first & second) / len(first | second)


def _batches(texts: list[str]) -> Iterator[list[list[str]]]:
    for start in range(0, len(texts), _BATCH):
        yield [shingles(normalized(text)) for text in texts[start : start + _BATCH]]


def _first_matches(sketches: list[Any], candidates: Any) -> Any:
    """By the sketches' estimate, which is all that the peers verify."""

    def first(at: int, rows: list[int]) -> int:
        return next((one for one in sorted(rows) if one < at and sketches[at].jaccard(sketches[one]) >= THRESHOLD), -1)

    return np.array([first(at, rows) if len(rows) > 1 else -1 for at, rows in enumerate(candidates)])


def with_rensa(texts: list[str]) -> Any:
    size = BANDS * BAND_SIZE
    sketches = [sketch for batch in _batches(texts) for sketch in rensa.RMinHash.from_token_sets(batch, size, 0)]
    index = rensa.RMinHashLSH(THRESHOLD, size, BANDS)
    index.insert_many(sketches)
    return _first_matches(sketches, index.query_all(sketches))


def with_datasketch(texts: list[str]) -> Any:
    encoded = (map(str.encode, set(own)) for batch in _batches(texts) for own in batch)
    sketches = datasketch.MinHash.bulk(encoded, num_perm=BANDS * BAND_SIZE)
    index = datasketch.MinHashLSH(num_perm=BANDS * BAND_SIZE, params=(BANDS, BAND_SIZE))
    with index.insertion_session() as session:
        for at, sketch in enumerate(sketches):
            session.insert(at, sketch, check_duplication=False)
    return _first_matches(sketches, map(index.query, sketches))


def with_edited_copies(texts: list[str], count: int = 2000) -> list[str]:
    """Appends copies of random texts, each edited for as long as it still matches."""
    random, copies = np.random.default_rng(0), []
    for text in (texts[at] for at in random.permutation(len(texts)) if len(texts[at]) >= 30):
        copy, span = text, len(text) // 40 + 1
        for at in random.integers(len(text), size=12):
            if jaccard(text, changed := copy[:at] + copy[at : at + span][::-1] + "x" + copy[at + span :]) >= THRESHOLD:
                copy = changed
        if copy != text:
            copies.append(copy)
        if len(copies) == count:
            break
    return texts + copies


def compare(name: str) -> None:
    texts = with_edited_copies(originals := list(corpus(name.lower())))
    works = {"lexarray": (lx.duplicates, 5), "rensa": (with_rensa, 3), "datasketch": (with_datasketch, 1)}

    def measure() -> Run:
        results = {title: timed(functools.partial(work, texts), runs) for title, (work, runs) in works.items()}
        return Run(results, {title: results[title][0] for title in ("rensa", "datasketch")})

    run = controlled(f"duplicates {name}", measure)
    for title, (duration, found) in run.ours.items():
        false = sum(jaccard(texts[at], texts[found[at]]) < THRESHOLD for at in np.flatnonzero(found >= 0))
        speed = "" if title == "lexarray" else ratio(duration, run.ours["lexarray"][0])
        recall = f"{(found[len(originals) :] >= 0).mean():.1%}"
        row(run.title(f"{name}, {title}"), seconds(duration), speed, recall, f"{false:,} of {(found >= 0).sum():,}")
    setup = f"texts = list(corpus({name.lower()!r}))"
    first, peak = first_call(setup, "lx.duplicates(texts)", 3), peak_megabytes(setup, "lx.duplicates(texts)")
    row(f"{name}, lexarray's first call, in {peak:.0f} MB", seconds(first), "", "", "")


def run() -> None:
    header("texts", "time", "ratio", "edited copies found", "matches below the threshold")
    compare("IMDB")
    compare("NSMC")
    header("texts", "10,000", "100,000", "1,000,000")
    text, random = next(iter(corpus("imdb")))[:200], np.random.default_rng(0)
    for title, make in (
        ("copies of one of 200 characters", lambda at: text),
        ("the same, each with its number", lambda at: f"{text} {at}"),
        ("the same, each with 40 random characters, so that none match", lambda at: f"{text} {random.bytes(20).hex()}"),
    ):
        sizes = (list(map(make, range(10**power))) for power in (4, 5, 6))
        row(title, *(seconds(timed(functools.partial(lx.duplicates, texts))[0]) for texts in sizes))
