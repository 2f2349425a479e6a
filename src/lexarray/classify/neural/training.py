"""Trains a neural model."""

import dataclasses
import itertools
import warnings
from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from lexarray.analysis.analyzer import Analyzer, as_analyzer
from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import for_inference
from lexarray.arrays.sequences import Sequences, concatenate_results
from lexarray.arrays.sparse_rows import SparseRows
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.errors import InputError
from lexarray.base.machine import require_memory
from lexarray.base.types import Array, Floats, Longs
from lexarray.classify import splits
from lexarray.classify.linear.solver import LANES, DualSolver, TrainingRows
from lexarray.classify.model import TrainingJob
from lexarray.classify.neural import epochs
from lexarray.classify.neural.model import NeuralModel, lengths_of, network_for, network_rows
from lexarray.classify.neural.networks import SequenceNetwork
from lexarray.classify.neural.torch_state import isolated, seeded
from lexarray.classify.settings import EmbeddingSettings, NetworkSettings
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.columns import TokenList

_FEWEST_FOR_VALIDATION = 500  # rows
_USUAL_TOKENS = 20_000
_WITH_VECTORS = 50_000  # tokens, once the vectors' own words are added


def fit_neural(model: str, job: TrainingJob, settings: NetworkSettings) -> NeuralModel:
    share = 0.1 * (len(job.texts) >= _FEWEST_FOR_VALIDATION) if settings.validation is None else settings.validation
    held = splits.holdout_mask(job.groups, job.target.strata(job.y), share, job.random(0))
    # The vocabulary comes from the training rows alone, and each text is analysed once.
    order, split = np.argsort(held, kind="stable"), int((~held).sum())
    job = dataclasses.replace(job, texts=[job.texts[at] for at in order], y=job.y[order], weights=job.weights[order])
    held, preprocessor = held[order], _front(job, settings)
    first = (preprocessor.transform if preprocessor.__sklearn_is_fitted__() else preprocessor.fit_transform)(
        job.texts[:split]
    )
    rows = network_rows(concatenate_results([first, preprocessor.transform(job.texts[split:])]), settings)
    vectors = None
    if isinstance(settings, EmbeddingSettings):
        if (vectors := settings.vectors) is None and settings.freeze:
            raise InputError("freeze=True would keep a random embedding. Pass vectors= too, or leave freeze out.")
        length = settings.length or max(_usual_length(rows.lengths[:split]), rows.opened + rows.closed)
        settings = dataclasses.replace(settings, length=length, vectors=None)

    settings = dataclasses.replace(settings, encoder=None)
    device, shape = _device(settings.device), (preprocessor, job.target, model, settings, vectors is not None)
    with isolated(job.threads, device.type), seeded(job.seed, device):
        with torch.device("meta"):
            size = sum(weights.numel() for weights in network_for(*shape).parameters())
        require_memory(
            (6, size), np.float32, "That is the network with its copies for training: lower length, dim or max_tokens."
        )
        fitted = NeuralModel(job.target, for_inference(preprocessor, threads=None), network_for(*shape), settings)
        if vectors is not None:
            _start_from(vectors, fitted, rows[:split], job)
        fitted.network.to(device)
        fitted.history = epochs.train(
            fitted.network, lambda some: fitted.run(rows[some])[0], lengths_of(rows), job, held, settings
        )
        fitted.network.cpu()  # so that it pickles, and opens where there is no GPU
        if vectors is not None and settings.max_tokens is None:
            _add_words(vectors, fitted)
    fitted.target = job.target.tuned(fitted.scores(job.texts[split:], job.threads), job.y[split:], job.weights[split:])
    return fitted


def _front(job: TrainingJob, settings: NetworkSettings) -> Encoder | Vectorizer:
    if settings.encoder is not None:
        return for_inference(settings.encoder, job.threads)
    is_bag = not isinstance(settings, EmbeddingSettings)
    analyzer = settings.analyzer
    if isinstance(analyzer, Mapping | None):
        analyzer = as_analyzer(analyzer, Analyzer("auto", char_bigrams=is_bag))
    return (Vectorizer if is_bag else Encoder)(
        analyzer, max_tokens=settings.max_tokens or _USUAL_TOKENS, threads=job.threads
    )


