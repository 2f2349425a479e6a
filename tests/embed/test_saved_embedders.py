"""What is saved of a pretrained model, and how loading finds the model again."""

import copy
import pickle
import shutil

import numpy as np
import pytest
from embedding_models import TABLE, TEXTS, WORDS, Synonyms, graph, model2vec, transformer
from numpy.testing import assert_array_equal
from support import run_python

import lexarray as lx
from lexarray.arrays.estimator import model_of


@pytest.fixture(params=[transformer, model2vec])
def folder(request, tmp_path):
    return request.param(tmp_path / "model")


def test_a_file_and_a_pickle_give_the_same_vectors(folder, tmp_path):
    embedder = lx.Embedder(folder, prompt="the ", long_texts="cut", max_length=5, normalize=True, threads=1)
    embedder.save(tmp_path / "saved")
    for other in lx.load(tmp_path / "saved"), pickle.loads(pickle.dumps(embedder)), copy.deepcopy(embedder):
        assert_array_equal(other.transform(TEXTS), embedder.transform(TEXTS))
    assert pickle.loads(pickle.dumps(embedder)).threads == 1


@pytest.mark.parametrize(
    "change", [{"onnx/model.onnx": graph(TABLE + 1)}, {"1_Pooling/config.json": {"pooling_mode": "cls"}}]
)
def test_other_weights_or_settings_are_refused(tmp_path, change):
    embedder = lx.Embedder(transformer(tmp_path / "model"))
    embedder.save(tmp_path / "saved")
    pickled = pickle.dumps(embedder)
    transformer(tmp_path / "model", **change)
    for use in (
        lambda: lx.load(tmp_path / "saved"),
        lambda: pickle.loads(pickled),
        lambda: embedder.save(tmp_path / "whole", whole=True),
    ):
        with pytest.raises(ValueError, match="is not the embedding model that this was made with"):
            use()


def test_a_file_that_is_added_later_changes_nothing(tmp_path):
    embedder = lx.Embedder(transformer(tmp_path, **{"modules.json": None}))
    embedder.save(tmp_path / "saved")
    transformer(tmp_path)
    assert_array_equal(lx.load(tmp_path / "saved").transform(TEXTS), embedder.transform(TEXTS))


def test_a_moved_model_must_be_passed_again_unless_it_was_saved_whole(folder, tmp_path):
    embedder = lx.Embedder(folder)
    embedder.save(tmp_path / "named")
    embedder.save(tmp_path / "whole", whole=True)
    moved = shutil.move(folder, tmp_path / "moved")
    with pytest.raises(ValueError, match=r"not there.*embedder=folder"):
        lx.load(tmp_path / "named")
    assert_array_equal(lx.load(tmp_path / "named", embedder=moved).transform(TEXTS), embedder.transform(TEXTS))
    shutil.rmtree(moved)
    lx.load(tmp_path / "whole").save(tmp_path / "again")
    again = pickle.loads(pickle.dumps(lx.load(tmp_path / "again")))
    assert_array_equal(again.transform(TEXTS), embedder.transform(TEXTS))
    assert not np.array_equal(again.set_params(prompt="dog ").transform(TEXTS), embedder.transform(TEXTS))


def test_an_object_must_be_passed_again_and_is_verified_by_its_vectors(tmp_path):
    embedder = lx.Embedder(Synonyms())
    embedder.save(path := tmp_path / "saved")
    for other in lx.load(path, embedder=Synonyms()), pickle.loads(pickle.dumps(embedder)):
        assert_array_equal(other.transform(TEXTS), embedder.transform(TEXTS))
    with pytest.raises(ValueError, match="gives other vectors"):
        lx.load(path, embedder=Synonyms(seed=1))
    with pytest.raises(ValueError, match="Pass that again"):
        lx.load(path)
    with pytest.raises(ValueError, match="cannot be saved whole"):
        embedder.save(path, whole=True)


def test_word_vectors_are_saved_inside(tmp_path):
    embedder = lx.Embedder(lx.WordVectors(WORDS, TABLE))
    embedder.save(tmp_path / "saved")
    assert_array_equal(lx.load(tmp_path / "saved").transform(TEXTS), embedder.transform(TEXTS))
    with pytest.raises(ValueError, match="Leave out embedder"):
        lx.load(tmp_path / "saved", embedder=Synonyms())


@pytest.mark.slow
def test_a_classifier_predicts_the_same_without_torch_or_the_hub(folder, tmp_path):
    classifier = lx.Classifier(embedder=folder).fit(["good soup", "awful tea", "the cat"], [0, 1, 2])
    classifier.save(tmp_path / "saved", whole=True)
    shutil.rmtree(folder)
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["torch", "huggingface_hub", "tokenizers", "sklearn"]))
        import lexarray as lx
        print(lx.load(sys.argv[1]).predict_proba(["fine dogs"]).tolist())
    """
    assert model_of(classifier).predictor.embedding_features.weights.any()
    assert run_python(code, tmp_path / "saved") == str(classifier.predict_proba(["fine dogs"]).tolist())


@pytest.mark.slow
def test_without_a_network_a_hub_name_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    code = """
        import lexarray as lx
        try:
            lx.Embedder("someone/model")
        except OSError as error:
            print(error)
    """
    assert "Check the name and the network" in run_python(code)
