"""Vectorizer and Weighting."""

import pickle

import bm25s
import numpy as np
import pytest
import twin
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import SAMPLE, any_texts, assert_same_matrix, ngram_ranges, zipf_texts

import lexarray as lx
from lexarray.arrays.sparse_rows import csr

TEXTS = zipf_texts(400)
TOKENS = lx.Analyzer().tokens(TEXTS)


@given(any_texts, ngram_ranges, st.sampled_from(["tfidf", "count", "binary", "freq", "bm25"]), st.booleans())
def test_values_equal_the_reference_implementation(texts, ngrams, weighting, sublinear):
    texts, sublinear = [*texts, "a b a b a"], sublinear and weighting != "bm25"
    rows = [twin.tokens(text, ngrams=ngrams) for text in texts]
    vectorizer = lx.Vectorizer(lx.Analyzer(ngrams=ngrams), weighting=weighting, sublinear_tf=sublinear, dtype="float64")
    matrix = vectorizer.fit_transform(texts)
    assert vectorizer.get_feature_names_out().tolist() == twin.ranked(rows)
    np.testing.assert_allclose(matrix.toarray(), twin.matrix(rows, twin.ranked(rows), weighting, sublinear), rtol=1e-12)
    assert_same_matrix(vectorizer.transform(texts), matrix)


@pytest.mark.parametrize(
    "options", [{}, {"min_df": 3, "max_df": 0.3}, {"min_df": 0.01, "max_df": 50, "sublinear_tf": True}]
)
def test_tfidf_agrees_with_scikit_learn(options):
    ours, theirs = lx.Vectorizer(**options), TfidfVectorizer(analyzer=list, **options)
    matrix, expected = ours.fit_transform(TEXTS), theirs.fit_transform(TOKENS)
    assert (type(matrix), matrix.dtype, matrix.indices.dtype) == (sparse.csr_array, np.float32, np.int32)
    assert sparse.csr_array((matrix.data, matrix.indices, matrix.indptr)).has_canonical_format
    assert_same_matrix(matrix[:, np.argsort(ours.get_feature_names_out())], sparse.csr_array(expected), 1e-6)


def test_bm25_agrees_with_bm25s_on_the_texts_that_have_tokens():
    ours, theirs = lx.Vectorizer(weighting="bm25"), bm25s.BM25(method="lucene", k1=1.2, b=0.75)
    matrix = ours.fit_transform(TEXTS).toarray()[list(map(bool, TOKENS))]
    theirs.index(list(filter(None, TOKENS)), show_progress=False)
    for column, token in enumerate(ours.vocabulary_):
        np.testing.assert_allclose(matrix[:, column], theirs.get_scores([token]), rtol=1e-5)


def test_hashing_agrees_with_scikit_learn_and_needs_no_fit():
    expected = HashingVectorizer(analyzer=list, n_features=512, norm=None, alternate_sign=False).transform(TOKENS)
    assert_same_matrix(lx.Vectorizer(weighting="count", buckets=512).transform(TEXTS), sparse.csr_array(expected))


@pytest.mark.parametrize("options", [{"min_df": 2, "max_tokens": 300}, {"weighting": "bm25", "buckets": 64}])
def test_partial_fit_equals_fit(options):
    incremental = lx.Vectorizer(**options).partial_fit([])
    for first in range(0, len(TEXTS), 7):
        incremental.partial_fit(TEXTS[first : first + 7])
    assert_same_matrix(incremental.transform(TEXTS), lx.Vectorizer(**options).fit_transform(TEXTS))


def test_the_columns_of_several_analyzers_are_concatenated():
    analyzers = [lx.Analyzer(), lx.Analyzer("char", ngrams=(1, 2))]
    counted = lx.Vectorizer(analyzers, weighting="count")
    separate = [lx.Vectorizer(analyzer, weighting="count").fit_transform(TEXTS) for analyzer in analyzers]
    assert_same_matrix(counted.fit_transform(iter(TEXTS)), sparse.hstack(separate))
    assert {"word__a", "char__a"} <= set(lx.Vectorizer(analyzers).fit(["a"]).get_feature_names_out())
    rows = lx.Vectorizer(analyzers).fit_transform(["a b", "?", ""])
    np.testing.assert_allclose((rows**2).sum(axis=1), [1, 1, 0], rtol=1e-6)


@pytest.mark.slow
def test_it_works_in_scikit_learns_tools():
    corpus = lx.read(SAMPLE)
    pipeline = make_pipeline(lx.Vectorizer(), LogisticRegression())
    grid = {"vectorizer__analyzer__unit": ["word", "char"], "vectorizer__min_df": [1, 2]}
    search = GridSearchCV(clone(pipeline), grid, cv=3, n_jobs=2, error_score="raise").fit(list(corpus), corpus.labels)
    assert len(set(search.cv_results_["mean_test_score"])) > 1
    assert search.best_estimator_[0].analyzer.unit == search.best_params_["vectorizer__analyzer__unit"]
    assert not hasattr(clone(search.best_estimator_[0]), "vocabulary_")