def _start_from(vectors: WordVectors, fitted: NeuralModel, rows: Sequences, job: TrainingJob) -> None:
    """The network starts as the best linear function of the mean vector, and learns what that leaves."""
    network, settings = fitted.network, fitted.settings
    assert isinstance(network, SequenceNetwork)
    assert isinstance(settings, EmbeddingSettings)
    assert network.shortcut is not None
    weights, start = network.embedding.weight, torch.from_numpy(vectors.matrix_for(fitted.preprocessor))
    with torch.no_grad():
        # Words without a vector keep their random start, so that they can still be told apart.
        weights.copy_(torch.where(start.any(dim=1, keepdim=True), start, weights))
        parts = (fitted.padded(rows[first : first + 256])[0] for first in range(0, len(rows), 256))
        sums = [network.embedding(torch.from_numpy(ids)).sum(1).numpy() for ids in parts]
        slopes, biases = _linear_fit(l2_normalize(np.concatenate(sums)), job)
        network.shortcut.weight.copy_(torch.from_numpy(slopes.T))
        network.shortcut.bias.copy_(torch.from_numpy(biases))
        for last in network.dense[-1].parameters():
            last.zero_()
    weights.requires_grad_(not settings.freeze)


def _linear_fit(means: Floats, job: TrainingJob) -> tuple[Array, Array]:
    """Slopes and biases for the first rows of the job, on the scale of scores."""
    count, center, target = len(means), means.mean(axis=0), job.target
    spread = float(np.sqrt(means.var(axis=0).sum())) or 1
    none = SparseRows.of(np.empty(0, np.float32), np.empty(0, np.int32), np.zeros(count + 1, np.int64), 0)
    examples, parts = TrainingRows(none, (means - center) / spread), []
    for first in range(0, target.outputs, LANES):
        linear_targets = target.linear_targets(job.y[:count], np.arange(first, min(first + LANES, target.outputs)))
        solver = DualSolver(
            examples, linear_targets, job.weights[:count, np.newaxis].astype(np.float32), target.hinge, job.random(2)
        )
        solver.run(np.arange(count, dtype=np.int32), 0.05)
        parts.append(solver.weights * (4 if target.hinge else 1))
    weights = np.hstack(parts)
    return weights[:-1] / spread, weights[-1] - center @ weights[:-1] / spread


def _add_words(vectors: WordVectors, fitted: NeuralModel) -> None:
    """Words that training did not meet have vectors too, and with few rows they are most words."""
    preprocessor, network = fitted.preprocessor, fitted.network
    assert isinstance(preprocessor, Encoder)
    assert isinstance(network, SequenceNetwork)
    known = len(preprocessor.vocabulary_)
    new = itertools.islice((word for word in vectors if word not in preprocessor.vocabulary_), _WITH_VECTORS - known)
    with warnings.catch_warnings(action="ignore"):  # that the vocabulary is full
        preprocessor.set_params(max_tokens=_WITH_VECTORS).extend([TokenList([word]) for word in new])
    added = torch.from_numpy(vectors.look_up(preprocessor.vocabulary_.tokens[known:])[0])
    network.embedding = nn.Embedding.from_pretrained(
        torch.cat([network.embedding.weight.detach(), added]), padding_idx=0
    )  # type: ignore[no-untyped-call]


def _usual_length(lengths: Longs) -> int:
    """Short texts stay whole; among long ones, a few outliers do not set the length."""
    return int(np.clip(np.quantile(lengths, 0.95) if lengths.max() > 200 else lengths.max(), 1, 1000))


def _device(name: str | None) -> torch.device:
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"PyTorch cannot use device={name!r} ({str(error)[:200]}). Leave device out.") from None
