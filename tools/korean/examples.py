"""Picks each word's most frequent analysis, and splits it into segments that can be dictionary entries."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from lexarray.korean.tags import TAGS, base_tag

_SYMBOLS = re.compile(r"[\W_]+")
_BEFORE_HADA = re.compile(r"(\S+) NNG\t\S+ 하 (XS[AV])")
_PREFIXED = re.compile(r"(?<![^\t])(\S+) \1 XPN\t(\S+) \2 NNG(?=\t\S+ 하 XSA)")
_KNOWN_TAGS = frozenset(TAGS)
_MAX_WORD_LENGTH = 40  # characters of a word


class Examples(NamedTuple):
    """A segment is "surface form tag form tag ...", and tabs separate the segments of a word."""

    words: Counter[str]  # weighted
    seen: Counter[str]  # how often each segment occurs, without the weights
    weighted: Counter[str]
    adjectival: set[str]  # the nouns that mostly form an adjective with 하다, not a verb


def build_examples(corpora: Iterable[tuple[Counter[str], int]]) -> Examples:
    analyses: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    weighted: Counter[str] = Counter()
    best: dict[str, str] = {}
    for counts, weight in corpora:
        for line, count in counts.items():
            word, *morphemes = line.encode(errors="replace").lower().decode().split("\t")  # ASCII only, like the core
            if len(word) > _MAX_WORD_LENGTH or (segments := _segments(word, morphemes)) is None:
                continue
            for segment in segments:
                seen[segment] += count
                weighted[segment] += count * weight
            key = "\t".join(segments)
            analyses[key] += count * weight
            if analyses[key] > analyses[best.setdefault(word, key)]:
                best[word] = key
    adjective_votes: Counter[str] = Counter()
    for key, count in analyses.items():
        if " 하 XS" in key:  # much faster than the regular expression
            for noun, tag in _BEFORE_HADA.findall(key):
                adjective_votes[noun] += count if tag == "XSA" else -count
    examples = Examples(Counter(), seen, weighted, set(+adjective_votes))
    for key in best.values():
        analysis = _with_prefixed_adjectives(key, analyses[key], examples) if " XPN" in key else key
        examples.words[analysis] = analyses[key]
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
    """Morphemes that share a syllable make one segment. A morpheme with no characters joins the next one."""
    groups: list[list[str]] = []
    ends = [0]
    is_empty = False
    for morpheme in morphemes:
        fields = morpheme.split(" ")
        if len(fields) != 4 or base_tag(fields[1].upper()) not in _KNOWN_TAGS:
            return None
        tag = fields[1].upper()
        start, end = int(fields[2]), int(fields[3])
        if groups and (start < ends[-1] or is_empty or start == len(word)):
            groups[-1] += fields[0], tag
            ends[-1] = max(end, ends[-1])
        elif start == ends[-1]:
            groups.append([fields[0], tag])
            ends.append(end)
        else:
            return None
        is_empty = ends[-1] == ends[-2]
    if is_empty:
        return None
    segments = []
    for group, start, end in zip(groups, ends, ends[1:], strict=False):
        surface = word[start:end]
        if len(surface) > 1 and _SYMBOLS.fullmatch(surface):  # each symbol is a token
            segments += [f"{char} {char} {group[1]}" for char in surface]
        else:
            segments.append(" ".join([surface, *group]))
    return segments
