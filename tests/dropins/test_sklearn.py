import io
import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction import text as original
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from support import DOG, KO, SAMPLE, SAMPLING, any_texts, assert_same_matrix, ngram_ranges, zipf_texts

import lexarray as lx
from lexarray import sklearn as ours

NAMES = ["CountVectorizer", "TfidfVectorizer", "HashingVectorizer"]
COMMON_OPTIONS = {
    "analyzer": st.sampled_from(["word", "char", "char_wb", str.split]),
    "token_pattern": st.sampled_from([r"(?u)\b\w+\b", r"\S+", r"\w+", r"\w{2,}", r"[a-z]*", r"(\w)\w", r"(a)(b)"]),
    "ngram_range": ngram_ranges | st.sampled_from([(2, 1), (0, 1)]),
    "lowercase": st.booleans(),
    "strip_accents": st.sampled_from(["ascii", "unicode"]),
    "stop_words": st.sampled_from(["english", ["the", "AB", "it's"]]),
    "binary": st.booleans(),
    "dtype": st.sampled_from([np.float32, np.float64, np.int32, np.int8]),
}
VOCABULARY_OPTIONS = {
    "min_df": st.sampled_from([2, 0.3]),
    "max_df": st.sampled_from([1, 0.7]),
    "max_features": st.integers(1, 20),
    "vocabulary": st.sampled_from([["the", "a", "AB", "ab"], {"a b": 1, "한글": 0}]),
}
NORM = {"norm": st.sampled_from([None, "l1"])}
OPTIONS = {
    "CountVectorizer": COMMON_OPTIONS | VOCABULARY_OPTIONS,
    "TfidfVectorizer": COMMON_OPTIONS
    | VOCABULARY_OPTIONS
    | NORM
    | dict.fromkeys(["use_idf", "smooth_idf", "sublinear_tf"], st.booleans()),
    "HashingVectorizer": COMMON_OPTIONS
    | NORM
    | {"n_features": st.sampled_from([1, 7, 2**31 - 2]), "alternate_sign": st.booleans()},
}


