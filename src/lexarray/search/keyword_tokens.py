"""Finds the words and phrases that `lx.keywords` chooses from."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.analysis.spans import locate
from lexarray.arrays.sequences import Sequences, unchecked_sequences
from lexarray.base.ragged import lengths_to_offsets, row_of_each
from lexarray.base.types import Array, Ids, Texts
from lexarray.search.function_words import ALSO_ENGLISH, FUNCTION_WORDS
from lexarray.search.keyword_text import Placeholders, phrase_remover
from lexarray.search.partial_scheme import has_words
from lexarray.words import cleaning, folding, passes
from lexarray.words.batching import Prepared
from lexarray.words.columns import iter_chunks
from lexarray.words.packing import utf8_of_each
from lexarray.words.scheme import Scheme
from lexarray.words.standard_scheme import StandardScheme
from lexarray.words.table_rows import reject_table_rows

_MIN_FUNCTION_FRACTION = 0.1  # a text is in a language if more of its tokens than this are function words of it
_CONTRACTION = re.compile(r"(.+?)(?:n't|'(?:ll|d|ve|re|s|m|all))+")
_ENGLISH = frozenset([*FUNCTION_WORDS["english"], *"ai ca need sha wo y".split()])  # and what is left of can't and such
_PHRASE_GAPS = list(map(ord, " \t\xa0-"))


class Candidates(NamedTuple):
    """`ids` may also have tokens that are no candidates."""

    words: list[str]  # most frequent first, so that ties do not depend on the threads
    word_ids: Ids
    text_counts: Array  # for each of `words`
    ids: Sequences


def find_candidates(texts: Texts, analyzer: Analyzer, is_default: bool, threads: int) -> Candidates:
    if not has_words(analyzer):
        return _count(texts, scheme_of(analyzer), threads)
    placeholders = Placeholders(scheme_of(analyzer).clean)
    rows: Any = texts
    if steps := _text_steps(analyzer, is_default, placeholders):
        rows = _prepared(texts if scheme_of(analyzer).allows_phrases else reject_table_rows(texts), steps)
        analyzer = analyzer.replace(remove=set(analyzer.remove) - {"html"})
    scheme, is_joined = scheme_of(analyzer.replace(ngrams=(1, 1))), None
    if analyzer.ngrams != (1, 1):
        rows = [row for _, chunk in iter_chunks(rows) for row in chunk]
        if all(isinstance(row, str) for row in rows):
            rows, is_joined = _locate_neighbors(rows, scheme, threads)
    found = _count(rows, scheme, threads)
    words, ids = list(map(placeholders.restore, found.words)), found.ids
    stop_words = set(scheme.clean_stop_words(list(analyzer.stop_words))) if analyzer.stop_words else set()
    kept = [
        bool(word) and (word == token or word not in stop_words) and (not is_default or _may_be_keyword(word))
        for word, token in zip(words, found.words, strict=True)
    ]
    is_dropped = _is_foreign_function_word(ids, found) if is_default else np.zeros(len(ids.values), bool)
    if analyzer.ngrams == (1, 1):
        mask = np.array(kept, bool)
        ids = ids.keep(~is_dropped) if is_default else ids
        return Candidates(list(itertools.compress(words, kept)), found.word_ids[mask], found.text_counts[mask], ids)
    places = _core.invert_ids(found.word_ids, len(words), threads)[ids.values]
    runs = _runs(words, places, ids.lengths, np.array(kept, bool)[places] & ~is_dropped, is_joined)
    return _count(runs, StandardScheme(ngrams=analyzer.ngrams), threads)


def _text_steps(analyzer: Analyzer, is_default: bool, placeholders: Placeholders) -> list[Callable[[str], str]]:
    steps: list[Callable[[str], str]] = []
    phrases = [word.strip() for word in analyzer.stop_words if len(word.split()) > 1]
    if is_default:  # so is a word that the analyzer splits, such as a Korean compound
        others = [word for word in analyzer.stop_words if word.isalpha() and not word.isascii()]
        pieces = analyzer.replace(stop_words=(), ngrams=(1, 1)).tokens(others)
        phrases += [word for word, own in zip(others, pieces, strict=True) if len(own) > 1]
    fold = folding.char_folder(analyzer.unify)
    if phrases:
        steps.append(phrase_remover([fold(cleaning.normalize(phrase)) for phrase in phrases], analyzer.lower))
    if is_default and not {"digits", "punctuation"} & set(analyzer.remove):
        steps.append(placeholders.replace_codes_and_links)
    first = [cleaning.strip_html] * ("html" in analyzer.remove)
    return [*first, lambda text: text if text.isascii() else fold(cleaning.normalize(text)), *steps] if steps else []


def _prepared(texts: Texts, steps: list[Callable[[str], str]]) -> Iterator[Any]:
    for _, chunk in iter_chunks(texts):
        for row in chunk:
            yield functools.reduce(lambda text, step: step(text), steps, row) if isinstance(row, str) else row


def _count(rows: Texts, scheme: Scheme, threads: int) -> Candidates:
    ((counts, encoded),) = passes.count(rows, [scheme], threads, keep=True)
    order = counts.most_frequent(counts.ids, None, threads)
    ids = unchecked_sequences(*encoded.take(), len(counts), None)
    return Candidates(counts.table.tokens(order), order, counts.text_counts[order], ids)


def _may_be_keyword(word: str) -> bool:
    if "'" in word and (contraction := _CONTRACTION.fullmatch(word.lower())) and contraction[1] in _ENGLISH:
        return False
    return any(map(str.isalpha, word)) and (len(word) > 1 or "가" <= word <= "힣")


def _is_foreign_function_word(ids: Sequences, found: Candidates) -> Array:
    """A mask of the ids. Each text is judged by itself: "die" is a function word only among other German ones."""
    mask, id_of = np.zeros(len(ids.values), bool), dict(zip(found.words, found.word_ids.tolist(), strict=True))
    by_language = [[id_of[word] for word in words if word in id_of] for words in FUNCTION_WORDS.values()]
    positions = np.flatnonzero(np.isin(ids.values, list(itertools.chain(*by_language))))
    values, rows = ids.values[positions], np.searchsorted(ids.offsets, positions, side="right") - 1
    is_evidence = ~np.isin(values, [id_of.get(word, -1) for word in ALSO_ENGLISH])
    for language_ids in by_language:
        in_language = np.isin(values, language_ids)
        hits = np.bincount(rows[in_language & is_evidence], minlength=len(ids))
        mask[positions[in_language & (hits > _MIN_FUNCTION_FRACTION * ids.lengths)[rows]]] = True
    return mask


def _locate_neighbors(texts: list[str], scheme: Scheme, threads: int) -> tuple[list[Any], Array]:
    """Returns rows with the texts' tokens, and whether only a space or a hyphen is between each token and the next."""
    rows, found = locate(texts, scheme, threads)
    chars = np.frombuffer("".join([*texts, "\n"]).encode("utf-32-le", "surrogatepass"), np.uint32)
    text_starts = np.repeat(lengths_to_offsets(list(map(len, texts)))[:-1], np.diff(found.offsets))
    starts, ends = found.spans[1:, 0] + text_starts[1:], found.spans[:-1, 1] + text_starts[:-1]
    is_gap = np.isin(chars[ends], _PHRASE_GAPS) & (
        (starts - ends == 1) | (chars[ends] == 32) & (chars[starts - 1] == 32)
    )
    return rows, (starts <= ends) | (is_gap & (starts - ends <= 2))


def _runs(words: list[str], places: Ids, lengths: Array, is_kept: Array, is_joined: Array | None) -> Prepared:
    """Each row as a tuple of packed runs of adjacent words. The core forms no n-gram across two of them."""
    ends_run = np.ones(len(places), bool)
    ends_run[:-1] = ~is_kept[1:] if is_joined is None else ~(is_kept[1:] & is_joined)
    plain = [word + b"\xff" for word in utf8_of_each(words)]
    pieces = np.array([*plain, *(word + b"\xfe" for word in plain)], object)[(places + len(words) * ends_run)[is_kept]]
    offsets = lengths_to_offsets(np.bincount(row_of_each(lengths)[is_kept], minlength=len(lengths))).tolist()
    return Prepared(tuple(b"".join(pieces[start:end]).split(b"\xfe")) for start, end in itertools.pairwise(offsets))
