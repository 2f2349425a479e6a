"""The layers of the networks, their batches and their optimizer, against plain versions."""

import numpy as np
import pytest
import torch
from support import noisy_topics
from torch import nn

import lexarray as lx
from lexarray.arrays.estimator import model_of, replace_params
from lexarray.classify.neural import defaults
from lexarray.classify.neural.batches import DeviceRows
from lexarray.classify.neural.devices import CPU
from lexarray.classify.neural.embedding import _share_syllables
from lexarray.classify.neural.optimizers import RowwiseAdam, one_cycle
from lexarray.classify.registry import settings_for

TEXTS, LABELS = noisy_topics(60, 3, 1, 0.5)
UNEVEN = [" ".join(text.split()[: 1 + at % 9]) for at, text in enumerate(TEXTS[:20])]
SMALL = {"dim": 6, "units": 5, "epochs": 2}


def fitted(model, **options):
    return model_of(lx.Classifier(model, **SMALL | options).fit(TEXTS, LABELS)).predictor


def embed(model, text):
    return model.network.embedding(torch.from_numpy(model.encoder.transform([text]).values).long())


@pytest.mark.parametrize("pooling", ["max", "mean", "last"])
@pytest.mark.parametrize(("name", "layers"), [("lstm", 1), ("lstm", 3), ("gru", 2), ("rnn", 2)])
def test_a_padded_batch_equals_pytorchs_bidirectional_layers_on_each_text(name, layers, pooling):
    model = fitted(name, layers=layers, pooling=pooling)
    peer = getattr(nn, name.upper())(6, 5, layers, bidirectional=True)
    for key, weights in peer.state_dict().items():
        kind, _, place = key.partition("_l")
        own = model.network.get_submodule(f"recurrent{place.removeprefix('0')}")
        weights.copy_(own.state_dict()[f"{kind}_l0"])
    pool = {
        "max": lambda states: states.amax(0),
        "mean": lambda states: states.mean(0),
        "last": lambda states: torch.cat([states[-1, :5], states[0, 5:]]),
    }[pooling]
    expected = torch.stack([model.network.dense(pool(peer(embed(model, text))[0])) for text in UNEVEN])
    np.testing.assert_allclose(model.scores(UNEVEN, 1), expected.detach(), atol=1e-6)

    rows = DeviceRows(model.encoder.transform(UNEVEN), model.settings, CPU)
    ours = model.network(next(rows.batches([np.arange(len(UNEVEN))])))
    gradients = (torch.autograd.grad(own.square().sum(), model.network.embedding.weight) for own in (ours, expected))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("pooling", ["max", "mean"])
@pytest.mark.parametrize("layers", [1, 3])
def test_a_padded_batch_equals_convolutions_on_each_text(layers, pooling):
    model, expected = fitted("cnn", layers=layers, pooling=pooling), []
    for text in UNEVEN:
        states = embed(model, text).T
        for layer in model.network.convolutions:
            states = layer(nn.functional.pad(states, (1, 1))).relu()
        expected.append(model.network.dense(states.amax(1) if pooling == "max" else states.mean(1)).detach())
    np.testing.assert_allclose(model.scores(UNEVEN, 1), torch.stack(expected), atol=1e-6)


@pytest.mark.parametrize("keep", ["start", "end"])
@pytest.mark.parametrize("pooling", ["mean", "flatten"])
def test_batches_that_are_gathered_on_the_device_equal_padded_rows(pooling, keep):
    rows = lx.Encoder(start="<s>", end="</s>").fit_transform(["", *UNEVEN])
    settings = settings_for(lx.Classifier("embedding", pooling=pooling, keep=keep, length=6)._params())
    group = np.random.default_rng(0).permutation(len(rows))
    (batch,) = DeviceRows(rows, settings, CPU).batches([group])
    side = "left" if (pooling, keep) == ("flatten", "end") else "right"
    np.testing.assert_array_equal(batch.ids.T, rows[group].pad(6, side=side, keep=keep))
    np.testing.assert_array_equal(batch.scales, batch.ids != 0)


def test_rowwise_adam_equals_the_same_rule_on_the_whole_table():
    random = np.random.default_rng(0)
    embedding = nn.Embedding.from_pretrained(torch.from_numpy(random.normal(size=(30, 4))), freeze=False)
    table, moments, optimizer = embedding.weight.detach().numpy().copy(), np.zeros(30), RowwiseAdam(embedding)
    for step in range(1, 20):
        ids, slopes = random.integers(25, size=(5, 3)), random.normal(size=(5, 3, 4))
        with optimizer.attached():
            (embedding(torch.from_numpy(ids)) * torch.from_numpy(slopes)).sum().backward()
        optimizer.step(0.1)
        np.add.at(gradient := np.zeros_like(table), ids, slopes)
        moments = 0.999 * moments + 0.001 * (gradient**2).mean(axis=1)
        table -= 0.1 * gradient / (np.sqrt(moments / (1 - 0.999**step)) + 1e-8)[:, np.newaxis]
    assert embedding.weight.grad is None
    np.testing.assert_allclose(embedding.weight.detach(), table)


def test_one_cycle_rises_to_the_peak_and_falls_to_zero():
    rates = np.array([one_cycle(done) for done in np.linspace(0, 1, 101)])
    assert (rates[0], rates.max(), rates[-1]) == pytest.approx((0, 1, 0))
    assert np.count_nonzero(np.diff(np.sign(np.diff(rates)))) == 1


def test_batches_and_epochs_are_sized_to_the_data():
    settings = settings_for(lx.Classifier("lstm")._params())

    def sizes(rows, length, outputs=1, **options):
        chosen = defaults.sized_to_data(replace_params(settings, **options), np.full(rows, length), outputs, True)
        return chosen.batch_size, chosen.epochs, chosen.learning_rate

    assert [sizes(3, 3), sizes(3, 3, outputs=77)] == [(32, 200, 0.004), (32, 500, 0.004)]
    assert [sizes(5000, 20), sizes(150_000, 20)] == [(32, 12, 0.004), (512, 12, 0.004)]
    assert sizes(10**6, 1000) == (128, 2, 0.004)
    assert sizes(150_000, 20, schedule="constant", patience=2) == (512, 20, 0.004)
    assert sizes(150_000, 20, schedule="constant", batch_size=32, epochs=1) == (32, 1, 0.001)


def test_a_rare_korean_word_starts_near_the_words_that_share_its_syllables():
    vectors = np.eye(5, dtype=np.float32)
    _share_syllables(vectors, ["축구", "증권", "축구장", "증권사", "rare"], np.array([10**4, 10**4, 1, 1, 1]))
    assert vectors.argmax(axis=1).tolist() == [0, 1, 0, 1, 4]
    np.testing.assert_allclose(vectors[[0, 1, 4]], np.eye(5)[[0, 1, 4]], atol=0.01)