def outcome(vectorizer, first, second):
    """The fitted and the transformed matrix, or else the error; and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            # A short list would go to the original, and an iterator to the core.
            result = [vectorizer.fit_transform(first), vectorizer.transform(iter(second))]
        except ValueError as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in caught]


def assert_same(name, options, first, second, classes=None):
    mine, theirs = (cls(**options) for cls in classes or (getattr(ours, name), getattr(original, name)))
    (result, warned), (expected, expected_warned) = outcome(mine, first, second), outcome(theirs, first, second)
    assert warned == expected_warned
    if isinstance(expected, tuple):
        assert result == expected
        return None
    for matrix, wanted in zip(result, expected, strict=True):
        assert (type(matrix), matrix.dtype, matrix.shape) == (type(wanted), wanted.dtype, wanted.shape)
        matrix, wanted = matrix.sorted_indices(), wanted.sorted_indices()
        np.testing.assert_array_equal(matrix.indptr, wanted.indptr, strict=True)
        np.testing.assert_array_equal(matrix.indices, wanted.indices, strict=True)
        np.testing.assert_allclose(matrix.data, wanted.data, rtol=1e-5 if wanted.dtype == np.float32 else 1e-12)
    assert list(getattr(mine, "vocabulary_", {}).items()) == list(getattr(theirs, "vocabulary_", {}).items())
    return mine


def test_korean_counts_and_tf_idf_have_the_known_values():
    counter = ours.CountVectorizer()
    assert counter.fit_transform(KO).toarray().tolist() == [[0, 1, 2, 0, 1, 1, 0], [1, 1, 0, 1, 0, 1, 1]]
    assert " ".join(counter.get_feature_names_out()) == "같이 자연어 정말 즐거운 즐거워 처리 해보자"
    first = ours.TfidfVectorizer().fit_transform(KO).toarray()[0]
    np.testing.assert_allclose(first, [0, 0.29017021, 0.81564821, 0, 0.4078241, 0.29017021, 0], atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@given(st.data(), any_texts, any_texts)
def test_random_options_and_texts_match_the_original(name, data, first, second):
    chosen = data.draw(st.sets(st.sampled_from(sorted(OPTIONS[name])), max_size=5))
    options = {key: data.draw(OPTIONS[name][key]) for key in sorted(chosen)}
    if name == "HashingVectorizer":  # the original cannot hash a surrogate
        first, second = ([text.encode(errors="ignore").decode() for text in texts] for texts in (first, second))
    vectorizer = assert_same(name, options, first, second)
    if vectorizer is not None and options.get("dtype") is not np.int8 and options.get("smooth_idf", True):
        converted, expected = vectorizer.to_native().transform(second), vectorizer.transform(second)
        np.testing.assert_array_equal(converted.indices, expected.indices)
        np.testing.assert_allclose(converted.data, expected.data, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"token_pattern": r"\S+"}, {"analyzer": "char"}], ids=["words", "spaces", "chars"]
)
def test_every_code_point_is_tokenized_as_in_the_original(options):
    characters = list(map(chr, range(sys.maxunicode + 1)))
    texts = [
        " ".join(f"{char}{char}" for char in characters[first : first + 64])
        for first in range(0, len(characters), 64 * SAMPLING)
    ]
    texts += [f"a{char}b {char}" for char in characters[:0x600]] + [f"a{char}Σ Σ{char}" for char in characters[:0x3000]]
    assert assert_same("CountVectorizer", options, texts, texts[:99])


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("binary", [False, True])
def test_max_features_breaks_ties_as_the_original_does(dtype, binary):
    texts = zipf_texts(500)
    assert assert_same("CountVectorizer", {"max_features": 900, "dtype": dtype, "binary": binary}, texts, texts)


def test_bytes_files_series_and_sparse_arrays_match_the_original():
    assert assert_same("TfidfVectorizer", {"encoding": "cp949"}, [text.encode("cp949") for text in KO], pd.Series(KO))
    from_files = ours.CountVectorizer(input="file").fit_transform(map(io.StringIO, DOG))
    assert_same_matrix(from_files, original.CountVectorizer().fit_transform(DOG))
    if "sparse_interface" in sklearn.get_config():
        with sklearn.config_context(sparse_interface="sparray"):
            assert all(assert_same(name, {}, DOG, KO) for name in NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_subclass_that_overrides_the_analyzer(name):
    def stemming(base):
        class Stemming(base):
            def build_analyzer(self):
                analyze = super().build_analyzer()
                return lambda text: [word[:2] for word in analyze(text)]

        return Stemming

    assert assert_same(name, {}, DOG, DOG, (stemming(getattr(ours, name)), stemming(getattr(original, name))))


@pytest.mark.parametrize("name", NAMES)
def test_the_original_tokenizer_is_never_called(name, monkeypatch):
    monkeypatch.setattr(original, "_analyze", lambda *arguments, **options: pytest.fail("the original tokenized"))
    assert getattr(ours, name)().fit_transform(DOG).nnz == 10


@pytest.mark.parametrize("name", NAMES)
def test_a_string_a_table_or_a_missing_text_is_a_clear_error(name):
    vectorizer = getattr(ours, name)()
    with pytest.raises(ValueError, match="Wrap it in a list"):
        vectorizer.fit("good soup")
    with pytest.raises(ValueError, match=r"df\['comment'\]"):
        vectorizer.fit(pd.DataFrame({"comment": ["good soup"]}))
    for texts in ["fine", None], ["fine", np.nan], ["fine", pd.NA], ["fine", ["a"]], pd.Series(["fine", None]):
        with pytest.raises((AttributeError, ValueError, TypeError)) as expected:
            getattr(original, name)().fit_transform(texts)
        with pytest.raises(expected.type, match="Row 1 "):
            vectorizer.fit_transform(texts)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_works_in_pipelines_grid_searches_pickles_and_saved_files(name, tmp_path):
    table, scores = pd.read_csv(SAMPLE), []
    for module in original, ours:
        vectorizer = getattr(module, name)(**{"n_features": 4096} if name == "HashingVectorizer" else {})
        steps = [("columns", ColumnTransformer([("text", vectorizer, "text")])), ("model", LogisticRegression())]
        search = GridSearchCV(Pipeline(steps), {"columns__text__analyzer": ["word", "char_wb"]}, cv=3, n_jobs=2)
        scores.append(search.fit(table[["text"]], table["label"]).cv_results_["mean_test_score"].tolist())
    assert scores[0] == scores[1]
    pickle.loads(pickle.dumps(vectorizer.fit(DOG))).to_native().save(tmp_path / "m")
    assert_same_matrix(lx.load(tmp_path / "m").transform(DOG), sparse.csr_array(vectorizer.transform(DOG)), 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["imdb", "nsmc"])
def test_real_reviews_get_the_originals_matrix(data, name):
    texts = list(lx.read([data / f"{name}-train.jsonl.gz", data / f"{name}-test.jsonl.gz"]))[:: min(SAMPLING, 5)]
    assert assert_same("TfidfVectorizer", {"max_features": 50_000}, texts, texts[:999])
    assert assert_same("HashingVectorizer", {}, texts, texts[:999])
