"""Which options each model takes, their defaults and their checks."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lexarray.analysis.analyzer import AUTO, as_analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.vectors.word_vectors import WordVectors

RECURRENT = ("rnn", "lstm", "gru")
MAX_WIDTH, MAX_LAYERS, MAX_LENGTH = 65_536, 100, 1_000_000


@dataclass(frozen=True)
class LinearSettings:
    analyzer: Any = None
    max_tokens: int | None = None
    C: float | None = None
    embedder: Any = None


@dataclass(frozen=True)
class NetworkSettings:
    analyzer: Any = None
    encoder: Encoder | None = None
    max_tokens: int | None = None
    hidden: tuple[int, ...] = (64, 32)
    epochs: int | None = None
    batch_size: int = 32
    optimizer: str = "adam"
    learning_rate: float = 0.001
    dropout: float = 0.0
    validation: float | None = None
    patience: int = 2
    device: str | None = None


@dataclass(frozen=True)
class EmbeddingSettings(NetworkSettings):
    hidden: tuple[int, ...] = (64,)
    dim: int = 64
    pooling: str = "mean"
    length: int | None = None
    keep: str = "start"
    vectors: WordVectors | None = None
    freeze: bool = False


@dataclass(frozen=True)
class RecurrentSettings(EmbeddingSettings):
    hidden: tuple[int, ...] = ()
    pooling: str = "max"
    units: int = 64


MODELS: dict[str, Any] = {
    "linear": LinearSettings,
    "mlp": NetworkSettings,
    "embedding": EmbeddingSettings,
    **dict.fromkeys(RECURRENT, RecurrentSettings),
}


def check_widths(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or len(value) > MAX_LAYERS:
        raise InputTypeError(
            f"{name} must list the widths of up to {MAX_LAYERS} layers, such as (64, 32), not "
            f"{options.short_repr(value)}."
        )
    return tuple(options.check_int(f"Each width in {name}", width, 1, MAX_WIDTH) for width in value)


def check_vectors(name: str, value: Any) -> WordVectors:
    if not isinstance(value, WordVectors):
        raise InputTypeError(
            f"{name} must be WordVectors, as from lx.read_vectors(path), not {options.short_repr(value)}."
        )
    return value


def check_encoder(name: str, value: Any) -> Encoder:
    if not isinstance(value, Encoder):
        raise InputTypeError(
            f'{name} must be an Encoder, such as lx.Encoder(subwords="bpe"), not {options.short_repr(value)}.'
        )
    if value.buckets is not None:
        raise InputError("A network needs an encoder that knows its tokens. Leave out buckets.")
    return value


def checked(model: str, given: dict[str, Any]) -> Any:
    """The model's settings. An option that it has no use for is an error, not ignored."""
    kind, given = (
        MODELS[options.check_choice("model", model, MODELS)],
        {name: one for name, one in given.items() if one is not None},
    )
    for name in given.keys() - _names(kind):
        users = ", ".join(repr(other) for other in MODELS if name in _names(MODELS[other]))
        raise InputError(f"model={model!r} has no use for {name}. Leave it out, or choose one of {users}.")
    for name in given.keys() & {"analyzer", "max_tokens", "vectors"} if "encoder" in given else ():
        raise InputError(f"An encoder decides the tokens itself. Leave out {name}, or encoder.")
    if isinstance(given.get("analyzer"), Encoder):
        raise InputTypeError("analyzer takes an Analyzer. Give an Encoder to a neural model, as encoder=.")
    settings = kind(**given)
    if not isinstance(settings, EmbeddingSettings):
        Vectorizer(
            as_analyzer(settings.analyzer, AUTO) if isinstance(settings.analyzer, Mapping) else settings.analyzer
        )
        return settings
    as_analyzer(settings.analyzer, AUTO)
    options.check_choice("pooling", settings.pooling, ("mean", "max", "last" if model in RECURRENT else "flatten"))
    if (vectors := settings.vectors) is None:
        return settings
    if given.get("dim", vectors.dim) != vectors.dim:
        raise InputError(f"dim={given['dim']}, but the vectors have {vectors.dim} dimensions. Leave dim out.")
    return dataclasses.replace(settings, dim=vectors.dim, analyzer=as_analyzer(settings.analyzer, vectors.analyzer))


def _names(kind: Any) -> set[str]:
    return {field.name for field in dataclasses.fields(kind)}