def test_many_short_texts_stay_sparse():
    matrix = lx.Vectorizer().fit_transform(f"w{i % 50_000} w{(i + 1) % 50_000}" for i in range(200_000))
    assert (matrix.shape, matrix.nnz) == ((200_000, 50_000), 400_000)


def test_indices_widen_past_two_to_the_31(monkeypatch):
    monkeypatch.setattr("lexarray.base.options.MAX_ID", 5)
    matrix = csr(np.ones(6), np.array([0, 1, 2] * 2, np.int32), np.array([0, 3, 6]), 3)
    assert matrix.indices.dtype == matrix.indptr.dtype == np.int64


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lx.Vectorizer().transform(["a"]), "not fitted"),
        (lambda: lx.Vectorizer(buckets=8).transform(["a"]), "not fitted"),
        (lambda: lx.Vectorizer().fit(iter([])), "corpus is empty"),
        (lambda: lx.Vectorizer(min_df=2).fit(["a", "b"]), "Lower min_df"),
        (lambda: lx.Vectorizer(weighting="tf-idf"), "Did you mean 'tfidf'"),
        (lambda: lx.Vectorizer(max_df=1.5), "from 0 to 1"),
        (lambda: lx.Vectorizer(dtype="int32"), "'float32', 'float64', not"),
        (lambda: lx.Vectorizer(buckets=8, min_df=2), "buckets cannot be combined with min_df=2"),
        (lambda: lx.Vectorizer(vocabulary=["a"]).transform(["a"]), "not fitted"),
        (lambda: lx.Vectorizer(vocabulary=["a"], min_df=2), "vocabulary cannot be combined with min_df=2"),
        (lambda: lx.Vectorizer(vocabulary=["a", "a"]), "more than once"),
        (lambda: lx.Vectorizer(["word", "char"], vocabulary=["a"]), "one analyzer"),
        (lambda: lx.Vectorizer(buckets=2**30), "67,108,864"),
        (lambda: lx.Vectorizer().fit(["a"]).set_params(analyzer__unit="char").partial_fit(["a"]), "changed"),
    ],
)
def test_errors_say_what_to_change(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("form", [list, iter, lx.Vocabulary, lambda tokens: dict(map(reversed, enumerate(tokens)))])
def test_a_given_vocabulary_agrees_with_scikit_learn(form, tmp_path):
    tokens = ["absent", *twin.ranked(TOKENS)[40::-2]]
    expected = sparse.csr_array(TfidfVectorizer(analyzer=list, vocabulary=tokens).fit_transform(TOKENS))
    vectorizer = lx.Vectorizer(vocabulary=form(tokens))
    assert_same_matrix(vectorizer.fit_transform(TEXTS), expected, 1e-6)
    assert max(twin.ranked(TOKENS)[99:], key=len).encode() not in pickle.dumps(vectorizer)
    vectorizer.save(tmp_path / "m")
    incremental = clone(vectorizer).partial_fit(TEXTS[:9]).partial_fit(TEXTS[9:])
    for other in lx.load(tmp_path / "m"), clone(lx.load(tmp_path / "m")).fit(TEXTS), incremental:
        assert other.get_feature_names_out().tolist() == tokens
        assert_same_matrix(other.transform(TEXTS), expected, 1e-6)


def test_counts_of_given_tokens_need_no_fit():
    ids = lx.Encoder().fit(["oak oak elm"]).vocabulary_
    assert lx.Vectorizer(weighting="count", vocabulary=ids).transform(["elm ash elm"]).toarray().tolist() == [
        [0, 0, 0, 2]
    ]
    assert lx.Vectorizer(weighting="binary", vocabulary=["elm"]).fit_transform(["ash"]).shape == (1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("buckets", [50, 2**22])
@pytest.mark.parametrize("term", ["count", "signed"])
def test_a_text_of_millions_of_tokens_has_the_counts_of_its_parts(buckets, term):
    words = np.random.default_rng(0).integers(3_000_000, size=(350, 10_000)).astype(str)
    parts = [" ".join(row) for row in words.tolist()]
    vectorizer = lx.Vectorizer(weighting=lx.Weighting(term), buckets=buckets)
    joined = vectorizer.transform(["before", " ".join(parts), "after"])
    np.testing.assert_array_equal(joined[[1]].toarray()[0], vectorizer.transform(parts).sum(axis=0))
    assert (np.diff(joined[[1]].indices) > 0).all()
    assert (joined[[0, 2]] != vectorizer.transform(["before", "after"])).nnz == 0


def test_a_text_of_many_millions_of_tokens_keeps_all_its_ids():
    encoder = lx.Encoder("char", reserved=(), unknown=None).fit(["aaabbc"])
    assert (encoder.transform(["abc" * 6_000_000]).values.reshape(-1, 3) == [0, 1, 2]).all()
