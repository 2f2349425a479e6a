"""Chooses the dictionary's entries, their classes and their patterns."""

import functools
import itertools
import math
import operator
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lexarray.base.types import Array
from lexarray.korean.model import SCRIPTS, Pattern, has_final_consonant
from lexarray.korean.tags import TAGS, base_tag
from tools.korean.examples import Examples

LEXICAL_CLASSES = 480  # the most frequent morphemes each get a class; the others share one for each tag
CONTRACTED_CLASSES = 100  # likewise, for the stems and for the endings that share a syllable
MAX_READINGS = 12  # analyses of one surface form
# The tags of unknown words, in the core's order: Hangul by length, and then each other script.
UNKNOWN_TAGS = ["NNG"] * 2 + ["NNP"] * 8 + ["SL", "SN", "SH", "SW", "SW", "SW", "W_EMOJI", "SW", "W_URL"]
_VALID_SURFACE = re.compile("[\x21-\ud7ff]{1,20}")


@dataclass
class Entries:
    ids: dict[str, int]  # by segment
    arrays: dict[str, Array]
    patterns: list[Pattern]
    classes: list[str]
    plain_classes: int  # how many come before the marked ones
    is_allowed: Array  # for each left class and right class, whether they may be adjacent
    groups: Array  # entries with a similar tag, length and frequency share a weight
    stems: Array  # so do those with the same first morpheme
    unseen: Array  # the probability that training hides each entry, to simulate an unknown word


class Segment(NamedTuple):
    surface: str
    parts: list[str]  # forms and tags in turn
    mark: str  # as `Examples` describes, or empty

    @staticmethod
    def parse(text: str) -> "Segment":
        surface, *parts = text.split(" ")
        return Segment(surface, parts[:-1], parts[-1]) if len(parts) % 2 else Segment(surface, parts, "")


def _choose_segments(examples: Examples, min_count: float) -> list[str]:
    readings: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    chosen = []
    for text, count in examples.weighted.most_common():
        if count < min_count and text not in examples.made_up:
            continue
        surface, parts, _ = Segment.parse(text)
        if _VALID_SURFACE.fullmatch(surface) and not _is_open_ended(surface, parts):
            totals[surface] += count
            is_short = len(surface) == 1  # such a surface has many readings, and all are frequent
            is_likely = count >= 50 or 500 * count >= totals[surface] or text in examples.made_up
            if is_likely and readings[surface] < MAX_READINGS * (1 + is_short):
                readings[surface] += 1
                chosen.append(text)
    return sorted(chosen, key=lambda text: text.partition(" ")[0])


class _Classes:
    """Numbers the connection classes. Those of marked stems and those of marked endings reuse the same numbers."""

    def __init__(self, segments: list[Segment], counts: list[float], adjectival: set[str]) -> None:
        plain: Counter[str] = Counter()
        marked: dict[str, Counter[str]] = {">": Counter(), "<": Counter()}
        for (_, parts, mark), count in zip(segments, counts, strict=True):
            for form, tag in zip(parts[::2], parts[1::2], strict=True):
                plain[f"{form} {tag}"] += count * (1 if tag.startswith("NN") else 4)
            if mark:
                marked[mark[0]][f"{mark} {parts[-2]} {parts[-1]}"] += count
        self._lexical = {name for name, _ in plain.most_common(LEXICAL_CLASSES)}
        self._lexical.update(name for own in marked.values() for name, _ in own.most_common(CONTRACTED_CLASSES))
        self._adjectival = adjectival

    def left(self, segment: Segment) -> str:
        return self._name(*segment.parts[:2], segment.mark * segment.mark.startswith("<"))

    def right(self, segment: Segment) -> str:
        form, tag = segment.parts[-2:]
        if (name := self._name(form, tag, segment.mark * segment.mark.startswith(">"))) != tag:
            return name
        # Which particle may follow depends on a final consonant.
        return tag + "+" * has_final_consonant(form) + "하" * (tag == "NNG" and form in self._adjectival)

    def _name(self, form: str, tag: str, mark: str) -> str:
        name = f"{mark} {form} {tag}".lstrip()
        return name if name in self._lexical else f"{mark} {base_tag(tag)}" if mark else tag


def _is_marked(name: str) -> bool:
    return name[0] in "<>" and name[1] != " "


def _number_classes(lefts: list[str], rights: list[str]) -> tuple[list[str], dict[str, int], Array]:
    """Returns the name of each left class, the number of each name, and which classes may be adjacent."""
    plain = list(dict.fromkeys(name for name in ["edge", *lefts, *rights] if not _is_marked(name)))
    sides = [sorted(set(filter(_is_marked, names))) for names in (lefts, rights)]
    numbers = {name: i for side in sides for i, name in enumerate(plain + side)}
    size = len(plain) + max(map(len, sides))
    left_marks, right_marks = (
        np.array([*[""] * len(plain), *(name[1] for name in side), *[""] * size][:size]) for side in sides
    )
    return (plain + sides[0] + [""] * size)[:size], numbers, left_marks[:, np.newaxis] == right_marks


