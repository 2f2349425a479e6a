"""Compares the core's scanner and counters with the plain Python reference in twin.py."""

import pickle
import sys

import numpy as np
import pyarrow as pa
import pytest
import twin
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import murmurhash3_32
from support import SAMPLING, TRICKY, any_texts, assert_same_matrix, ngram_ranges, zipf_texts

import lexarray as lx
from lexarray import _core

analyzer_options = st.fixed_dictionaries(
    {
        "unit": st.sampled_from(["word", "word", "space", "char"]),
        "lower": st.booleans(),
        "symbols": st.booleans(),
        "remove": st.sets(st.sampled_from(["punctuation", "digits", "accents"])),
        "unify": st.just(twin.RULES) | st.sets(st.sampled_from(twin.RULES)),
        "stop_words": st.sets(st.sampled_from(["The", "a", "한", "é", "sixteen_letters_"])),
        "min_length": st.sampled_from([1, 1, 2, 3]),
        "ngrams": ngram_ranges,
    }
).map(lambda options: options | {"min_length": 1} if options["unit"] == "char" else options)


@pytest.mark.slow
@given(any_texts, analyzer_options, st.sampled_from([1, 50, 1 << 20]))
def test_tokens_match_the_reference(instruction_set, batch_size, texts, options, size):
    batch_size(size)
    assert lx.Analyzer(**options).tokens(texts) == [twin.tokens(text, **options) for text in texts]


@pytest.mark.slow
@given(any_texts, analyzer_options, st.sampled_from([pa.string(), pa.large_string(), pa.string_view()]))
def test_utf8_input_matches_the_reference(instruction_set, texts, options, arrow_type):
    texts = [text.encode(errors="ignore").decode() for text in texts]
    column = pa.array(["sliced off", *texts], arrow_type)[1:]
    assert lx.Analyzer(**options).tokens(column) == [twin.tokens(text, **options) for text in texts]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"symbols": True, "remove": ["accents", "digits"]}], ids=["plain", "cleaning"])
def test_every_code_point_matches_the_reference(options):
    code_points = [
        *range(0x3500),
        *range(0x9F00, 0x20100, SAMPLING),
        *range(0x2F800, 0x2FB00),
        *range(0xE0000, 0xE0200),
        sys.maxunicode,
    ]
    texts = [f"E{chr(code_point)}b {chr(code_point)}" for code_point in code_points]
    assert lx.Analyzer(**options).tokens(texts) == [twin.tokens(text, **options) for text in texts]


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["word", "char"])
def test_texts_longer_than_every_internal_block(instruction_set, unit):
    text = "".join(np.random.default_rng(0).choice(np.array([t for t in TRICKY if t.isascii()], object), 20_000))
    texts = [text, "é" + text, "한" + text, "😀" + text]
    assert lx.Analyzer(unit, ngrams=(1, 2)).tokens(texts) == [twin.tokens(text, unit, ngrams=(1, 2)) for text in texts]


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "size"), [(1, 1 << 20), (2, 40_000), (3, 1 << 20), (7, 35_000), (64, 300)])
def test_results_do_not_depend_on_threads_or_batches(batch_size, threads, size):
    texts, analyzer = zipf_texts(6000, words=30_000), lx.Analyzer(ngrams=(1, 3))
    rows = [twin.tokens(text, ngrams=(1, 3)) for text in texts]
    reference = lx.Vectorizer(analyzer, threads=1).fit_transform(texts)
    hashed = lx.Vectorizer(analyzer, buckets=999, threads=1).fit_transform(texts)
    batch_size(size)
    first_seen = lx.Encoder(analyzer, order="first-seen", reserved=(), threads=threads).fit(texts)
    assert first_seen.vocabulary_.tokens == list(dict.fromkeys(token for row in rows for token in row))
    vectorizer = lx.Vectorizer(analyzer, threads=threads)
    assert_same_matrix(vectorizer.fit_transform(iter(texts)), reference)
    assert vectorizer.vocabulary_.tokens == twin.ranked(rows)
    assert_same_matrix(vectorizer.transform(texts), reference)
    assert_same_matrix(lx.Vectorizer(analyzer, buckets=999, threads=threads).fit_transform(texts), hashed)


@pytest.mark.slow
@given(
    st.lists(st.text("ab\0한", max_size=9).map("sixteen_letters".__add__) | st.text("ab\0", max_size=8), min_size=80)
)
def test_ties_are_in_alphabetical_order(tokens):
    assert lx.Encoder(reserved=()).fit([tokens]).vocabulary_.tokens == twin.ranked([tokens])


