"""Trains a neural model: fits its preprocessor, builds and initializes its network, and runs the epochs."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import torch

from lexarray.analysis.analyzer import Analyzer, as_analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Params, for_inference, replace_params
from lexarray.arrays.sequences import Sequences, concatenate_results
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.errors import InputError
from lexarray.base.machine import require_memory
from lexarray.base.types import Array, Doubles, Floats, Sparse
from lexarray.classify import splits
from lexarray.classify.model import TrainingJob
from lexarray.classify.neural import defaults, embedding
from lexarray.classify.neural.batches import DeviceRows
from lexarray.classify.neural.devices import CPU, training_device
from lexarray.classify.neural.epochs import Trainer
from lexarray.classify.neural.fused import torch_threads
from lexarray.classify.neural.model import NeuralModel, build_network, network_input, sample_batch
from lexarray.classify.neural.networks import SequenceNetwork
from lexarray.classify.neural.torch_state import isolated, seeded
from lexarray.classify.targets import MultiLabel
from lexarray.vectors.word_vectors import WordVectors

_PREPARATION = 0.1  # its part of the progress bar


class Inputs(NamedTuple):
    """What all networks that train on the same texts can share."""

    encoder: Encoder | Vectorizer
    rows: Sequences | Sparse  # the labeled texts
    settings: Params  # with `length` filled in
    vectors: Floats | None  # the initial embedding
    shortcut: bool


def fit_neural(job: TrainingJob, settings: Params) -> NeuralModel:
    is_validation = validation_mask(job, settings)
    inputs = prepare_inputs(job.stage(0, _PREPARATION), settings, is_validation)
    return with_unseen_words(fit_network(job.stage(_PREPARATION, 1), inputs, is_validation)[0], settings)


def validation_mask(job: TrainingJob, settings: Params) -> Array:
    fraction = defaults.validation_fraction(len(job.texts)) if settings.validation is None else settings.validation
    return splits.holdout_mask(job.groups, job.target.strata(job.y), fraction, job.random(0))


def prepare_inputs(job: TrainingJob, settings: Params, is_validation: Array) -> Inputs:
    """The vocabulary and the word vectors come from the training rows and the unlabeled texts."""
    given: WordVectors | Literal[False] | None = settings.vectors if settings.takes_sequences else False
    order, n_train = np.argsort(is_validation, kind="stable"), int((~is_validation).sum())
    texts, encoder = [job.texts[row] for row in order.tolist()], _preprocessor(job, settings)
    encode = encoder.transform if encoder.__sklearn_is_fitted__() else encoder.fit_transform
    seen = encode(texts[:n_train] + (job.unlabeled if given is None else []))
    rows = network_input(concatenate_results([seen[:n_train], encoder.transform(texts[n_train:])]), settings)
    settings, vectors, rate = replace_params(settings, encoder=None, vectors=None), None, 1.0
    if settings.takes_sequences:
        length = settings.length or max(defaults.length(rows.lengths[:n_train]), rows.opened + rows.closed)
        settings = replace_params(settings, length=length)
    with torch.device("meta"):
        size = sum(tensor.numel() for tensor in build_network(encoder, job.target, settings, True).parameters())
    require_memory(
        (6, size), np.float32, "That is the network with its copies for training: lower length, dim or max_tokens."
    )
    if isinstance(given, WordVectors):
        vectors, rate = given.matrix_for(encoder), defaults.FINE_TUNING
    elif given is None and isinstance(encoder, Encoder):
        vectors = embedding.learn_vectors(network_input(seen, settings), encoder, settings.dim, job)
        rate = 1 if vectors is None else defaults.embedding_rate(settings.model, len(seen.values))
    if settings.takes_sequences and settings.freeze and vectors is None:
        raise InputError("freeze=True would keep a random embedding. Pass vectors= too, or leave freeze out.")
    settings = replace_params(settings, embedding_rate=rate)
    shortcut = isinstance(given, WordVectors) and n_train < defaults.MAX_ROWS_FOR_SHORTCUT
    return Inputs(for_inference(encoder, threads=None), rows[np.argsort(order)], settings, vectors, shortcut)


def fit_network(job: TrainingJob, inputs: Inputs, is_validation: Array) -> tuple[NeuralModel, Doubles]:
    """Returns the model, and its calibrated scores for the validation rows."""
    encoder, rows, settings, vectors, shortcut = inputs
    with isolated(job.threads), seeded(job.seed, CPU):
        network = build_network(encoder, job.target, settings, shortcut)
        device = training_device(settings.device, network, sample_batch(rows, settings))
        if isinstance(job.target, MultiLabel):  # or the first epochs would only learn that most labels are rare
            network.output_biases().detach().copy_(torch.from_numpy(job.target.prior(job.y, job.weights)))
        if vectors is not None and isinstance(network, SequenceNetwork):
            embedding.set_embedding(network, vectors)
            network.embedding.requires_grad_(not settings.freeze)
            if shortcut:
                embedding.fit_shortcut(network, DeviceRows(rows, settings, CPU), np.flatnonzero(~is_validation), job)
    with isolated(torch_threads(settings, device, job.threads), device.type), seeded(job.seed + 1, device):
        trainer = Trainer(network.to(device), DeviceRows(rows, settings, device), job, settings, is_validation)
        scores = trainer.run()
        network.cpu()  # so that it can be pickled, and loaded where there is no GPU
    y, weights = job.y[is_validation], job.weights[is_validation]
    calibration = job.target.recalibrate(scores, y, weights) if len(y) else None
    scores = scores if calibration is None else calibration(scores)
    target = job.target.tuned(scores, y, weights)
    return NeuralModel(target, encoder, network, settings, calibration, trainer.history), scores


def with_unseen_words(model: NeuralModel, settings: Params) -> NeuralModel:
    """Extends the vocabulary by the other words of the user's vectors."""
    if isinstance(vectors := getattr(settings, "vectors", None), WordVectors) and settings.max_tokens is None:
        assert isinstance(model.encoder, Encoder)
        assert isinstance(model.network, SequenceNetwork)
        with isolated(1):
            embedding.add_unseen_words(vectors, model.encoder, model.network)
    return model


def _preprocessor(job: TrainingJob, settings: Params) -> Encoder | Vectorizer:
    if settings.encoder is not None:
        encoder: Encoder = settings.encoder
        return for_inference(encoder, job.threads)
    analyzer, is_ordered = settings.analyzer, hasattr(settings, "units")  # whether the network reads the tokens' order
    if isinstance(analyzer, Mapping | None):
        analyzer = as_analyzer(
            analyzer, Analyzer("auto", symbols=is_ordered, char_bigrams=not settings.takes_sequences)
        )
    kind = Encoder if settings.takes_sequences else Vectorizer
    return kind(
        analyzer,
        max_tokens=settings.max_tokens or (defaults.MAX_ORDERED_TOKENS if is_ordered else defaults.MAX_TOKENS),
        threads=job.threads,
    )
