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
_ENSEMBLE = "ensemble.training:fit_ensemble", "ensemble.model:EnsembleModel.restore"

_MLP_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(["analyzer", "encoder", "max_tokens", "epochs", "batch_size", "learning_rate"]),
    **dict.fromkeys(["optimizer", "validation", "patience", "device"]),
    "hidden": (64, 32),
    "schedule": "constant",  # It overfits after 2 to 20 epochs, depending on the labels, so it needs early stopping.
    "dropout": 0.0,
}
_SCHEDULE_DEFAULTS: dict[str, dict[str, Any]] = {
    "constant": {"optimizer": "adam", "patience": 2},
    "one-cycle": {"optimizer": "adamw"},
}
_SEQUENCE_DEFAULTS = _MLP_DEFAULTS | {"schedule": "one-cycle", "dropout": 0.3}
_SEQUENCE_DEFAULTS |= {"length": None, "keep": "start", "vectors": None, "freeze": False}
_EMBEDDING_DEFAULTS = _SEQUENCE_DEFAULTS | {"hidden": (64,), "dim": 64, "pooling": "mean", "word_dropout": 0.15}
_CNN_DEFAULTS = _EMBEDDING_DEFAULTS | {"hidden": (), "dim": 192, "pooling": "max", "units": 256, "layers": 1}
_RECURRENT_DEFAULTS = _CNN_DEFAULTS | {"units": 128, "bidirectional": True}
_RECURRENT = ModelKind(*_NEURAL, _RECURRENT_DEFAULTS, "neural.networks:RecurrentNetwork", ("mean", "max", "last"))
_LINEAR_DEFAULTS = dict.fromkeys(["analyzer", "max_tokens", "C", "embedder"])

NETWORKS = {
    "mlp": ModelKind(*_NEURAL, _MLP_DEFAULTS, "neural.networks:BagNetwork"),
    "embedding": ModelKind(
        *_NEURAL, _EMBEDDING_DEFAULTS, "neural.networks:SequenceNetwork", ("mean", "max", "flatten")
    ),
    "cnn": ModelKind(*_NEURAL, _CNN_DEFAULTS, "neural.networks:ConvolutionalNetwork", ("mean", "max")),
    **dict.fromkeys(["rnn", "lstm", "gru"], _RECURRENT),
}
MODELS = {
    "linear": ModelKind(*_LINEAR, _LINEAR_DEFAULTS),
    **NETWORKS,
    "ensemble": ModelKind(*_ENSEMBLE, _LINEAR_DEFAULTS | {"network": "lstm"}),  # and the options of that network
}
_MODEL_OPTIONS = {name for kind in MODELS.values() for name in kind.defaults}


def import_code(model: str, column: str) -> Any:
    """Imports the "train", "restore" or "network" entry of a model's row."""
    if model != "linear":
        options.require_extra("torch", "torch", f"model={model!r}")
    return pkgutil.resolve_name(f"{__package__}.{getattr(MODELS[model], column)}")


def settings_for(params: Params) -> Params:
    """The model's options with their defaults filled in, plus `model` and `takes_sequences`.

    For an ensemble they are its network's, with the linear model's in `linear`.
    An option that the model does not take is an error, not ignored.
    """
    given = {name: value for name, value in vars(params).items() if name in _MODEL_OPTIONS and value is not None}
    model, own = params.model, MODELS[params.model].defaults
    if "network" in own:
        model = given.get("network", own["network"])
    kind = MODELS[model]
    if unused := min(given.keys() - kind.defaults.keys() - own.keys(), default=None):
        others = ", ".join(repr(other) for other in MODELS if unused in MODELS[other].defaults)
        option = "network" if "network" in own else "model"
        raise InputError(f"{option}={model!r} has no use for {unused}. Leave it out, or choose one of {others}.")
    if "encoder" in given and (
        conflicts := [name for name in ("analyzer", "max_tokens", "vectors") if given.get(name)]
    ):
        raise InputError(f"An encoder has its own tokenizer and vocabulary. Leave out {min(conflicts)}, or encoder.")
    if isinstance(params.analyzer, Encoder):
        raise InputTypeError("analyzer takes an Analyzer. Pass an Encoder to a neural model as encoder=.")
    # Early stopping would cut a cycle off before its rate has fallen, so `patience` implies a constant rate.
    values = kind.defaults | ({"schedule": "constant"} if "patience" in given else {}) | given
    values |= _SCHEDULE_DEFAULTS.get(values.get("schedule", ""), {}) | given
    linear = Params(**{name: given.get(name) for name in _LINEAR_DEFAULTS})
    settings = Params(model=model, takes_sequences=bool(kind.poolings), linear=linear, **values)
    # The analyzer depends on the texts, so here it is only checked. A Vectorizer also accepts a list of them.
    if settings.takes_sequences or isinstance(params.analyzer, Mapping):
        as_analyzer(params.analyzer, AUTO_ANALYZER)
    else:
        Vectorizer(params.analyzer)
    if settings.takes_sequences:
        options.check_choice("pooling", settings.pooling, kind.poolings)
    if (vectors := params.vectors) is None or vectors is False:
        return settings
    if params.dim not in (None, vectors.dim):
        raise InputError(f"dim={params.dim}, but the vectors have {vectors.dim} dimensions. Leave dim out.")
    return replace_params(settings, dim=vectors.dim, analyzer=as_analyzer(params.analyzer, vectors.analyzer))
