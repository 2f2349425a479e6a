"""Which options each model takes, their defaults and their checks."""

import functools
from collections.abc import Callable
from typing import Any

from lexarray.base import options
from lexarray.learning.vectors.word_vectors import WordVectors

RECURRENT = ("rnn", "lstm", "gru")

_COMMON = {"analyzer": None, "max_tokens": None}
_TRAINED = {
    "max_tokens": 20_000,
    "epochs": None,
    "batch_size": 32,
    "optimizer": "adam",
    "learning_rate": 0.001,
    "dropout": 0.0,
    "validation": None,
    "patience": 2,
    "device": None,
}
_EMBEDDED = {"dim": 64, "length": None, "keep": "start", "vectors": None, "freeze": False, "hidden": ()}
DEFAULTS: dict[str, dict[str, Any]] = {
    "linear": _COMMON | {"C": None},
    "mlp": _COMMON | _TRAINED | {"hidden": (64, 32)},
    "embedding": _COMMON | _TRAINED | _EMBEDDED | {"pooling": "mean", "hidden": (64,)},
    **dict.fromkeys(RECURRENT, _COMMON | _TRAINED | _EMBEDDED | {"pooling": "max", "units": 64}),
}
MAX_WIDTH, MAX_LAYERS, MAX_LENGTH = 65_536, 100, 1_000_000


def _widths(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or len(value) > MAX_LAYERS:
        raise TypeError(
            f"{name} must list the widths of up to {MAX_LAYERS} layers, such as (64, 32), not {options.shown(value)}."
        )
    return tuple(options.whole(f"Each width in {name}", width, 1, MAX_WIDTH) for width in value)


def _vectors(name: str, value: Any) -> WordVectors:
    if not isinstance(value, WordVectors):
        raise TypeError(f"{name} must be WordVectors, as from lx.read_vectors(path), not {options.shown(value)}.")
    return value


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "max_tokens": functools.partial(options.whole, least=3),
    "C": functools.partial(options.number, least=1e-9),
    "hidden": _widths,
    "dim": functools.partial(options.whole, most=MAX_WIDTH),
    "units": functools.partial(options.whole, most=MAX_WIDTH),
    "length": functools.partial(options.whole, most=MAX_LENGTH),
    "keep": functools.partial(options.choice, allowed=("start", "end")),
    "vectors": _vectors,
    "freeze": options.flag,
    "epochs": options.whole,
    "batch_size": options.whole,
    "optimizer": functools.partial(options.choice, allowed=("adam", "rmsprop", "sgd")),
    "learning_rate": functools.partial(options.number, least=1e-12),
    "dropout": functools.partial(options.number, most=0.95),
    "validation": functools.partial(options.number, most=0.9),
    "patience": functools.partial(options.whole, least=0),
    "device": lambda name, value: str(value),
}


def resolved(model: str, given: dict[str, Any]) -> dict[str, Any]:
    """The model's checked settings. An option that it has no use for is an error, not ignored."""
    settings = dict(DEFAULTS[options.choice("model", model, DEFAULTS)])
    for name, value in given.items():
        if value is None:
            continue
        if name not in settings:
            users = ", ".join(repr(other) for other, taken in DEFAULTS.items() if name in taken)
            raise ValueError(f"model={model!r} has no use for {name}. Leave it out, or choose one of {users}.")
        settings[name] = _CHECKS[name](name, value) if name in _CHECKS else value
    if "pooling" in settings:
        options.choice("pooling", settings["pooling"], ("mean", "max", "last" if model in RECURRENT else "flatten"))
    if (vectors := settings.get("vectors")) is not None:
        if given.get("dim") not in (None, vectors.dim):
            raise ValueError(f"dim={given['dim']}, but the vectors have {vectors.dim} dimensions. Leave dim out.")
        settings |= {"dim": vectors.dim, "analyzer": settings["analyzer"] or vectors.analyzer}
    return settings
