"""Trains a neural model: fits its preprocessor, builds and initializes its network, and runs the epochs."""

import dataclasses
import itertools
import warnings
from collections.abc import Mapping

import numpy as np
import torch

from lexarray.analysis.analyzer import Analyzer, as_analyzer
from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Params, for_inference, replace_params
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
from lexarray.classify.neural.model import NeuralModel, build_network, network_input
from lexarray.classify.neural.networks import SequenceNetwork
from lexarray.classify.neural.torch_state import isolated, seeded
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.columns import TokenList

_MIN_ROWS_FOR_VALIDATION = 500
_DEFAULT_MAX_TOKENS = 20_000
_MAX_TOKENS_WITH_VECTORS = 50_000  # once the words of the pretrained vectors are added


def fit_neural(job: TrainingJob, settings: Params) -> NeuralModel:
    fraction = settings.validation
    if fraction is None:
        fraction = 0.1 if len(job.texts) >= _MIN_ROWS_FOR_VALIDATION else 0
    is_validation = splits.holdout_mask(job.groups, job.target.strata(job.y), fraction, job.random(0))
    # Training rows go first, so that the vocabulary comes from them alone and each text is tokenized only once.
    order, n_train = np.argsort(is_validation, kind="stable"), int((~is_validation).sum())
    job = dataclasses.replace(job, texts=[job.texts[row] for row in order], y=job.y[order], weights=job.weights[order])
    encoder = _preprocessor(job, settings)
    first = (encoder.transform if encoder.__sklearn_is_fitted__() else encoder.fit_transform)(job.texts[:n_train])
    rows = network_input(concatenate_results([first, encoder.transform(job.texts[n_train:])]), settings)
    vectors = settings.vectors if settings.takes_sequences else None
    settings = replace_params(settings, encoder=None, vectors=None)
    if settings.takes_sequences:
        if settings.freeze and vectors is None:
            raise InputError("freeze=True would keep a random embedding. Pass vectors= too, or leave freeze out.")
        length = settings.length or max(_default_length(rows.lengths[:n_train]), rows.opened + rows.closed)
        settings = replace_params(settings, length=length)

    device, shortcut = _device(settings.device), vectors is not None
    with isolated(job.threads, device.type), seeded(job.seed, device):
        with torch.device("meta"):
            size = sum(tensor.numel() for tensor in build_network(encoder, job.target, settings, shortcut).parameters())
        remedy = "That is the network with its copies for training: lower length, dim or max_tokens."
        require_memory((6, size), np.float32, remedy)
        network = build_network(encoder, job.target, settings, shortcut)
        model = NeuralModel(job.target, for_inference(encoder, threads=None), network, settings)
        if vectors is not None:
            _initialize_from(vectors, model, rows[:n_train], job)
        network.to(device)
        epochs.train(model, rows, job, is_validation[order])
        network.cpu()  # so that it can be pickled, and loaded where there is no GPU
        if vectors is not None and settings.max_tokens is None:
            _add_unseen_words(vectors, model)
    scores = model.scores(job.texts[n_train:], job.threads)
    model.target = job.target.tuned(scores, job.y[n_train:], job.weights[n_train:])
    return model


def _preprocessor(job: TrainingJob, settings: Params) -> Encoder | Vectorizer:
    if settings.encoder is not None:
        encoder: Encoder = settings.encoder
        return for_inference(encoder, job.threads)
    analyzer = settings.analyzer
    if isinstance(analyzer, Mapping | None):
        analyzer = as_analyzer(analyzer, Analyzer("auto", char_bigrams=not settings.takes_sequences))
    kind = Encoder if settings.takes_sequences else Vectorizer
    return kind(analyzer, max_tokens=settings.max_tokens or _DEFAULT_MAX_TOKENS, threads=job.threads)


def _initialize_from(vectors: WordVectors, model: NeuralModel, rows: Sequences, job: TrainingJob) -> None:
    """Makes the network start as the best linear function of the mean vector, so that it learns only the residual."""
    network = model.network
    assert isinstance(network, SequenceNetwork)
    assert network.shortcut is not None
    weights, pretrained = network.embedding.weight, torch.from_numpy(vectors.matrix_for(model.encoder))
    with torch.no_grad():
        # Words without a vector keep their random initial values, so that they can still be told apart.
        weights.copy_(torch.where(pretrained.any(dim=1, keepdim=True), pretrained, weights))
        batches = (model.pad(rows[start : start + 256])[0] for start in range(0, len(rows), 256))
        sums = [network.embedding(torch.from_numpy(ids)).sum(1).numpy() for ids in batches]
        slopes, biases = _fit_shortcut(l2_normalize(np.concatenate(sums)), job)
        network.shortcut.weight.copy_(torch.from_numpy(slopes.T))
        network.shortcut.bias.copy_(torch.from_numpy(biases))
        for parameter in network.dense[-1].parameters():
            parameter.zero_()
    weights.requires_grad_(not model.settings.freeze)


def _fit_shortcut(means: Floats, job: TrainingJob) -> tuple[Array, Array]:
    """Fits a linear model to the training rows' mean vectors. Returns its slopes and biases, on the scale of scores."""
    count, center, target = len(means), means.mean(axis=0), job.target
    std = float(np.sqrt(means.var(axis=0).sum())) or 1
    no_columns = SparseRows.of(np.empty(0, np.float32), np.empty(0, np.int32), np.zeros(count + 1, np.int64), 0)
    data, parts = TrainingRows(no_columns, (means - center) / std), []
    costs = job.weights[:count, np.newaxis].astype(np.float32)
    for start in range(0, target.outputs, LANES):
        targets = target.linear_targets(job.y[:count], np.arange(start, min(start + LANES, target.outputs)))
        solver = DualSolver(data, targets, costs, target.hinge, job.random(2))
        solver.run(np.arange(count, dtype=np.int32), 0.05)
        parts.append(solver.weights * (4 if target.hinge else 1))
    weights = np.hstack(parts)
    return weights[:-1] / std, weights[-1] - center @ weights[:-1] / std


def _add_unseen_words(vectors: WordVectors, model: NeuralModel) -> None:
    """Adds the words that have a vector but did not occur in training. With few rows, those are most words."""
    encoder, network = model.encoder, model.network
    assert isinstance(encoder, Encoder)
    assert isinstance(network, SequenceNetwork)
    n_known = len(encoder.vocabulary_)
    unseen = (TokenList([word]) for word in vectors if word not in encoder.vocabulary_)
    rows = list(itertools.islice(unseen, _MAX_TOKENS_WITH_VECTORS - n_known))
    with warnings.catch_warnings(action="ignore"):  # the warning that the vocabulary is full
        encoder.set_params(max_tokens=_MAX_TOKENS_WITH_VECTORS).extend(rows)
    added = torch.from_numpy(vectors.look_up(encoder.vocabulary_.tokens[n_known:])[0])
    weights = torch.cat([network.embedding.weight.detach(), added])
    network.embedding = torch.nn.Embedding.from_pretrained(weights, padding_idx=0)  # type: ignore[no-untyped-call]


def _default_length(lengths: Longs) -> int:
    """Short texts are not truncated. Among long texts, a few outliers do not set the length."""
    return int(np.clip(np.quantile(lengths, 0.95) if lengths.max() > 200 else lengths.max(), 1, 1000))


def _device(name: str | None) -> torch.device:
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"PyTorch cannot use device={name!r} ({str(error)[:200]}). Leave device out.") from None
