"""From counted analyses to each word's likeliest one, cut into segments that can be dictionary entries."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from lexarray.korean.tags import TAGS

_SYMBOLS = re.compile(r"[\W_]+")
_BEFORE_HADA = re.compile(r"(\S+) NNG\t\S+ 하 (XS[AV])")
_PREFIXED = re.compile(r"(?<![^\t])(\S+) \1 XPN\t(\S+) \2 NNG(?=\t\S+ 하 XSA)")
_KNOWN_TAGS = frozenset(TAGS)
_LONGEST = 40  # characters of a word


class Examples(NamedTuple):
    """A segment is "spelling form tag form tag ...", and a word's have tabs between."""

    words: Counter[str]  # weighted
    seen: Counter[str]  # how often each segment was met
    weighted: Counter[str]
    adjectival: set[str]  # the nouns whose 하다 is mostly an adjective's, not a verb's


def examples_of(corpora: Iterable[tuple[Counter[str], int]]) -> Examples:
    analyses: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    weighted: Counter[str] = Counter()
    best: dict[str, str] = {}
    for counts, weight in corpora:
        for line, count in counts.items():
            word, *morphemes = line.encode(errors="replace").lower().decode().split("\t")  # only ASCII, as the core
            if len(word) > _LONGEST or (segments := _segments(word, morphemes)) is None:
                continue
            for segment in segments:
                seen[segment] += count
                weighted[segment] += count * weight
            analyses[key := "\t".join(segments)] += count * weight
            if analyses[key] > analyses[best.setdefault(word, key)]:
                best[word] = key
    leanings: Counter[str] = Counter()
    for key, count in analyses.items():
        for noun, tag in _BEFORE_HADA.findall(key) if " 하 XS" in key else ():
            leanings[noun] += count if tag == "XSA" else -count
    examples = Examples(Counter(), seen, weighted, set(+leanings))
    for key in best.values():
        examples.words[_with_prefixed_adjectives(key, analyses[key], examples) if " XPN" in key else key] = analyses[
            key
        ]
    return examples


def _with_prefixed_adjectives(key: str, count: int, examples: Examples) -> str:
    """의미하다 is a verb and 무의미하다 an adjective, so 무의미 needs an entry of its own."""

    def merged(found: re.Match[str]) -> str:
        if found[2] in examples.adjectival:
            return found[0]
        segment = f"{found[1]}{found[2]} {found[1]} XPN {found[2]} NNG"
        examples.seen[segment] += count
        examples.weighted[segment] += count
        return segment

    return _PREFIXED.sub(merged, key)


def _segments(word: str, morphemes: list[str]) -> list[str] | None:
    """Morphemes that share a syllable make one segment. One that has no letters of its own goes with the next."""
    groups: list[list[str]] = []
    ends = [0]
    is_open = False
    for morpheme in morphemes:
        if len(fields := morpheme.split(" ")) != 4 or (tag := fields[1].upper()).partition("-")[0] not in _KNOWN_TAGS:
            return None
        start, end = int(fields[2]), int(fields[3])
        if groups and (start < ends[-1] or is_open or start == len(word)):
            groups[-1] += fields[0], tag
            ends[-1] = max(end, ends[-1])
        elif start == ends[-1]:
            groups.append([fields[0], tag])
            ends.append(end)
        else:
            return None
        is_open = ends[-1] == ends[-2]
    if is_open:
        return None
    segments = []
    for group, start, end in zip(groups, ends, ends[1:], strict=False):
        spelling = word[start:end]
        if len(spelling) > 1 and _SYMBOLS.fullmatch(spelling):  # each symbol is a token
            segments += [f"{char} {char} {group[1]}" for char in spelling]
        else:
            segments.append(" ".join([spelling, *group]))
    return segments
