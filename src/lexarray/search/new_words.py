"""lx.new_words: the nouns of a corpus that the native Korean engine splits or does not know."""

import heapq
import re
from dataclasses import dataclass

import numpy as np

from lexarray.analysis.analyzer import DEFAULT_KOREAN, Analyzer
from lexarray.base.machine import thread_count
from lexarray.base.options import check_int
from lexarray.base.state import State, from_state, to_state
from lexarray.base.types import Array, Texts
from lexarray.korean import model
from lexarray.korean.noun_candidates import Candidates, Strings, find, find_candidates, spaced_counts
from lexarray.korean.options import saved_rules
from lexarray.korean.tagger import Korean
from lexarray.words import folding, passes
from lexarray.words.packing import all_tokens
from lexarray.words.scheme import CharClass
from lexarray.words.standard_scheme import StandardScheme

_SHAPE = re.compile("(?=.*[가-힣])[가-힣a-z][가-힣a-z0-9]+")
_NOUN_TAGS = frozenset(["NNG", "NNP", "SL", "SN", "XPN", "XSN", "XR", "UN"])
_GRAMMATICAL_SUFFIXES = frozenset("들 님 씨 적 끼리 째 쯤 따위 짜리 네 중 등 뿐 때문".split())
_NOMINAL_ENDINGS = frozenset("ㅁ 음 기 ㄴ지 는지 은지 ㄹ지 을지 ㄴ가 는가 은가 ㄹ까 을까 느냐 냐".split())
_LIGHT_NOUNS = frozenset("것 거 게 건 걸 수 때 말 후 전 뒤 분 날 점 적 듯 줄 데 곳 편 번 개 년 명 놈 식".split())


@dataclass(frozen=True, kw_only=True)
class _WordScheme(StandardScheme):
    """Also splits at keyboard jamo, since ㅋㅋ and ㅠㅠ are written without a space."""

    def char_class(self, char: str) -> CharClass:
        return CharClass.GAP if "ㄱ" <= char <= "ㆎ" or char in "'’" else super().char_class(char)


_WORDS = _WordScheme(lower=True, unify=folding.RULES)


def new_words(
    texts: Texts, k: int = 100, *, korean: Korean | None = None, min_count: int = 3, threads: int | None = None
) -> list[tuple[str, float]]:
    """Proposes the brands, compounds and slang of a corpus that the native Korean engine splits or does not know.

    A string scores high if many different particles follow it, if it is seldom written with a space inside, and if the
    engine cannot explain it as a compound of known nouns. Words in the engine's dictionary are never proposed.

    Args:
        texts: An iterable or a column of strings or of token lists. It is read once.
        k: The maximum number of words to return.
        korean: A `Korean` with the native engine. Its user words count as known.
        min_count: How often a word must occur, alone or with particles.
        threads: How many threads to use. By default, one for each available core.

    Returns:
        (word, score) pairs, highest first, which can be passed as `Korean(user_words=...)`. A word has 2 to 16
        characters, contains Hangul, and is lowercased. Scores are comparable only within one result.

    Raises:
        InputTypeError: If `korean` is not a `Korean` with the native engine.

    >>> [word for word, _ in new_words(["뽀송뷔를 샀어요", "뽀송뷔가 좋아요", "향은 뽀송뷔의 장점"])]
    ['뽀송뷔']
    """
    k, min_count, threads = check_int("k", k), check_int("min_count", min_count), thread_count(threads)
    korean = Analyzer("auto", korean=korean).korean or DEFAULT_KOREAN  # which checks it
    table, rows, _ = passes.intern_to_table(texts, _WORDS, threads)
    tokens, (ids, offsets) = all_tokens(table), rows.take()
    words = Strings.of(tokens)
    found = find_candidates(words, np.bincount(ids, minlength=len(tokens)))
    chosen = np.flatnonzero((found.counts >= min_count) & (found.lengths > 1))
    chosen = np.delete(chosen, find(found.hashes[chosen], _known_hashes(korean))[1])
    counts = found.counts[chosen]
    joined = counts / (counts + spaced_counts(found.hashes[chosen], words, found, ids, offsets))
    bounds = found.evidence[chosen] * joined**3
    tagger = from_state(Korean, State(to_state(korean).settings | {"tags": None, "split_affixes": True}))
    scored: list[tuple[str, float]] = []
    best_scores: list[float] = []  # a heap of the k highest
    for at in np.argsort(-bounds, kind="stable"):
        if len(best_scores) == k and bounds[at] < best_scores[0]:  # no weight exceeds 1, so the rest need no tagging
            break
        word = _confirmed_word(found, chosen[at], tokens, tagger)
        if word and (weight := _weight(tagger.pos(word), found, chosen[at], joined[at])):
            scored.append((word, score := float(bounds[at] * weight)))
            (heapq.heappush if len(best_scores) < k else heapq.heappushpop)(best_scores, score)
    return sorted(scored, key=lambda pair: (-pair[1], pair[0]))[:k]


