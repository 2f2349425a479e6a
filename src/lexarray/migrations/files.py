"""Brings the state in a saved file up to today's format."""

import dataclasses
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from lexarray.base.state import State
from lexarray.classify.linear.weights import Planes, SparseWeights

Settings = dict[str, Any]

# What format 1 did, in terms of the options that came later.
ANALYZER_DEFAULTS_1: Settings = {"unify": [], "min_length": 1, "stem": None}
KOREAN_DEFAULTS_1: Settings = {
    "engine": "kiwi",
    "split_affixes": True,
    "stop_stems": False,
    "sees_case": False,
    "user_score": 0,
}
REQUEST_DEFAULTS_2: Settings = {"assumes_header": True, "decodes_labels": False}
ENCODER_DEFAULTS_1: Settings = {"start": None, "end": None, "reserved_in_lists": False, "subwords": None}


def upgraded(written: int, state: State) -> State:
    """Each part is upgraded wherever it lies: an Encoder may be the front of a Classifier."""
    for step in _STEPS[written - 1 :]:
        state = step(state)
    return state


def _state_from_format_1(state: State) -> State:
    state = dataclasses.replace(state, settings=_from_format_1(state.settings))
    return classifier_from_format_1(state) if "classes" in state else state


def classifier_from_format_1(state: State) -> State:
    """Its preprocessor has been upgraded already."""
    settings = state.settings | {"target": state.get("classes", dict) | {"kind": "class"}}
    old, new = state.part("fitted"), dataclasses.replace(state, settings=settings, arrays={})
    is_linear = state.get("model") == "linear"
    fitted = _linear_from_format_1(old) if is_linear else State(old.settings | {"shortcut": False}, old.arrays)
    new.put("fitted", dataclasses.replace(fitted, functions=deque()))
    return new


def _linear_from_format_1(old: State) -> State:
    """Its weights were dense, each class had its own squares, and no text fell back on the prior."""
    weights, squares = (SparseWeights.of(old.array(name, np.float32, None, None)) for name in ("weights", "squares"))
    shifts = old.array("shifts", np.float64, None)
    scales = np.full(len(shifts), float(old.get("scale", float | int)))
    state = State({"enough": 0}, {"scales": scales, "shifts": shifts, "prior": np.zeros(len(shifts))})
    features = State({})
    features.put("front", dataclasses.replace(old.part("front"), functions=deque()))
    state.put("features", features)
    state.put("planes", Planes(weights, squares, old.array("biases", [np.float32, np.float64], None)).state())
    return state


def _from_format_1(settings: Any, name: str = "") -> Any:
    if not isinstance(settings, dict):
        return settings
    if name == "analyzer":
        return analyzer_from_format_1(State(settings))
    if "fixed" in settings:  # an Encoder
        settings = settings | {"options": State(settings).get("options", dict) | ENCODER_DEFAULTS_1}
    if "blocks" in settings:  # a Vectorizer
        settings = settings | {"given": False}
    if "losses" in settings:  # WordVectors
        settings = settings | {"matches": False}
    return {key: _from_format_1(value, key) for key, value in settings.items()}


def analyzer_from_format_1(old: State) -> Settings:
    shared = old.pick(["lower", "symbols", "remove", "stop_words", "ngrams"]) | ANALYZER_DEFAULTS_1
    scheme = next((name for name in ("korean", "keras", "sklearn") if name in old), "native")
    own = dict(old.get(scheme, dict)) if scheme in old else {}
    own.pop("lower", None)
    if scheme == "korean":
        own |= KOREAN_DEFAULTS_1
    if scheme in ("native", "korean"):
        own["unit"] = old.get("unit")
    return {"options": shared, "unit": {"scheme": scheme, "function": old.settings.get("function"), **own}}


def _state_from_format_2(state: State) -> State:
    return dataclasses.replace(state, settings=settings_from_format_2(state.settings))


def settings_from_format_2(settings: Any) -> Any:
    """An analyzer that stems named PyStemmer's version, but recorded no stems."""
    if not isinstance(settings, dict):
        return settings
    if settings.get("open") is True:  # an empty Index, which had not chosen its analyzer yet
        settings = {name: value for name, value in settings.items() if name != "analyzer"}
    if isinstance(unit := settings.get("unit"), dict) and "stemmer" in unit:
        rest = {name: value for name, value in unit.items() if name != "stemmer"}
        return settings | {"unit": rest, "stems": {"versions": [unit["stemmer"]], "complete": False}}
    return {key: settings_from_format_2(value) for key, value in settings.items()}


_STEPS: list[Callable[[State], State]] = [_state_from_format_1, _state_from_format_2]


def with_private_rules(options: Settings) -> Settings:
    """An Encoder's options or attributes, from when reserved_in_lists was an argument."""
    return {"_" * (name == "reserved_in_lists") + name: value for name, value in options.items()}
