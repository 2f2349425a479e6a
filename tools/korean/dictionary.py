"""Chooses the dictionary's entries, their classes and their patterns."""

import itertools
import math
import operator
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np

from lexarray.base.types import Array
from lexarray.korean.model import SCRIPTS, Pattern, has_final_consonant
from lexarray.korean.tags import TAGS
from tools.korean.examples import Examples

LEXICAL_CLASSES = 480  # the most frequent morphemes each get a class; the others share one for each tag
MAX_READINGS = 6  # analyses of one surface form
# The tags of unknown words, in the core's order: Hangul by length, and then each other script.
UNKNOWN_TAGS = ["NNG"] * 2 + ["NNP"] * 8 + ["SL", "SN", "SH", "SW", "SW", "SW", "W_EMOJI", "SW", "W_URL"]
_VALID_SURFACE = re.compile("[\x21-\ud7ff]{1,20}")


@dataclass
class Entries:
    ids: dict[str, int]  # by segment
    arrays: dict[str, Array]
    patterns: list[Pattern]
    classes: list[str]
    groups: Array  # entries with a similar tag, length and frequency share a weight
    unseen: Array  # the probability that training hides each entry, to simulate an unknown word


def build_entries(examples: Examples, min_count: int) -> Entries:
    """Makes an entry for each segment with a weighted count of at least `min_count`."""
    readings: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    morphemes: Counter[str] = Counter()
    chosen = []
    for segment, count in examples.weighted.most_common():
        surface, *parts = segment.split(" ")
        if count < min_count:
            break
        if _VALID_SURFACE.fullmatch(surface) and not _is_open_ended(surface, parts):
            totals[surface] += count
            if readings[surface] < MAX_READINGS and 500 * count >= totals[surface]:
                readings[surface] += 1
                chosen.append(segment)
                for i in range(0, len(parts), 2):
                    morphemes[" ".join(parts[i : i + 2])] += count * (1 if parts[i + 1].startswith("NN") else 4)
    chosen.sort(key=lambda segment: segment.partition(" ")[0])
    classes = {"edge": 0} | {name: i for i, (name, _) in enumerate(morphemes.most_common(LEXICAL_CLASSES), 1)}
    patterns: dict[Pattern, int] = {}
    group_ids: dict[object, int] = {}

    def class_of(form: str, tag: str, is_right: bool) -> int:
        name = f"{form} {tag}"
        if name not in classes:  # which particle may follow depends on a final consonant
            name = tag
            if is_right and has_final_consonant(form):
                name += "+"
            if is_right and tag == "NNG" and form in examples.adjectival:
                name += "하"
        return classes.setdefault(name, len(classes))

    fields, groups, unseen = [], [], []
    for i, tag in enumerate(UNKNOWN_TAGS):
        class_id = classes.setdefault(f"unknown {max(i, 9)}", len(classes))
        fields.append((0, class_id, class_id, patterns.setdefault((0, (("", TAGS.index(tag)),)), len(patterns))))
        groups.append(group_ids.setdefault(i, len(group_ids)))
        unseen.append(0.0)
    for segment in chosen:
        surface, *parts = segment.split(" ")
        forms, tags = parts[::2], [TAGS.index(tag.partition("-")[0]) for tag in parts[1::2]]
        prefix_length = sum(itertools.takewhile(bool, map(operator.eq, surface, forms[0])))
        pattern = len(surface) - prefix_length, tuple(zip([forms[0][prefix_length:], *forms[1:]], tags, strict=True))
        left, right = class_of(parts[0], parts[1], False), class_of(parts[-2], parts[-1], True)
        if parts[1::2] == ["XPN", "NNG"]:
            right = classes.setdefault("NNG+하" if has_final_consonant(surface) else "NNG하", len(classes))
        fields.append((0, left, right, patterns.setdefault(pattern, len(patterns))))
        count = examples.weighted[segment]
        is_noun = len(parts) == 2 and parts[1] in ("NNG", "NNP")
        is_main_reading = 2 * count > totals[surface]
        group = tags[0], len(parts) > 2, min(len(surface), 5), int(math.log2(count)), is_main_reading
        groups.append(group_ids.setdefault(group, len(group_ids)))
        unseen.append(0.6 / examples.seen[segment] ** 1.5 if is_noun else 0.0)
    surfaces = [""] * len(UNKNOWN_TAGS) + [segment.partition(" ")[0] for segment in chosen]
    assert len(patterns) < 2**15
    arrays = {
        "fields": np.array(fields, np.int16),
        "sizes": np.array(list(map(len, surfaces)), np.uint8),
        "letters": np.frombuffer("".join(surfaces).encode("utf-16-le"), np.uint16),
    }
    ids = {segment: i for i, segment in enumerate(chosen, len(UNKNOWN_TAGS))}
    return Entries(ids, arrays, list(patterns), list(classes), np.array(groups, np.int32), np.array(unseen, np.float32))


def _is_open_ended(surface: str, parts: list[str]) -> bool:
    """Numbers, foreign words and addresses need no entries: unknown words cover them all."""
    return len(parts) == 2 and (parts[1] in ("SN", "SL", "SH") or (parts[1].startswith("W_") and len(surface) > 1))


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
