"""Real models from the hub. The comparisons with their own libraries install those, and need LEXARRAY_WHOLE."""

import numpy as np
import pytest
from support import ROOT, SAMPLING

import lexarray as lx

MINI = "Xenova/all-MiniLM-L6-v2"
with_peers = pytest.mark.skipif(SAMPLING > 1, reason="installs sentence-transformers; set LEXARRAY_WHOLE=1")


@pytest.fixture(scope="module")
def mini(hub):
    hub(MINI, "onnx/model_quantized.onnx")
    return lx.Embedder(MINI, quantized=True)


@pytest.fixture
def peers(monkeypatch, mini):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks import peers

    return peers


@pytest.mark.slow
def test_paraphrases_are_near_and_the_revision_is_recorded(mini, tmp_path):
    texts = ["Where is my parcel?", "The package has not been delivered.", "I like baroque music."]
    first, second, third = vectors = mini.transform(texts)
    assert first @ second > first @ third + 0.3
    mini.save(tmp_path / "saved")
    loaded = lx.load(tmp_path / "saved")
    assert len(loaded.revision) == 40
    np.testing.assert_array_equal(loaded.transform(texts[::-1]), vectors[::-1])


@pytest.mark.slow
def test_ten_examples_a_class_are_enough(mini, data):
    train, test = (lx.read(data / f"banking77-{part}.jsonl.gz") for part in ("train", "test"))
    texts, labels = np.array(list(train)), np.array(train.labels)
    rows = np.concatenate(
        [np.random.default_rng(0).permutation(np.flatnonzero(labels == label))[:10] for label in np.unique(labels)]
    )
    assert lx.Classifier(embedder=mini).fit(texts[rows], labels[rows]).score(list(test)[::3], test.labels[::3]) > 0.82


def test_a_wrong_name_is_a_clear_error(mini):
    with pytest.raises(OSError, match="Check the name"):
        lx.Embedder("Xenova/all-MiniLM-L6-v2-mistyped")


@pytest.mark.slow
@with_peers
def test_the_vectors_are_those_of_the_models_own_libraries(peers, reviews):
    texts = [*reviews[:60], *reviews[-60:], "", " ", "😀 " * 600 + "cat", "ÉCOLE\u00a0élève"]
    (_, transformer), (_, static) = peers.embedded(
        ("transformer", peers.MINI, texts, 1), ("static", peers.STATIC, texts, 1)
    )
    ours = lx.Embedder(MINI, long_texts="cut", max_length=256).transform(texts)
    assert (ours * transformer).sum(axis=1).min() > 0.9999
    np.testing.assert_allclose(lx.Embedder(peers.STATIC, long_texts="cut").transform(texts), static, atol=1e-5)


@pytest.mark.slow
@with_peers
def test_a_sentence_transformer_classifies_korean_by_meaning(peers, tmp_path):
    code = f"""
import lexarray as lx
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("{peers.MULTILINGUAL}")
texts, labels = ["축구 경기에서 이겼다", "주식 시장이 하락했다"], ["sport", "money"]
lx.Classifier(embedder=model).fit(texts, labels).save("{tmp_path}/saved")
assert abs(lx.Embedder(model).transform(texts) - model.encode(texts)).max() < 1e-6
print(*lx.load("{tmp_path}/saved", embedder=model).predict(["은행 금리 인상", "야구 선수 홈런"]))
"""
    assert peers.with_lexarray(code).split() == ["money", "sport"]
