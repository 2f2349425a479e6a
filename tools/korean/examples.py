"""Splits Kiwi's analyses into segments for the dictionary, and decides how often training sees each word."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from lexarray.base.types import Array, Floats, Ids
from lexarray.korean.tags import TAGS, base_tag
from tools.korean.label import Labelled

_SYMBOLS = re.compile(r"[\W_]+")
_HANGUL = re.compile("[가-힣]")
_BEFORE_HADA = re.compile(r"(\S+) NNG\t\S+ 하 (XS[AV])")
_ENDS_PHRASE = re.compile(r" (J[A-Z]+|E[FC]|ETM|MA[GJ])(?: <\S)?$")
_KNOWN_TAGS = frozenset(TAGS)
_MAX_WORD_LENGTH = 40  # characters of a word
_DOUBLED = frozenset("라러랐렀")
_CONTRACTED = frozenset("어으은을음ㄴㄹㅁㅂ")  # the starts of endings that can merge into a stem's last syllable


class Source(NamedTuple):
    """How a corpus is used."""

    weight: float  # of its words in choosing entries. It is 0 for made-up texts.
    rate: float  # how often an epoch uses a rare word of it
    joins: float = 0  # how often a space after a phrase is left out, as people do when they type
    is_lexicon: bool = False  # its words have no context, and all their segments become entries
    only_second: bool = False  # only each text's second word is an example, and counts in choosing entries


class Examples(NamedTuple):
    """A segment is "surface form tag form tag ...", and tabs separate the segments of an analysis.

    A stem whose ending goes on in the next segment ends in ">" and that ending's start, and the rest in "<" and the
    same. So 빨라요 is "빨라 빠르 VA >어" and "요 어요 EF <어", and a stem needs no entry for each ending.
    """

    words: list[str]
    analyses: list[str]  # one for each of `words`, or empty if it cannot be used
    usual: Ids  # for each analysis, the most frequent one of its word
    tokens: Ids  # the analysis of each word in turn, and 0 after each text
    rates: Floats
    joins: Floats
    has_context: Array
    seen: Counter[str]  # how often each segment occurs in real texts
    weighted: Counter[str]
    made_up: set[str]
    adjectival: set[str]  # the nouns that mostly form an adjective with 하다, not a verb


def segmented(corpus: Labelled) -> Labelled:
    """Turns each line into the word and its segments. ASCII is lowercased, as in the core."""
    lines = []
    for line in corpus.lines:
        word, *morphemes = line.encode(errors="replace").lower().decode().split("\t")
        lines.append("\t".join([word, *(_segments(word, morphemes) if len(word) <= _MAX_WORD_LENGTH else ())]))
    return Labelled(lines, corpus.tokens)


def build_examples(corpora: list[tuple[Labelled, Source]], frequent: float) -> Examples:
    """A word that occurs more than `frequent` times in a corpus is sampled less, by the square root of the excess."""
    ids = {"": 0}
    by_corpus = [
        np.array([ids.setdefault(line, len(ids)) for line in lines], np.int32)[tokens] for (lines, tokens), _ in corpora
    ]
    words, _, analyses = zip(*(line.partition("\t") for line in ids), strict=True)
    word_ids: dict[str, int] = {}
    word_of = np.array([word_ids.setdefault(word, len(word_ids)) for word in words])
    is_korean = np.array([not word or _HANGUL.search(word) is not None for word in words])
    ends_phrase = np.array([_ENDS_PHRASE.search(analysis) is not None for analysis in analyses])
    counts, weighted_counts, made_up_counts = np.zeros((3, len(ids)))
    parts = []
    for tokens, (_, source) in zip(by_corpus, corpora, strict=True):
        own = np.bincount(tokens, minlength=len(ids))
        counts += own * (source.weight > 0)
        made_up_counts += own * source.is_lexicon
        weighted_counts += own * source.weight
        # Only words with Hangul are each other's context, so the others go after the texts.
        tokens = np.concatenate([tokens[is_korean[tokens]], tokens[~is_korean[tokens]], [0, 0]])
        rates = source.rate * np.minimum(frequent / np.bincount(word_of, own)[word_of[tokens]], 1) ** 0.5 * (tokens > 0)
        if source.only_second:
            rates = source.rate * ((np.roll(tokens, 2) == 0) & (np.roll(tokens, 1) > 0) & (tokens > 0))
            weighted_counts += np.bincount(tokens, rates, len(ids))
        joins = source.joins * ends_phrase[tokens] * is_korean[tokens] * (np.roll(tokens, -1) > 0)
        parts.append((tokens, rates, joins, is_korean[tokens] & (not source.is_lexicon)))
    by_count = np.argsort(weighted_counts, kind="stable")
    usual = np.zeros(len(word_ids), np.int32)
    usual[word_of[by_count]] = by_count
    columns = (
        np.concatenate(column).astype(dtype) for column, dtype in zip(zip(*parts, strict=True), "iffB", strict=True)
    )
    examples = Examples(list(words), list(analyses), usual[word_of], *columns, Counter(), Counter(), set(), set())
    _count_segments(examples, counts.tolist(), weighted_counts.tolist(), made_up_counts.tolist())
    return examples


def _count_segments(examples: Examples, counts: list[float], weights: list[float], made_up: list[float]) -> None:
    adjective_votes: Counter[str] = Counter()
    for analysis, count, weight, is_made_up in zip(examples.analyses, counts, weights, made_up, strict=True):
        segments = analysis.split("\t") if analysis else []
        for segment in segments:
            examples.seen[segment] += count
            examples.weighted[segment] += weight
        if is_made_up:
            examples.made_up.update(segments)
        if " 하 XS" in analysis:  # much faster than the regular expression
            for noun, tag in _BEFORE_HADA.findall(analysis):
                adjective_votes[noun] += weight if tag == "XSA" else -weight
    examples.adjectival.update(+adjective_votes)


def _segments(word: str, morphemes: list[str]) -> list[str]:
    """Morphemes that share a syllable make one segment. A morpheme with no characters joins the next one."""
    groups: list[list[str]] = []
    ends, stem_ends = [0], []  # the latter are where each group would end without its last morpheme
    is_empty = False
    for morpheme in morphemes:
        fields = morpheme.split(" ")
        if len(fields) != 4 or base_tag(fields[1].upper()) not in _KNOWN_TAGS:
            return []
        tag = fields[1].upper()
        start, end = int(fields[2]), int(fields[3])
        # 달라 is 다르 and 어, but 달아 is not, so the ㄹ that such a stem adds belongs to the stem's entry.
        if (
            groups
            and groups[-1][-2].endswith("르")
            and fields[0][:1] in ("어", "었")
            and word[start : start + 1] in _DOUBLED
        ):
            ends[-1] = max(ends[-1], start + 1)
        if groups and (start < ends[-1] or is_empty or start == len(word)):
            groups[-1] += fields[0], tag
            stem_ends[-1], ends[-1] = ends[-1], max(end, ends[-1])
        elif start == ends[-1]:
            groups.append([fields[0], tag])
            stem_ends.append(start)
            ends.append(end)
        else:
            return []
        is_empty = ends[-1] == ends[-2]
    if is_empty:
        return []
    segments = []
    for group, start, middle, end in zip(groups, ends, stem_ends, ends[1:], strict=False):
        surface, ending = word[start:end], group[-2]
        if len(surface) > 1 and _SYMBOLS.fullmatch(surface):  # each symbol is a token
            segments += [f"{char} {char} {group[1]}" for char in surface]
        elif start < middle < end and ending[0] in _CONTRACTED and ending[1:] == word[middle:end]:
            segments.append(" ".join([word[start:middle], *group[:-2], f">{ending[0]}"]))
            segments.append(" ".join([word[middle:end], *group[-2:], f"<{ending[0]}"]))
        else:
            segments.append(" ".join([surface, *group]))
    return segments
