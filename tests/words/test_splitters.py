"""Splitters, which turn a word into pieces: Snowball stemming, and a test rule that gives no piece or several."""

import dataclasses
import sys
from collections import Counter

import numpy as np
import pytest
import Stemmer
import twin
from hypothesis import given
from support import any_texts, assert_same_matrix, ngram_ranges, zipf_texts

import lexarray as lx
from lexarray import _core
from lexarray.words import passes, stemming
from lexarray.words.standard_scheme import StandardScheme

WORDS = (
    "running cats generously häuser continuation niños книгами kitaplarımızdan taloissa κεφαλαίων والكتاب लड़कियों "
    "புத்தகங்கள் cărților házakban ing s 한글 \U00010400 " + "nationalizations" * 40
)


def stemmed(texts, language, **options):
    stem = Stemmer.Stemmer(language).stemWord
    return [[stem(word) or word for word in twin.tokens(text, **options)] for text in texts]


def with_ngrams(row, ngrams):
    return [" ".join(row[i : i + n]) for n in range(ngrams[0], ngrams[1] + 1) for i in range(len(row) - n + 1)]


@pytest.mark.parametrize("language", Stemmer.algorithms())
def test_each_language_gives_snowballs_stems(language):
    assert lx.Analyzer(stem=language).tokens([WORDS, ""]) == stemmed([WORDS, ""], language)


@pytest.mark.skipif(sys.platform != "linux", reason="PyStemmer may not export libstemmer's functions")
def test_threads_in_the_core_stem_like_pystemmers_methods(monkeypatch):
    words = _core.pack([*" ".join(zipf_texts(500)).split(), *WORDS.split(), "", "\ud800s", "a\0bats"])
    assert stemming._c_functions(Stemmer.Stemmer) is not None
    in_core = stemming.stem_packed("porter", words, 3)
    monkeypatch.setattr(stemming, "_c_functions", lambda stemmer_type: None)
    assert in_core == stemming.stem_packed("porter", words, 3) != words


@given(any_texts, ngram_ranges)
def test_any_text_is_stemmed_before_ngrams_are_formed(texts, ngrams):
    texts = [f"{text} ponies" for text in texts]
    expected = [with_ngrams(row, ngrams) for row in stemmed(texts, "english")]
    assert lx.Analyzer(stem="english", ngrams=ngrams).tokens(texts) == expected


def test_stop_words_and_min_length_apply_before_stemming():
    analyzer = lx.Analyzer(stem="english", stop_words=["was", "run"], min_length=4, ngrams=(1, 2))
    assert analyzer.tokens(["Run was running the Dogs", ["running", "Dogs"]]) == [["run", "dog", "run dog"]] * 2
    assert lx.Analyzer("space", stem="english").tokens([["", "\ud800s", "a\0bats"]]) == [["", "\ud800s", "a\0bat"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"stem": "English"}, "Did you mean 'english'"), ({"stem": "english", "unit": "char"}, "words")],
)
def test_an_invalid_language_or_unit_is_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        lx.Analyzer(**options)


def pairs_of(word):
    return [word[i : i + 2] for i in range(0, len(word) - 1, 2)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Pairs(StandardScheme):
    """A word's pieces are its pairs of letters. A word of one letter has none."""

    seen: Counter = dataclasses.field(default_factory=Counter, compare=False)

    def splitter(self, stemmer):
        def split(packed, threads):
            words = [word.decode() for word in packed.split(b"\xff")[:-1]]
            self.seen.update(words)
            pieces = list(map(pairs_of, words))
            return _core.pack([piece for word_pieces in pieces for piece in word_pieces]), np.array(
                list(map(len, pieces)), np.int32
            )

        return _core.PythonSplitter(split)


@pytest.mark.slow
@pytest.mark.parametrize("ngrams", [(1, 1), (1, 3)])
@pytest.mark.parametrize(
    ("threads", "size", "cache_size"), [(1, 1 << 21, 1 << 20), (4, 1 << 14, 1 << 20), (3, 1 << 14, 900)]
)
def test_pieces_match_the_reference_for_any_thread_count(batch_size, monkeypatch, ngrams, threads, size, cache_size):
    batch_size(size)
    monkeypatch.setattr(passes, "MAX_CACHED_WORDS", cache_size)
    texts, scheme = zipf_texts(4000, words=9000), Pairs()
    rows = [with_ngrams([piece for word in text.split() for piece in pairs_of(word)], ngrams) for text in texts]
    analyzer = lx.Analyzer(scheme, ngrams=ngrams)
    assert analyzer.tokens(texts, threads=threads) == rows
    assert (max(scheme.seen.values()) == 1) == (cache_size > 9000)
    counts, (occurrences, text_counts) = lx.Counts.of(texts, analyzer, threads=threads), twin.counts(rows)
    assert list(zip(counts.tokens, counts.occurrences, strict=True)) == list(occurrences.items())
    assert dict(zip(counts.tokens, counts.text_counts, strict=True)) == text_counts
    for options in {"max_tokens": 150}, {"buckets": 99}:
        expected = lx.Encoder(**options).fit_transform(rows)
        encoder = lx.Encoder(analyzer, threads=threads, **options)
        assert encoder.fit_transform(texts) == encoder.transform(iter(texts)) == expected


def test_several_analyzers_stem_a_stream_in_one_pass(monkeypatch):
    texts, analyzers = zipf_texts(2000), [lx.Analyzer(stem="english"), lx.Analyzer(stem="french", ngrams=(2, 2))]
    expected = lx.Vectorizer(analyzers).fit_transform(texts)
    monkeypatch.setattr("lexarray.words.columns.iter_chunks.__defaults__", (20_000,))
    assert_same_matrix(lx.Vectorizer(analyzers).fit_transform(iter(texts)), expected)
