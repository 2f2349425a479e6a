"""The life cycle that all estimators share: options, fitting, saving and scikit-learn's protocols."""

import pickle

import numpy as np
import pytest
import sklearn
from fixtures.make import written_and_read
from fixtures.release import LABELS, TEXTS, answer
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

import lexarray as lx


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        (lambda: lx.Encoder(max_tokens=9).fit(TEXTS), {"unknown": None, "analyzer__unit": "char", "max_tokens": 3}),
        (lambda: lx.Encoder().fit(TEXTS), {"padding": "<unk>", "reserved": ["<unk>"]}),
        (lambda: lx.Encoder().partial_fit(TEXTS), {"min_count": 2, "order": "first-seen"}),
        (lambda: lx.Encoder(vocabulary=["film"]).fit([]), {"vocabulary": None, "buckets": 9}),
        (lambda: lx.Vectorizer().fit(TEXTS), {"dtype": "float64", "weighting": "count", "analyzer__unit": "char"}),
        (lambda: lx.Vectorizer().partial_fit(TEXTS), {"analyzer__lower": False, "min_df": 2}),
        (lambda: lx.Classifier().fit(TEXTS, LABELS), {"model": "gru", "analyzer": "char", "epochs": 1}),
    ],
)
def test_changed_options_wait_for_the_next_fit(make, changes, tmp_path):
    def observe(model):
        model.save(tmp_path / "m")
        return answer(model), lx.inspect(["Film noir"], model=model), lx.load(tmp_path / "m").get_params()

    model, expected = make().set_params(**changes), observe(make())
    assert observe(model) == observe(pickle.loads(pickle.dumps(model))) == expected
    assert answer(model.fit(TEXTS, LABELS)) != expected[0]


def test_a_fit_keeps_its_own_copy_of_lists():
    tokens, reserved = ["film"], ["<pad>", "<unk>"]
    encoder = lx.Encoder(vocabulary=tokens, reserved=reserved).fit([])
    tokens.insert(0, "noir")
    reserved.reverse()
    assert encoder.transform(["film noir"]).tolist() == [[2, 1]]


def test_options_apply_at_once_where_there_was_no_fit():
    encoder = lx.Encoder(buckets=10)
    assert len(encoder.vocabulary_) == 10
    assert len(encoder.set_params(buckets=20).vocabulary_) == 20
    encoder.buckets = 30
    assert encoder.transform(["oak"]).width == 30


@pytest.mark.slow
@pytest.mark.parametrize("reopen", [False, True])
def test_options_apply_at_once_to_encoders_that_were_read_or_converted(reopen, tmp_path):
    tokenizer = lx.keras.Tokenizer(oov_token="<unk>")
    tokenizer.fit_on_texts(["film"])
    for encoder in written_and_read(lx.Encoder(lx.Analyzer(unify=())).fit(["film"])), tokenizer.to_native():
        encoder.save(tmp_path / "m")
        encoder = lx.load(tmp_path / "m") if reopen else encoder
        assert encoder.set_params(end="<unk>").encode("film") == [2, 1]
        assert pickle.loads(pickle.dumps(encoder)).encode("film") == [2, 1]


@pytest.mark.parametrize("changes", [{"mix": 0}, {"k1": 5}, {"b": 0}], ids=str)
def test_an_indexs_scoring_options_apply_at_once(changes, tmp_path):
    vectors = lx.train_vectors(TEXTS, min_count=1, dim=2)
    (index := lx.Index(embedder=vectors).fit(TEXTS)).save(tmp_path / "m")
    before, expected = answer(index), answer(lx.Index(embedder=vectors, **changes).fit(TEXTS).search(TEXTS))
    for changed in index.set_params(**changes), lx.load(tmp_path / "m").set_params(**changes):
        changed.save(tmp_path / "changed")
        assert answer(changed.search(TEXTS)) == answer(lx.load(tmp_path / "changed").search(TEXTS)) == expected
        assert answer(changed) != before


def test_an_index_saves_no_texts_after_keep_texts_is_turned_off(tmp_path):
    index = lx.Index(keep_texts=True).fit(["a private note"]).set_params(keep_texts=False)
    index.save(tmp_path / "m")
    assert b"private note" not in (tmp_path / "m").read_bytes() + pickle.dumps(index)


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        (lx.Encoder, {"end": "</s>"}),
        (lx.Vectorizer, {"weighting": "count"}),
        (lx.Classifier, {"C": 9}),
        (lambda: lx.Index(lx.Analyzer()), {"analyzer": lx.Analyzer("char")}),
    ],
)
def test_a_loaded_object_refuses_to_ignore_a_changed_option(make, changes, tmp_path):
    data = [TEXTS] if isinstance(model := make(), lx.Index) else [TEXTS, LABELS]
    model.fit(*data).save(tmp_path / "m")
    loaded = lx.load(tmp_path / "m")
    original = {name: getattr(loaded, name) for name in changes}
    with pytest.raises(ValueError, match=f"loaded with {next(iter(changes))}=.*Call .fit"):
        answer(loaded.set_params(**changes, threads=1))
    assert answer(loaded.set_params(**original)) == answer(model)
    assert answer(loaded.set_params(**changes).fit(*data)) == answer(model.set_params(**changes).fit(*data))


