"""PyTorch's global settings do not affect a neural model, and training does not change them."""

import contextlib

import numpy as np
import pytest
import torch
from support import noisy_topics

import lexarray as lx

TEXTS, LABELS = noisy_topics(40, 2, 1)
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
MODELS = {
    "mlp": {"optimizer": "rmsprop"},
    "embedding": {"vectors": lx.train_vectors(TEXTS, min_count=1, dim=4, threads=1), "dropout": 0.1},
    "lstm": {"dim": 4, "units": 4},
}


@contextlib.contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = {
    "float64": lambda device: default_dtype(torch.float64),
    "bfloat16": lambda device: default_dtype(torch.bfloat16),
    "autocast": torch.autocast,
    "inference-mode": lambda device: torch.inference_mode(),
    "no-grad": lambda device: torch.no_grad(),
    "default-device": lambda device: torch.device("meta" if device == "cpu" else device),
}


def outputs(model):
    return model.predict_proba(TEXTS).tolist(), model.explain(TEXTS[:1])


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", MODELS)
def test_global_settings_have_no_effect(name, device, tmp_path):
    def trained():
        return lx.Classifier(name, epochs=2, device=device, threads=1, **MODELS[name]).fit(TEXTS, LABELS)

    model = trained()
    model.save(tmp_path / "before")
    expected = outputs(model)
    for label, setting in SETTINGS.items():
        with setting(device):
            inside, loaded = trained(), lx.load(tmp_path / "before")
            inside.save(tmp_path / "inside")
            assert outputs(model) == outputs(loaded) == expected, label
        assert outputs(loaded) == expected, label
        # A GPU does not add in a fixed order.
        tolerance = 0 if device == "cpu" else 1e-5
        for other in inside, lx.load(tmp_path / "inside"):
            np.testing.assert_allclose(outputs(other)[0], expected[0], 0, tolerance, err_msg=label)


@pytest.mark.parametrize("device", DEVICES)
def test_training_leaves_the_users_generators_and_threads_alone(device, monkeypatch):
    def state():
        gpus = [rng.tolist() for rng in torch.cuda.get_rng_state_all()]
        return torch.get_rng_state().tolist(), gpus, torch.get_num_threads()

    torch.manual_seed(7)
    before = state()
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: pytest.fail("every GPU was seeded"))
    lx.Classifier("embedding", epochs=1, dropout=0.5, device=device, threads=1).fit(TEXTS, LABELS)
    assert state() == before
