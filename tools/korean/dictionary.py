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

OWN_CLASSES = 480  # the commonest morphemes are each a class; the others share one by their tag
MOST_READINGS = 6  # of one spelling
# As Dictionary::unknown numbers them: Hangul by length, and then each other script.
UNKNOWN_TAGS = ["NNG"] * 2 + ["NNP"] * 8 + ["SL", "SN", "SH", "SW", "SW", "SW", "W_EMOJI", "SW", "W_URL"]
_SPELLABLE = re.compile("[\x21-\ud7ff]{1,20}")


@dataclass
class Entries:
    ids: dict[str, int]  # by segment
    arrays: dict[str, Array]
    patterns: list[Pattern]
    classes: list[str]
    groups: Array  # entries alike in tag, length and frequency share a weight
    unseen: Array  # the chance that each would be missing, had its word not been met


def entries_of(examples: Examples, least: int) -> Entries:
    """A segment needs a weighted count of `least`."""
    readings: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    chosen, morphemes = [], Counter[str]()
    for segment, count in examples.weighted.most_common():
        spelling, *parts = segment.split(" ")
        if count < least:
            break
        if _SPELLABLE.fullmatch(spelling) and not _is_open_ended(spelling, parts):
            totals[spelling] += count
            if readings[spelling] < MOST_READINGS and 500 * count >= totals[spelling]:
                readings[spelling] += 1
                chosen.append(segment)
                for at in range(0, len(parts), 2):
                    morphemes[" ".join(parts[at : at + 2])] += count * (1 if parts[at + 1].startswith("NN") else 4)
    chosen.sort(key=lambda segment: segment.partition(" ")[0])
    classes = {"edge": 0} | {name: at for at, (name, _) in enumerate(morphemes.most_common(OWN_CLASSES), 1)}
    patterns: dict[Pattern, int] = {}
    shared: dict[object, int] = {}

    def class_of(form: str, tag: str, is_right: bool) -> int:
        name = f"{form} {tag}"
        if name not in classes:  # which particle may follow depends on a last consonant
            name = (
                tag
                + "+" * (is_right and has_final_consonant(form))
                + "하" * (is_right and tag == "NNG" and form in examples.adjectival)
            )
        return classes.setdefault(name, len(classes))

    fields, groups, unseen = [], [], []
    for at, tag in enumerate(UNKNOWN_TAGS):
        own = classes.setdefault(f"unknown {max(at, 9)}", len(classes))
        fields.append((0, own, own, patterns.setdefault((0, (("", TAGS.index(tag)),)), len(patterns))))
        groups.append(shared.setdefault(at, len(shared)))
        unseen.append(0.0)
    for segment in chosen:
        spelling, *parts = segment.split(" ")
        forms, tags = parts[::2], [TAGS.index(tag.partition("-")[0]) for tag in parts[1::2]]
        kept = sum(itertools.takewhile(bool, map(operator.eq, spelling, forms[0])))
        pattern = len(spelling) - kept, tuple(zip([forms[0][kept:], *forms[1:]], tags, strict=True))
        left, right = class_of(parts[0], parts[1], False), class_of(parts[-2], parts[-1], True)
        if parts[1::2] == ["XPN", "NNG"]:
            right = classes.setdefault("NNG" + "+" * has_final_consonant(spelling) + "하", len(classes))
        fields.append((0, left, right, patterns.setdefault(pattern, len(patterns))))
        count, is_noun = examples.weighted[segment], len(parts) == 2 and parts[1] in ("NNG", "NNP")
        is_usual = 2 * count > totals[spelling]
        kind = tags[0], len(parts) > 2, min(len(spelling), 5), int(math.log2(count)), is_usual
        groups.append(shared.setdefault(kind, len(shared)))
        unseen.append(is_noun * 0.6 / examples.seen[segment] ** 1.5)
    spellings = [""] * len(UNKNOWN_TAGS) + [segment.partition(" ")[0] for segment in chosen]
    assert len(patterns) < 2**15
    arrays = {
        "fields": np.array(fields, np.int16),
        "sizes": np.array(list(map(len, spellings)), np.uint8),
        "letters": np.frombuffer("".join(spellings).encode("utf-16-le"), np.uint16),
    }
    ids = {segment: at for at, segment in enumerate(chosen, len(UNKNOWN_TAGS))}
    return Entries(ids, arrays, list(patterns), list(classes), np.array(groups, np.int32), np.array(unseen, np.float32))


def _is_open_ended(spelling: str, parts: list[str]) -> bool:
    """Numbers, foreign words and addresses need no entries: unknown words cover them all."""
    return len(parts) == 2 and (parts[1] in ("SN", "SL", "SH") or (parts[1].startswith("W_") and len(spelling) > 1))


def script_ranges() -> dict[str, Array]:
    kinds = np.array([SCRIPTS.index(_script(chr(point))) for point in range(0x110000)], np.uint8)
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