@pytest.mark.parametrize("width", [1, 200, 70_000, 2**24, 2**31 - 1])
def test_rows_of_every_length_are_sorted_and_summed(instruction_set, width):
    random = np.random.default_rng(width)
    rows = [
        random.choice(random.integers(width, size=size + 1), size) for size in [*range(140), 1024, 1025, 4096, 9000]
    ]
    ids = lx.Sequences.from_lists(rows)
    writer = _core.SparseRows64(width, 0, 0, None, 0, 0)
    writer.append(ids.values, ids.offsets, None, 2)
    data, indices, indptr = writer.take()
    for i, row in enumerate(rows):
        columns, counts = np.unique(row, return_counts=True)
        assert indices[indptr[i] : indptr[i + 1]].tolist() == columns.tolist()
        assert data[indptr[i] : indptr[i + 1]].tolist() == counts.tolist()


def contended_rows():
    """Most tokens are new to every thread at once, many are long, and the frequent ones appear late."""
    random = np.random.default_rng(0)
    rare = [f"{'a_long_start_of_it' if i % 3 == 0 else ''}{i}" for i in range(90_000)]
    rows = [[rare[i] for i in first + random.integers(400, size=60)] for first in range(0, 89_600, 20)]
    rows += [[f"late{i}" for i in random.zipf(1.3, 50) % 5000] + rare[row : row + 3] for row in range(4000)]
    return [*rows, [], [*rare, *rare[::7]]]


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "size"), [(1, 1 << 21), (2, 1 << 21), (5, 1 << 16), (32, 1 << 13)])
def test_counts_match_the_reference_for_any_thread_count(batch_size, threads, size):
    batch_size(size)
    rows = contended_rows()
    texts, (occurrences, text_counts) = list(map(" ".join, rows)), twin.counts(rows)
    counts = lx.Counts.of(texts, threads=threads)
    assert list(zip(counts.tokens, counts.occurrences.tolist(), strict=True)) == list(occurrences.items())
    assert dict(zip(counts.tokens, counts.text_counts.tolist(), strict=True)) == text_counts
    assert [token for token, _ in counts.most_common()] == twin.ranked(rows)
    assert pickle.dumps(counts) == pickle.dumps(lx.Counts.of(texts[:999], threads=1) + lx.Counts.of(texts[999:]))
    encoder = lx.Encoder(max_tokens=70_000, threads=threads)
    ids = encoder.fit_transform(texts)
    token_ids = {token: i for i, token in enumerate(encoder.vocabulary_)}
    assert (
        ids.tolist()
        == encoder.transform(texts).tolist()
        == [[token_ids.get(token, 1) for token in row] for row in rows]
    )


@pytest.mark.slow
def test_hashed_counts_match_the_reference_on_threads(batch_size):
    batch_size(1 << 16)
    rows, buckets = contended_rows(), 2**18
    (counts,) = lx.Vectorizer(buckets=buckets, threads=4).count(list(map(" ".join, rows)))
    bucket_of = {token: abs(murmurhash3_32(token)) % buckets for token in twin.counts(rows)[0]}
    for ours, expected in zip(
        (counts.occurrences, counts.text_counts),
        twin.counts([[bucket_of[token] for token in row] for row in rows]),
        strict=True,
    ):
        assert {i: ours[i] for i in np.flatnonzero(ours)} == expected


@pytest.mark.slow
def test_worker_threads_clean_texts_and_load_character_tables_on_demand(batch_size):
    batch_size(1 << 12)
    options = {"remove": ["digits", "punctuation"], "symbols": True, "lower": False}
    texts = [f"{text} e\u0301 {chr(0x3400 + 7 * i)}" if i % 3 else text for i, text in enumerate(zipf_texts(3000))]
    assert lx.Analyzer(**options).tokens(texts, threads=6) == [twin.tokens(text, **options) for text in texts]


def test_a_failure_on_any_of_the_threads_is_raised(batch_size):
    batch_size(1 << 12)
    texts = [text.encode() for text in zipf_texts(3000)]
    for row in 0, 1234, 2999:
        with pytest.raises(ValueError, match=f"row {row} is not valid UTF-8"):
            lx.Counts.of(pa.array([*texts[:row], b"\xff", *texts[row + 1 :]]).view(pa.string()), threads=6)