def build_entries(examples: Examples, min_count: float, ranks: dict[tuple[str, str], int]) -> Entries:
    """Makes an entry for each made-up segment, and for each other with a weighted count of at least `min_count`."""
    chosen = _choose_segments(examples, min_count)
    segments, counts = list(map(Segment.parse, chosen)), [examples.weighted[text] for text in chosen]
    naming = _Classes(segments, counts, examples.adjectival)
    unknown = [f"unknown {max(i, 9)}" for i in range(len(UNKNOWN_TAGS))]
    lefts, rights = unknown + list(map(naming.left, segments)), unknown + list(map(naming.right, segments))
    classes, class_ids, is_allowed = _number_classes(lefts, rights)
    stem_counts: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for segment, count in zip(segments, counts, strict=True):
        stem_counts[" ".join(segment.parts[:2])] += count
        totals[segment.surface] += count

    patterns: list[Pattern] = [(0, (("", TAGS.index(tag)),)) for tag in UNKNOWN_TAGS]
    groups: list[object] = list(range(len(UNKNOWN_TAGS)))
    stems, unseen = groups.copy(), [0.0] * len(UNKNOWN_TAGS)
    for text, (surface, parts, _), count in zip(chosen, segments, counts, strict=True):
        forms, tags = parts[::2], [TAGS.index(base_tag(tag)) for tag in parts[1::2]]
        shared = sum(itertools.takewhile(bool, map(operator.eq, surface, forms[0])))
        patterns.append((len(surface) - shared, tuple(zip([forms[0][shared:], *forms[1:]], tags, strict=True))))
        stems.append(stem := " ".join(parts[:2]))
        frequency = int(math.log2(1 + stem_counts[stem]))
        if frequency < 4:  # too rare here to tell how frequent it is elsewhere
            frequency = -1 - 32 * (frequency // 2) - int(math.log2(ranks.get((parts[0], parts[1]), 1) / 1000 + 1) * 2)
        groups.append((tags[0], len(parts) > 2, min(len(surface), 5), frequency, 2 * count >= totals[surface]))
        is_unlisted_noun = len(parts) == 2 and parts[1] in ("NNG", "NNP") and text not in examples.made_up
        unseen.append(0.6 / examples.seen[text] ** 1.5 if is_unlisted_noun else 0.0)
    distinct_patterns, pattern_ids = _numbered(patterns)
    assert len(distinct_patterns) < 2**15
    surfaces = [""] * len(UNKNOWN_TAGS) + [segment.surface for segment in segments]
    columns = [
        np.zeros(len(surfaces)),
        *([class_ids[name] for name in names] for names in (lefts, rights)),
        pattern_ids,
    ]
    arrays = {
        "fields": np.column_stack(columns).astype(np.int16),
        "sizes": np.array(list(map(len, surfaces)), np.uint8),
        "letters": np.frombuffer("".join(surfaces).encode("utf-16-le"), np.uint16),
    }
    ids = {text: i for i, text in enumerate(chosen, len(UNKNOWN_TAGS))}
    shared_weights = _numbered(groups)[1], _numbered(stems)[1]
    return Entries(
        ids,
        arrays,
        distinct_patterns,
        classes,
        int(is_allowed[0].sum()),
        is_allowed,
        *shared_weights,
        np.array(unseen, np.float32),
    )


def _numbered(items: list) -> tuple[list, Array]:
    numbers: dict = {}
    ids = np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int32)
    return list(numbers), ids


def _is_open_ended(surface: str, parts: list[str]) -> bool:
    """Numbers, foreign words and addresses need no entries: unknown words cover them all."""
    return len(parts) == 2 and (parts[1] in ("SN", "SL", "SH") or (parts[1].startswith("W_") and len(surface) > 1))


@functools.cache
def script_ranges() -> dict[str, Array]:
    kinds = np.array([SCRIPTS.index(_script(chr(code_point))) for code_point in range(0x110000)], np.uint8)
    starts = np.flatnonzero(np.diff(kinds, prepend=255))
    return {"script_starts": starts.astype(np.uint32), "script_kinds": kinds[starts]}


def _script(char: str) -> str:
    category, name = unicodedata.category(char), unicodedata.name(char, "")
    if category[0] == "M" or char in "\u200c\u200d" or "\U0001f3fb" <= char <= "\U0001f3ff" or name.startswith("TAG "):
        return "attached"
    if category == "Nd":
        return "digit"
    if category[0] not in "LN":
        return "flag" if name.startswith("REGIONAL") else "symbol"
    starts = {"HANGUL SYLLABLE": "hangul", "HANGUL": "jamo", "LATIN": "latin", "CJK": "han"}
    return next((script for start, script in starts.items() if name.startswith(start)), "letter")
