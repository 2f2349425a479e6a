"""What a training step asks of its device, and how the device is chosen."""

import pickle

import numpy as np
import pytest
import torch
from support import noisy_topics
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import lexarray as lx
from lexarray.classify.neural import devices, epochs

TEXTS, LABELS = noisy_topics(160, 3, 1, 0.5)
TARGETS = {
    "classes": (lx.Classifier, LABELS),
    "lists": (lx.Classifier, [[label, "all"] for label in map(str, LABELS)]),
    "numbers": (lx.Regressor, np.arange(160) % 3),
}


class Transfers(TorchDispatchMode):
    """Lists the operations that read an array on the host, and those that would wait for the device."""

    def __init__(self):
        super().__init__()
        self.from_host, self.operations = [], 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **(options or {}))
        inputs, outputs = (
            [x for x in tree_leaves(own) if torch.is_tensor(x)] for own in ((arguments, options), result)
        )
        if any(tensor.is_meta for tensor in outputs):
            self.operations += 1
            self.from_host += [operation for tensor in inputs if not tensor.is_meta and tensor.dim()]
        return result


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "target", "options"),
    [
        ("mlp", "classes", {}),
        ("embedding", "lists", {"pooling": "flatten", "keep": "end", "patience": 1}),
        ("cnn", "numbers", {"layers": 2}),
        ("lstm", "classes", {"length": 3, "pooling": "last"}),
        ("gru", "lists", {"length": 2, "layers": 2}),
    ],
)
def test_a_step_neither_copies_rows_from_the_host_nor_waits_for_the_device(model, target, options, monkeypatch):
    """PyTorch's meta device has no values, so any operation that would wait for one raises."""

    class EpochEndedError(Exception):
        pass

    def fetch(parts):
        assert all(part.is_meta for part in parts)
        raise EpochEndedError(len(parts))

    monkeypatch.setattr(epochs, "fetch", fetch)
    monkeypatch.setattr("lexarray.classify.neural.training.seeded", lambda seed, device: torch.random.fork_rng([]))
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda kind="cpu": False)
    (kind, labels), seen = TARGETS[target], {}
    for size in 64, 16:
        with Transfers() as seen[size], pytest.raises(EpochEndedError) as ended:
            kind(model, device="meta", batch_size=size, validation=0.2, **options).fit(TEXTS, labels)
        assert ended.value.args[0] in (128 // size, 128 // size + 1)
    assert seen[16].operations > 2 * seen[64].operations
    assert seen[16].from_host == seen[64].from_host != []


def test_an_accelerator_that_cannot_run_the_network_is_passed_over(monkeypatch):
    def probabilities():
        return lx.Classifier("lstm", dim=4, units=4, length=3, epochs=1).fit(TEXTS, LABELS).predict_proba(TEXTS * 7)

    monkeypatch.setattr(devices, "accelerator", lambda: None)
    expected = probabilities()
    monkeypatch.setattr(devices, "accelerator", lambda: "meta")
    np.testing.assert_array_equal(probabilities(), expected)


@pytest.mark.parametrize("model", ["cnn", "ensemble"])
def test_a_pickle_that_names_a_missing_gpu_predicts_on_the_cpu(model):
    classifier = lx.Classifier(model, dim=4, units=4, epochs=1, device="cpu").fit(TEXTS, LABELS)
    classifier._model.predictor.share = 0.5
    expected = classifier.predict_proba(TEXTS)
    loaded = pickle.loads(pickle.dumps(classifier.set_params(device="cuda:99")))
    with pytest.warns(UserWarning, match="so the CPU predicts"):
        np.testing.assert_array_equal(loaded.predict_proba(TEXTS), expected)
    with pytest.raises(lx.LexarrayError, match="cannot use device='gpu'"):
        loaded.set_params(device="gpu").predict(TEXTS)


@pytest.mark.parametrize("model", ["cnn", "lstm"])
@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_training_uses_bfloat16_where_the_device_has_it_and_predicting_never_does(model, has_bfloat16, monkeypatch):
    class Dtypes(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            dtypes.update(x.dtype for x in tree_leaves(arguments) if torch.is_tensor(x))
            return operation(*arguments, **(options or {}))

    if has_bfloat16 and not devices.has_bfloat16(devices.CPU):
        pytest.skip("this processor has no bfloat16")
    monkeypatch.setattr(devices, "has_bfloat16", lambda device: has_bfloat16)
    dtypes = set()
    with Dtypes():
        classifier = lx.Classifier(model, dim=4, units=4, epochs=1, device="cpu").fit(TEXTS, LABELS)
        assert (torch.bfloat16 in dtypes) == has_bfloat16
        dtypes.clear()
        classifier.predict(TEXTS)
    assert torch.float32 in dtypes
    assert torch.bfloat16 not in dtypes


@pytest.mark.skipif(devices.accelerator() is None, reason="needs a GPU")
@pytest.mark.parametrize("model", ["mlp", "embedding", "cnn", "lstm"])
def test_a_gpu_predicts_as_the_cpu_does(model):
    classifier = lx.Classifier(model, epochs=3).fit(TEXTS, LABELS)
    results = (classifier.set_params(device=name).predict_proba(TEXTS) for name in (devices.accelerator(), "cpu"))
    np.testing.assert_allclose(*results, atol=1e-4)
