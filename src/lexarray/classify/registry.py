"""The table of models: the options that each takes, their defaults, and the code that trains and restores it."""

import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from lexarray.analysis.analyzer import AUTO_ANALYZER, as_analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Params, replace_params
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError


class ModelKind(NamedTuple):
    """A row of `MODELS`. It names code as "module:object" within this package, so PyTorch is imported only on use."""

    train: str  # (TrainingJob, settings) -> Model
    restore: str  # (State, Target, settings_with) -> Model, where settings_with(**options) checks saved options
    defaults: dict[str, Any]  # Every option that the model takes. None means unused, or chosen from the data.
    network: str | None = None  # the PyTorch module of a neural model
    poolings: tuple[str, ...] = ()  # only for models that take sequences of ids


_LINEAR = "linear.training:fit_linear", "linear.model:LinearModel.restore"
_NEURAL = "neural.training:fit_neural", "neural.model:NeuralModel.restore"

_MLP_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(["analyzer", "encoder", "max_tokens", "epochs", "validation", "device"]),
    "hidden": (64, 32),
    "batch_size": 32,
    "optimizer": "adam",
    "learning_rate": 0.001,
    "dropout": 0.0,
    "patience": 2,
}
_SEQUENCE_DEFAULTS = {"dim": 64, "pooling": "mean", "length": None, "keep": "start", "vectors": None, "freeze": False}
_EMBEDDING_DEFAULTS = _MLP_DEFAULTS | _SEQUENCE_DEFAULTS | {"hidden": (64,)}
_RECURRENT_DEFAULTS = _EMBEDDING_DEFAULTS | {"hidden": (), "pooling": "max", "units": 64}
_EMBEDDING = ModelKind(*_NEURAL, _EMBEDDING_DEFAULTS, "neural.networks:SequenceNetwork", ("mean", "max", "flatten"))
_RECURRENT = ModelKind(*_NEURAL, _RECURRENT_DEFAULTS, "neural.networks:RecurrentNetwork", ("mean", "max", "last"))

MODELS = {
    "linear": ModelKind(*_LINEAR, dict.fromkeys(["analyzer", "max_tokens", "C", "embedder"])),
    "mlp": ModelKind(*_NEURAL, _MLP_DEFAULTS, "neural.networks:BagNetwork"),
    "embedding": _EMBEDDING,
    **dict.fromkeys(["rnn", "lstm", "gru"], _RECURRENT),
}
_MODEL_OPTIONS = {name for kind in MODELS.values() for name in kind.defaults}


def import_code(model: str, column: str) -> Any:
    """Imports the "train", "restore" or "network" entry of a model's row."""
    if MODELS[model].network is not None:
        options.require_extra("torch", "torch", f"model={model!r}")
    return pkgutil.resolve_name(f"{__package__}.{getattr(MODELS[model], column)}")


def settings_for(params: Params) -> Params:
    """The model's options with their defaults filled in, plus `model` and `takes_sequences`.

    An option that the model does not take is an error, not ignored.
    """
    model, kind = params.model, MODELS[params.model]
    given = {name: value for name, value in vars(params).items() if name in _MODEL_OPTIONS and value is not None}
    if unused := min(given.keys() - kind.defaults.keys(), default=None):
        others = ", ".join(repr(other) for other in MODELS if unused in MODELS[other].defaults)
        raise InputError(f"model={model!r} has no use for {unused}. Leave it out, or choose one of {others}.")
    if "encoder" in given and (conflicts := given.keys() & {"analyzer", "max_tokens", "vectors"}):
        raise InputError(f"An encoder has its own tokenizer and vocabulary. Leave out {min(conflicts)}, or encoder.")
    if isinstance(params.analyzer, Encoder):
        raise InputTypeError("analyzer takes an Analyzer. Pass an Encoder to a neural model as encoder=.")
    settings = Params(model=model, takes_sequences=bool(kind.poolings), **kind.defaults | given)
    # The analyzer depends on the texts, so here it is only checked. A Vectorizer also accepts a list of them.
    if settings.takes_sequences or isinstance(params.analyzer, Mapping):
        as_analyzer(params.analyzer, AUTO_ANALYZER)
    else:
        Vectorizer(params.analyzer)
    if settings.takes_sequences:
        options.check_choice("pooling", settings.pooling, kind.poolings)
    if (vectors := params.vectors) is None:
        return settings
    if params.dim not in (None, vectors.dim):
        raise InputError(f"dim={params.dim}, but the vectors have {vectors.dim} dimensions. Leave dim out.")
    return replace_params(settings, dim=vectors.dim, analyzer=as_analyzer(params.analyzer, vectors.analyzer))
