"""The core's fused LSTM and convolution, against the PyTorch modules that they stand in for."""

import numpy as np
import pytest
import torch

import lexarray as lx
from lexarray import _core
from lexarray.classify.neural.batches import DeviceRows
from lexarray.classify.neural.devices import CPU
from lexarray.classify.neural.fused import forward_of
from lexarray.classify.registry import import_code, settings_for

SHAPES = [
    ("lstm", {"dim": 5, "units": 16}),
    ("lstm", {"dim": 32, "units": 80, "bidirectional": False}),
    ("cnn", {"dim": 20, "units": 48}),
]


def network_and_batch(model, options, n_texts, seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(0, 14, n_texts)
    rows = lx.Sequences(random.integers(1, 200, lengths.sum(), np.int32), np.concatenate([[0], lengths.cumsum()]))
    settings = settings_for(lx.Classifier(model, length=20, **options)._params())
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = import_code(model, "network")(200, 3, settings, seed % 2 == 1)
        torch.nn.init.normal_(network.embedding.weight[1:], std=3)
    return network, settings, next(DeviceRows(rows, settings, CPU).batches([np.arange(n_texts)]))


@pytest.mark.parametrize(("model", "options"), SHAPES)
def test_outputs_and_gradients_equal_pytorchs_on_any_number_of_threads(instruction_set, model, options):
    for seed, (n_texts, threads) in enumerate([(1, 1), (7, 2), (160, 1), (160, 5)]):
        network, settings, batch = network_and_batch(model, options, n_texts, seed)
        fused, results = forward_of(network.eval(), settings, CPU, threads), []
        assert fused is not network
        for forward in network, fused, fused:  # the second call reuses the buffers
            outputs = forward(batch)
            results.append([outputs, *torch.autograd.grad(outputs.sin().sum(), list(network.parameters()))])
        for result in results[1:]:
            torch.testing.assert_close(result, results[0], rtol=1e-4, atol=3e-5)
        with torch.no_grad():
            assert torch.equal(fused(batch), results[1][0])


@pytest.mark.parametrize(("model", "options"), SHAPES)
def test_training_in_bfloat16_with_dropped_words_is_close_to_the_module(model, options, monkeypatch):
    monkeypatch.setattr("lexarray.classify.neural.devices.has_bfloat16", lambda device: False)
    network, settings, batch = network_and_batch(model, options | {"dropout": 0, "word_dropout": 0.5}, 161, 1)
    results = []
    for forward in network, forward_of(network, settings, CPU, 1):
        with torch.random.fork_rng([]):
            outputs = forward(batch)
        results.append([outputs, *torch.autograd.grad(outputs.sum(), list(network.parameters()))])
    for expected, found in zip(*results, strict=True):  # rounding moves a few maxima to other tokens
        assert (found - expected).norm() < 0.1 * expected.norm()
    assert (network.eval()(batch) - results[0][0]).norm() > 0.2 * results[0][0].norm()


@pytest.mark.parametrize("model", ["lstm", "cnn"])
def test_batches_of_empty_texts_train_and_predict(model):
    classifier = lx.Classifier(model, batch_size=2, epochs=2, units=16).fit(["", "", "good", "bad"], [0, 1, 1, 0])
    assert np.isfinite(classifier.predict_proba(["", ""])).all()


def test_arrays_that_do_not_fit_are_refused():
    def forward(ids=(0, 1), shapes=((2, 16), (48, 16), (1, 48)), maxima=(1, 16)):
        arrays = [np.zeros(shape, np.float32) for shape in shapes]
        layer.forward(
            (np.array(ids, np.int32), np.array([0, 2])), arrays, np.zeros(maxima, np.float32), False, False, 1
        )

    layer = _core.PooledLayer()
    forward()
    for changes in {"ids": (0, 2)}, {"maxima": (1, 32)}, {"shapes": ((2, 16), (48, 16), (1, 48), (48, 16))}:
        with pytest.raises((RuntimeError, lx.LexarrayError)):
            forward(**changes)
    with pytest.raises(RuntimeError, match="no forward pass"):
        layer.backward(np.zeros((1, 16), np.float32), [], 1)
