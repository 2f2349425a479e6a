"""Upgrades the state in a saved file to the current format, one format at a time."""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from lexarray.base.state import State
from lexarray.classify.linear.weights import LinearWeights, SparseWeights

Settings = dict[str, Any]

# How each old format behaved, in terms of the settings that were added after it.
ANALYZER_DEFAULTS_1: Settings = {"unify": [], "min_length": 1, "stem": None}
ENCODER_DEFAULTS_1: Settings = {"start": None, "end": None, "reserved_in_lists": False, "subwords": None}
KOREAN_DEFAULTS_1 = {"engine": "kiwi", "split_affixes": True, "stop_stems": False, "sees_case": False, "user_score": 0}
READ_DEFAULTS_2: Settings = {"assumes_header": True, "decodes_labels": False}


def upgrade_state(version: int, state: State) -> State:
    """Upgrades a state of format `version`, with all nested states, such as the Encoder inside a Classifier."""
    if version <= 1:
        state = replace(state, settings=_settings_from_format_1(state.settings))
        state = classifier_from_format_1(state) if "classes" in state else state
    if version <= 2:
        state = replace(state, settings=settings_from_format_2(state.settings))
    return state


def _settings_from_format_1(settings: Any, name: str = "") -> Any:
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
    return {key: _settings_from_format_1(value, key) for key, value in settings.items()}


def analyzer_from_format_1(old: State) -> Settings:
    options = old.pick(["lower", "symbols", "remove", "stop_words", "ngrams"]) | ANALYZER_DEFAULTS_1
    scheme = next((name for name in ("korean", "keras", "sklearn") if name in old), "native")
    unit = without(old.get(scheme, dict), "lower") if scheme in old else {}
    if scheme == "korean":
        unit |= KOREAN_DEFAULTS_1
    if scheme in ("native", "korean"):
        unit["unit"] = old.get("unit")
    return {"options": options, "unit": {"scheme": scheme, "function": old.settings.get("function"), **unit}}


def classifier_from_format_1(state: State) -> State:
    """The classifier's preprocessor must have been upgraded already."""
    old, is_linear = state.part("fitted"), state.get("model") == "linear"
    neural = State(_with_one_layer(old.settings) | {"shortcut": False}, old.arrays)
    fitted = _linear_from_format_1(old) if is_linear else neural
    target = state.get("classes", dict) | {"kind": "class"}
    new = replace(state, settings=state.settings | {"target": target}, arrays={})
    new.put("fitted", replace(fitted, functions=deque()))
    return new


def _linear_from_format_1(old: State) -> State:
    """In format 1, the weights were dense, `squares` had a column per class, and no text fell back to the prior."""
    weights, squares = (SparseWeights.of(old.array(name, np.float32, None, None)) for name in ("weights", "squares"))
    shifts = old.array("shifts", np.float64, None)
    scales = np.full(len(shifts), float(old.get("scale", float | int)))
    state = State({"enough": 0}, {"scales": scales, "shifts": shifts, "prior": np.zeros(len(shifts))})
    features = State({})
    features.put("front", replace(old.part("front"), functions=deque()))
    state.put("features", features)
    state.put("planes", LinearWeights(weights, squares, old.array("biases", [np.float32, np.float64], None)).state())
    return state


def settings_from_format_2(settings: Any) -> Any:
    """In format 2, an analyzer recorded PyStemmer's version but not the stems, and an Index matched only words."""
    if not isinstance(settings, dict):
        return settings
    if settings.get("open") is True:  # an empty Index, which had not chosen its analyzer yet
        settings = without(settings, "analyzer")
    if "segments" in settings and isinstance(settings.get("options"), dict):
        settings = settings | {"options": settings["options"] | {"partial_matches": False}}
    settings = _with_one_layer(settings)
    if isinstance(unit := settings.get("unit"), dict) and "stemmer" in unit:
        stems = {"versions": [unit["stemmer"]], "complete": False}
        return settings | {"unit": without(unit, "stemmer"), "stems": stems}
    return {key: settings_from_format_2(value) for key, value in settings.items()}


def _with_one_layer(settings: Settings) -> Settings:
    """Until format 3, a recurrent network had one layer, which read in one direction."""
    if isinstance(shape := settings.get("shape"), dict) and "units" in shape:
        return settings | {"shape": shape | {"layers": 1, "bidirectional": False}}
    return settings


def hide_reserved_in_lists(options: Settings) -> Settings:
    """Renames the Encoder's former option `reserved_in_lists` to the private field that replaced it."""
    return {f"_{name}" if name == "reserved_in_lists" else name: value for name, value in options.items()}


def without(settings: Settings, *names: str) -> Settings:
    return {name: value for name, value in settings.items() if name not in names}