@pytest.mark.parametrize("kind", [lx.Classifier, lx.Regressor])
def test_a_clone_keeps_a_fitted_encoder_and_fits_any_other(kind):
    def tokens(encoder):
        pipeline = clone(make_pipeline(kind("embedding", encoder=encoder, dim=2, epochs=1)))
        return pipeline.fit(["oak", "elm"], [0, 1])[0].front_.vocabulary_.tokens[2:]

    assert tokens(lx.Encoder().fit(["ash"])) == tokens(lx.Encoder().partial_fit(["ash"])) == ["ash"]
    assert tokens(unfitted := lx.Encoder()) == ["elm", "oak"]
    assert not unfitted.__sklearn_is_fitted__()


def test_no_internal_member_has_a_public_name():
    internal = {"on", "for_use", "of_blocks", "state", "restore", "kind", "blocks_", "scanner", "table", "trusted"}
    objects = [lx.Encoder(), lx.Vectorizer(), lx.Classifier(), lx.Analyzer(), lx.Korean(), lx.Counts.of(["a"])]
    objects += [lx.Vocabulary(), lx.Sequences([], [0]), lx.WordVectors(["a"], [[1]])]
    assert [(type(instance), name) for instance in objects for name in internal & set(dir(instance))] == []


@pytest.mark.parametrize("use", [lx.Encoder().transform, lx.Vectorizer().transform, lx.Classifier().predict])
def test_not_fitted_error_is_also_that_of_scikit_learn(use):
    with pytest.raises(NotFittedError, match=r"Call \.fit first") as caught:
        use(["a"])
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert isinstance(error, lx.NotFittedError)
        assert isinstance(error, NotFittedError)
    with pytest.raises(NotFittedError):
        check_is_fitted(use.__self__)


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize(
    ("model", "name", "values"),
    [
        (make_pipeline(lx.Vectorizer(), LogisticRegression()), "vectorizer__max_df", [1.5, 1.0]),
        (make_pipeline(lx.Vectorizer(), LogisticRegression()), "vectorizer__analyzer__ngrams", [(2, 1), (1, 2)]),
        (make_pipeline(lx.Vectorizer(), LogisticRegression()), "vectorizer__analyzer", ["words", "char"]),
        (lx.Classifier(), "epochs", [3, None]),
        (lx.Classifier(), "analyzer__lower", ["no", False]),
    ],
)
def test_an_invalid_candidate_does_not_stop_a_grid_search(model, name, values):
    with pytest.warns(FitFailedWarning):
        search = GridSearchCV(model, {name: values}, cv=2).fit(TEXTS * 2, LABELS * 2)
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, False]
    assert search.best_params_ == {name: values[1]}


def test_set_params_checks_names_at_once_and_values_at_the_next_fit():
    vectorizer = lx.Vectorizer(min_df=2).set_params(buckets=8, analyzer__ngrams=(2, 1))
    assert vectorizer.set_params(min_df=1, analyzer__ngrams=(1, 1)).fit_transform(TEXTS).shape == (8, 8)
    for name in "min_dff", "analyzer__ngram":
        with pytest.raises(ValueError, match="Did you mean"):
            vectorizer.set_params(**{name: 1})


def test_arguments_may_be_called_x_and_y():
    classifier = lx.Classifier().fit(X=TEXTS, y=LABELS)
    assert classifier.score(TEXTS, y=LABELS) == 1
    assert classifier.predict(X=TEXTS).tolist() == LABELS
    assert lx.Vectorizer().fit(X=TEXTS, y=LABELS).transform(X=TEXTS).shape[0] == 8
    assert len(lx.Encoder().partial_fit(X=TEXTS).fit_transform(X=TEXTS, y=None)) == 8
    with pytest.raises(TypeError, match="multiple values"):
        classifier.score(TEXTS, labels=LABELS, y=LABELS)


def test_metadata_is_routed_past_a_vectorizer_and_to_a_classifiers_score():
    wrong, weights = ["yes"] * 8, np.array([label == "no" for label in LABELS]) + 1.0
    with sklearn.config_context(enable_metadata_routing=True):
        weighted = LogisticRegression().set_fit_request(sample_weight=True)
        assert make_pipeline(lx.Vectorizer(), weighted).fit(TEXTS, LABELS, sample_weight=weights).predict(TEXTS).size
        assert make_pipeline(lx.Classifier()).fit(TEXTS, LABELS).score(TEXTS, wrong) == 5 / 8
        requesting = make_pipeline(clone(lx.Classifier().set_score_request(sample_weight=True))).fit(TEXTS, LABELS)
        assert requesting.score(TEXTS, wrong, sample_weight=weights) == pytest.approx(5 / 11)
        with pytest.raises(ValueError, match="not explicitly set as requested"):
            cross_validate(
                lx.Classifier().set_fit_request(sample_weight=True),
                TEXTS,
                LABELS,
                cv=2,
                params={"sample_weight": weights},
            )


def test_a_dtype_of_none_is_numpys_default():
    assert lx.Vectorizer(dtype=None).fit_transform(["a b"]).dtype == np.float64


@pytest.mark.parametrize("changes", [{"analyzer": "nope"}, {"analyzer__ngrams": (3, 1)}, {"embedder": 3}])
def test_a_wrong_option_of_a_fitted_index_waits_for_the_next_fit(changes):
    index = lx.Index().fit(["a cat", "dog"]).set_params(**changes)
    assert index.search("cat", 1)[0].tolist() == [[0]]
    with pytest.raises(lx.LexarrayError):
        index.fit(["cat"])


def test_fit_applies_an_option_that_was_changed_in_place():
    class Lengths:
        def encode(self, texts):
            return [[len(text), 1] for text in texts]

    embedder = lx.Embedder(Lengths(), prompts={"query": "q"})
    embedder.prompts["query"] = "query"
    assert embedder.fit().transform(["a"], prompt_name="query").tolist() == [[6, 1]]