def _known_hashes(korean: Korean) -> Array:
    """The hashes of the dictionary's single morphemes, and of the user words."""
    arrays, patterns, *_ = model.read_model(saved_rules(korean).native_model)
    is_single = np.array([len(morphemes) == 1 for _, morphemes in patterns])
    built_in = Strings(arrays["letters"], arrays["sizes"]).hashes[is_single[arrays["fields"][:, 3]]]
    own = [part for word, _ in korean.user_words for part in _WORDS.clean(word).split()]
    return np.concatenate([built_in, Strings.of(own).hashes])


def _confirmed_word(found: Candidates, at: int, tokens: list[str], tagger: Korean) -> str | None:
    """The candidate's text, unless it has the wrong characters or may be only the start of a word."""
    example = tokens[found.rows[at]]
    word = example[: found.lengths[at]]
    if not _SHAPE.fullmatch(word):
        return None
    return word if found.is_bare[at] or found.n_cases[at] > 1 or tagger.morphs(example)[0] == word else None


def _weight(morphemes: list[tuple[str, str]], found: Candidates, at: int, joined: float) -> float:
    """Judges the engine's analysis of a candidate: from 0 if it is ordinary grammar, to 1 if it explains nothing.

    `joined` is the fraction of the candidate's occurrences that have no space inside.
    """
    forms, tags = zip(*morphemes, strict=True)
    if len(tags) == 1:
        return float(tags[0] in _NOUN_TAGS)
    if _is_grammatical(forms, tags):
        return 0
    if _NOUN_TAGS.issuperset(tags):
        # A name falls apart into single syllables, and a compound into longer nouns.
        is_long = [len(form) > 1 for form in forms]
        return 0.35 if all(is_long) or (any(is_long) and tags[-1] == "XSN") else 0.55 if any(is_long) else 1
    # The rest look like phrases or inflected words, as names often do. Only the corpus can say otherwise.
    if joined < 0.9:
        return 0
    # In a large corpus, even a verb is sometimes quoted with a particle.
    n_cases = found.n_cases[at] if found.case_counts[at] >= 0.05 * found.counts[at] else 0
    if tags[-1].startswith(("E", "J")):
        return float(n_cases >= 3)
    is_broken = all(len(form.removesuffix("다")) <= 1 for form in forms)
    return 1 if n_cases >= 2 else 0 if not is_broken else 0.5 if n_cases else 0.25 * tags[-1].startswith("NN")


def _is_grammatical(forms: tuple[str, ...], tags: tuple[str, ...]) -> bool:
    """Whether this is a construction that takes particles as a noun does, but is not a word."""
    if tags[-1].startswith("E"):  # 답답함, 있는지
        return tags[-1] == "ETN" or forms[-1] in _NOMINAL_ENDINGS or "EP" in tags
    if tags[-1] in ("XSN", "NNB") and forms[-1] in _GRAMMATICAL_SUFFIXES:  # 배우들, 감독님
        return True
    if forms[-1] in ("때", "속") or forms[0] == "몇":  # 중학교때, 몇년전
        return True
    if tags[-2] in ("ETM", "ETN", "MM", "JKG", "NP", "NR", "MAG"):  # 보는것, 이영화, 완전감동
        return forms[-1] in _LIGHT_NOUNS or len(forms[-1]) > 1 or len(forms[-2]) > 1
    return tags[0] == "XPN" and len(tags) == 2 and (len(forms[1]) > 1 or tags[1] == "SN")  # 불만족, 제2
