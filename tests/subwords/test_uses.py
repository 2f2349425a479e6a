"""Everything that accepts an Encoder also accepts one with subwords."""

import json
import pickle

import dask.bag
import numpy as np
import pytest
from support import SAMPLE, lexarray, noisy_topics
from tokenizer_files import families, hugging_face

import lexarray as lx

TEXTS, LABELS = noisy_topics(240, 3, 0, signal=0.6)
NEW_TEXTS, NEW_LABELS = noisy_topics(90, 3, 1, signal=0.6)


@pytest.fixture
def gpt2(write):
    return write("gpt2/tokenizer.json", json.dumps(families()["gpt2"]))


@pytest.mark.slow
def test_dask_learns_the_same_pieces_and_gives_the_same_ids(gpt2):
    bag, local = dask.bag.from_sequence(TEXTS, npartitions=3), lx.Encoder(subwords="bpe", max_tokens=400).fit(TEXTS)
    assert (
        lx.dask.fit(lx.Encoder(subwords="bpe", max_tokens=400), bag, scheduler="sync").vocabulary_ == local.vocabulary_
    )
    for encoder in local, lx.read_tokenizer(gpt2):
        assert np.array_equal(
            lx.dask.transform(encoder, bag, length=30).compute(scheduler="processes"), encoder.transform(TEXTS).pad(30)
        )


def test_batches_are_padded_with_the_models_token(gpt2):
    encoder = lx.read_tokenizer(gpt2)
    ids, lengths = next(iter(lx.torch.batches(encoder.transform(["a", "1 2 3"]), shuffle=False)))
    assert ids[0].tolist() == encoder.encode("a") + [encoder.vocabulary_["<|endoftext|>"]] * (int(lengths[1]) - 1)


def test_inspect_counts_pieces(gpt2):
    for encoder in lx.read_tokenizer(gpt2), lx.Encoder(subwords="bpe", max_tokens=300).fit(TEXTS):
        report, ids = lx.inspect(NEW_TEXTS, model=encoder), encoder.transform(NEW_TEXTS)
        assert (report.tokens, report.longest, report.unknown_share) == (len(ids.values), ids.lengths.max(), 0)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["mlp", "embedding", "gru"])
def test_a_network_learns_from_subwords_and_explains_in_words(tmp_path, model):
    encoder = lx.Encoder(subwords="bpe", max_tokens=500)
    classifier = lx.Classifier(model, encoder=encoder, epochs=12, learning_rate=0.01).fit(TEXTS, LABELS)
    assert not encoder.__sklearn_is_fitted__()
    assert classifier.score(NEW_TEXTS, NEW_LABELS) > 0.9
    assert {word for word, _ in classifier.explain(NEW_TEXTS[:1])[0]} <= set(NEW_TEXTS[0].split())
    classifier.save(tmp_path / "saved")
    for restored in lx.load(tmp_path / "saved"), pickle.loads(pickle.dumps(classifier)):
        assert np.array_equal(restored.predict_proba(NEW_TEXTS), classifier.predict_proba(NEW_TEXTS))
        assert restored.encoder.subwords == "bpe"


@pytest.mark.slow
def test_a_network_takes_a_tokenizer_whose_padding_is_not_0(gpt2, tmp_path):
    classifier = lx.Classifier("embedding", encoder=lx.read_tokenizer(gpt2), epochs=25, learning_rate=0.02).fit(
        TEXTS, LABELS
    )
    assert classifier.score(NEW_TEXTS, NEW_LABELS) > 0.7
    classifier.save(tmp_path / "saved")
    alone, beside_a_long_text = (
        lx.load(tmp_path / "saved").predict_proba(texts)[0] for texts in (["ab"], ["ab", TEXTS[0]])
    )
    np.testing.assert_allclose(alone, beside_a_long_text, atol=1e-6)
    assert {word for word, _ in classifier.explain([NEW_TEXTS[0] + "!"])[0]} <= set(NEW_TEXTS[0].split())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("linear", {}, "no use for encoder"),
        ("gru", {"max_tokens": 99}, "Leave out max_tokens"),
        ("gru", {"analyzer": "char"}, "Leave out analyzer"),
    ],
)
def test_options_that_conflict_with_an_encoder_are_rejected(model, options, message):
    with pytest.raises(ValueError, match=message):
        lx.Classifier(model, encoder=lx.Encoder(subwords="bpe"), **options)


@pytest.mark.slow
def test_the_commands_learn_write_and_use_subwords(tmp_path, gpt2):
    texts, out, written = list(lx.read(SAMPLE)), tmp_path / "ids.npy", tmp_path / "tokenizer.json"
    lexarray("vectorize", SAMPLE, "--subwords", "bpe", "--max-tokens", 400, "-o", out, "--save", written)
    assert np.array_equal(np.load(out), lx.Sequences.from_lists(hugging_face(written)(texts)).pad())
    lexarray("vectorize", SAMPLE, "--using", gpt2.parent, "--length", 9, "-o", out)
    assert np.array_equal(np.load(out), (ids := lx.read_tokenizer(gpt2).transform(texts)).pad(9))
    assert json.loads(lexarray("inspect", SAMPLE, "--using", gpt2, "--json"))["tokens"] == len(ids.values)
    assert "also an input" in lexarray(
        "vectorize", SAMPLE, "--using", gpt2.parent, "-o", out, "--save", gpt2, fails=True
    )
    assert "stem=" in lexarray(
        "vectorize", SAMPLE, "--to", "ids", "--stem", "english", "-o", out, "--save", written, fails=True
    )


@pytest.mark.slow
def test_train_accepts_a_tokenizer_and_highlights_its_words(tmp_path, gpt2):
    page = tmp_path / "page.html"
    lexarray(
        "train",
        SAMPLE,
        "--model",
        "embedding",
        "--tokenizer",
        gpt2,
        "--epochs",
        2,
        "-o",
        tmp_path / "m",
        "--html",
        page,
    )
    assert 'style="background:rgba' in page.read_text("utf-8")
    lexarray("train", SAMPLE, "--model", "mlp", "--subwords", "bpe", "--max-tokens", 300, "-o", tmp_path / "m")
    assert len(lx.load(tmp_path / "m").front_.vocabulary_) == 300
